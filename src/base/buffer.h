// Text that grows at its end, built fast enough for answers of a million rows.
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/mem.h"

// A zeroed one is empty. The bytes have no NUL at their end.
struct buffer {
    char *bytes;
    size_t size, capacity;
};

void buffer_grow(struct buffer *buffer, size_t more);
// Leaves it empty.
void buffer_free(struct buffer *buffer);
// Hands the text over as a string, and leaves the buffer empty.
NEVER_NULL char *buffer_take(struct buffer *buffer);

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!buffer->bytes || buffer->capacity - buffer->size < size)
        buffer_grow(buffer, size);
    if (size)
        memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

static inline void buffer_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_number(struct buffer *buffer, uint64_t number);
// Adds nothing unless `count` is positive.
void buffer_spaces(struct buffer *buffer, int count);
PRINTF(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

// These three take users' text.
// As `text_printable` makes it.
void buffer_printable(struct buffer *buffer, const char *text);
// A quoted JSON string in ASCII, which YAML reads the same up to U+FFFF.
void buffer_json_string(struct buffer *buffer, const char *text);
// Whole JSON, turned into ASCII. A byte that is not UTF-8 becomes U+FFFD.
void buffer_ascii_json(struct buffer *buffer, const char *json);
