// The parsers, which turn text into trees.
#pragma once

#include "policy/tree.h"

// The part of a text that is still to be parsed.
struct cursor {
    const char *at, *end;
    unsigned line;
};

// Takes each document in turn. Its nodes last until this returns.
struct document_sink {
    void *context;
    int (*take)(void *context, const struct node *document);
};

// Comes without a message, since the text may well be YAML.
#define NOT_JSON (-EBADMSG)

int json_parse_value(struct tree *tree, struct cursor *cursor, struct node *value);
// Parses the JSON objects with which a text starts, and leaves the cursor after the last of them.
int json_parse_stream(struct tree *tree, struct cursor *cursor, struct document_sink sink);

int yaml_parse_stream(struct tree *tree, struct cursor cursor, struct document_sink sink);
