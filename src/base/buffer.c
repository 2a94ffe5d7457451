#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define LEAST_CAPACITY 64

void buffer_grow(struct buffer *buffer, size_t more)
{
    buffer->capacity = buffer->size + buffer->size / 2 + more + LEAST_CAPACITY;
    buffer->bytes = xreallocarray(buffer->bytes, buffer->capacity, 1);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

char *buffer_take(struct buffer *buffer)
{
    buffer_add(buffer, "", 1);
    char *text = buffer->bytes;
    *buffer = (struct buffer){0};
    return text;
}

void buffer_number(struct buffer *buffer, uint64_t number)
{
    char digits[sizeof("18446744073709551615")], *end = digits + sizeof(digits), *first = end;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    buffer_add(buffer, first, end - first);
}

void buffer_spaces(struct buffer *buffer, int count)
{
    static const char spaces[] = "                ";
    for (const int most = sizeof(spaces) - 1; count > 0; count -= most)
        buffer_add(buffer, spaces, count < most ? count : most);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    buffer_text(buffer, must_allocate(length < 0 ? NULL : text));
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

// Returns the rest.
static const char *add_plain_start(struct buffer *buffer, const char *text)
{
    const char *rest = text;
    while (is_plain(*rest))
        rest++;
    buffer_add(buffer, text, rest - text);
    return rest;
}

void buffer_printable(struct buffer *buffer, const char *text)
{
    text = add_plain_start(buffer, text);
    if (!*text)
        return;
    AUTO_FREE char *printable = text_printable(text);
    buffer_text(buffer, printable);
}

static void add_escaped(struct buffer *buffer, const char **text)
{
    unsigned code = text_next_character(text);
    if (code <= 0xffff)
        buffer_printf(buffer, "\\u%04x", code);
    else
        buffer_printf(buffer, "\\u%04x\\u%04x", 0xd800 + ((code - 0x10000) >> 10),
                      0xdc00 + (code & 0x3ff));
}

void buffer_json_string(struct buffer *buffer, const char *text)
{
    buffer_text(buffer, "\"");
    while (*(text = add_plain_start(buffer, text))) {
        if (*text == '"' || *text == '\\')
            buffer_add(buffer, (char[]){'\\', *text++}, 2);
        else
            add_escaped(buffer, &text);
    }
    buffer_text(buffer, "\"");
}

// What is above '~' can only be inside a string.
void buffer_ascii_json(struct buffer *buffer, const char *json)
{
    while (*(json = add_plain_start(buffer, json))) {
        if ((unsigned char)*json <= '~')
            buffer_add(buffer, json++, 1);
        else
            add_escaped(buffer, &json);
    }
}
