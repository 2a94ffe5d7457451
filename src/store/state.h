// The format of the files in the state folder, which docs/policy.md describes.
#pragma once

#include "base/error.h"
#include "store/folder.h"
#include "store/mark.h"

#define STATE_FORMAT 1
// The error for a file that a later version wrote.
#define STATE_TOO_NEW (-EPROTONOSUPPORT)

// An absent file is empty. After a failure the list may hold a part of it.
int state_load_applied(const char *path, object_list *objects, struct error *error);
int state_load_files(const char *path, file_list *files, struct error *error);
int state_load_marks(const char *path, mark_list *marks, uint32_t *serial, struct error *error);

// The caller frees the text.
char *state_print_applied(const object_list *objects);
char *state_print_files(const file_list *files);
char *state_print_marks(const mark_list *marks, uint32_t serial);
