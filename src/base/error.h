// Functions that can fail return 0 or a negative errno, and say why in a `struct error`.
#pragma once

#include <errno.h>

#include "base/scope.h"

struct error {
    char text[1024];
};

// The arguments may include error->text, to put context before it.
PRINTF(2) void error_set(struct error *error, const char *format, ...);
// Appends the text of `code`, a negative errno, and returns it.
PRINTF(3) int fail_system(struct error *error, int code, const char *format, ...);

#define fail(error, code, ...) (error_set(error, __VA_ARGS__), (code))
#define fail_errno(error, ...) fail_system(error, errno > 0 ? -errno : -EIO, __VA_ARGS__)
