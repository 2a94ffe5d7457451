// Writes to standard output, in such a way that users' text cannot steer a terminal.
#pragma once

#include <cjson/cJSON.h>

#include "base/buffer.h"
#include "base/error.h"

#define MAX_COLUMNS 10

struct column {
    const char *title, *key;
    bool optional; // left out if no row has a value
};

struct table_layout {
    const char *if_empty;
    struct column columns[MAX_COLUMNS + 1]; // ends with one that has no title
};

PRINTF(1) void print_line(const char *format, ...);
// ASCII only, and so valid UTF-8 whatever the strings hold.
void print_json(const cJSON *value);
// Text that is safe already.
void print_buffer(const struct buffer *text);
void print_table(const struct table_layout *layout, const cJSON *rows);
// Flushes, and fails if anything so far could not be written.
int output_flush(struct error *error);
