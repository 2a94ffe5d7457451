#pragma once

#include <string.h>

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

// What follows `prefix`, or NULL if `text` does not start with it.
static inline const char *text_after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), wanted = strlen(suffix);
    return length >= wanted && text_equal(text + length - wanted, suffix);
}

// A copy that is safe on a terminal or in a log line: control characters, bidirectional
// overrides and bytes that are not UTF-8 become \xNN.
char *text_printable(const char *text);
// Steps over one character. For a byte that starts none it steps over that, and returns U+FFFD.
unsigned text_next_character(const char **text);
// In a terminal's columns.
int text_width(const char *text);
// Strict decimal: digits only, at most `max`.
bool text_to_number(const char *text, unsigned long max, unsigned long *number);
// A number and one of `units`, each of which stands for its entry in `factors`. Or a bare number.
bool text_to_amount(const char *text, const char *units, const unsigned long *factors,
                    unsigned long max, unsigned long *amount);
