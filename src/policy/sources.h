// Finds policy files and loads their bytes.
#pragma once

#include "policy/reader.h"

// Takes each path in turn. `code` is a negative errno if that file or folder can't be looked at.
typedef int source_visitor(void *context, const char *path, int code);

// Visits the policy files below a folder in sorted order, each once however many links lead to it.
// Names that start with a dot are passed over. Stops when the visitor fails, and returns that.
int sources_walk(const char *folder, source_visitor *visit, void *context);

// Appends one file.
int sources_add_file(source_list *sources, const char *path, struct error *error);
int source_check_size(const char *name, uint64_t size, struct error *error);
