// Replaces a file atomically, in two steps, so that the slow and fallible one can come first.
#pragma once

#include "base/error.h"

// A zeroed one is empty.
struct draft {
    char *path, *temporary;
};

// Writes and syncs the new content beside `path`, making its folder if need be.
int draft_write(struct draft *draft, const char *path, const char *text, struct error *error);
int draft_write_bytes(struct draft *draft, const char *path, const char *bytes, size_t size,
                      struct error *error);
// Does nothing to an empty draft.
int draft_commit(struct draft *draft, struct error *error);
// Removes what was written, unless it was committed.
void draft_discard(struct draft *draft);
