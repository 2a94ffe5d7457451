// The lines of a reply that are yet to be sent, and helpers to describe its rows.
#pragma once

#include <cjson/cJSON.h>

#include "base/buffer.h"
#include "base/vec.h"
#include "bastion/protocol.h"
#include "model/labels.h"

// A zeroed one is empty.
struct reply {
    struct buffer out;
    size_t sent, text_start;
};

// Takes the row over. Rows turn into text one by one, since a tree takes ten times the memory.
void reply_row(struct reply *reply, cJSON *row);
// For an answer that is too large for rows, or is not JSON. Between these two calls, add only to
// the buffer. The client prints it as it is, so users' text in it must be made safe.
struct buffer *reply_begin_text(struct reply *reply);
void reply_end_text(struct reply *reply);
void reply_warning(struct reply *reply, const char *text);
// `text` may be empty.
void reply_end(struct reply *reply, enum exit_status status, const char *text);
// Leaves it empty.
void reply_free(struct reply *reply);

static inline size_t reply_unsent(const struct reply *reply)
{
    return reply->out.size - reply->sent;
}

// Adds an array, and frees the list.
void row_take_strings(cJSON *row, const char *key, string_list *strings);
// Adds nothing if `text` is NULL.
void row_add_optional(cJSON *row, const char *key, const char *text);
void row_add_labels(cJSON *row, const char *key, const label_set *labels);
