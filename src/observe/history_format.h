// The history as bytes, in the format that docs/assistant.md describes.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "observe/history.h"

#define HISTORY_FORMAT 1
// The error for bytes that a later version wrote.
#define HISTORY_TOO_NEW (-EPROTONOSUPPORT)

void history_encode(const struct history *history, struct buffer *out);
// Adds to an empty history. After a failure it is still empty.
int history_decode(struct history *history, const char *bytes, size_t size, struct error *error);
