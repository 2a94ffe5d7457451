// Reads settings, and the kernel's files, up to a bound. The caller frees the result.
#pragma once

#include "platform/json.h"

// The start of a file, terminated; "" if it cannot be read. `size` may be NULL.
char *small_file_text(const char *path, size_t *size);
// NULL if it cannot be read or parsed.
cJSON *small_file_json(const char *path);
