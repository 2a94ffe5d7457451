#include "control/reply.h"

#define TEXT_HEADER "{\"text\":%12zu}\n"
#define TEXT_HEADER_SIZE (sizeof("{\"text\":}\n") - 1 + 12)

// A follower that never quite catches up must not keep all that it has read.
static void drop_sent(struct reply *reply)
{
    if (!reply->sent || reply->sent < reply_unsent(reply))
        return;
    memmove(reply->out.bytes, reply->out.bytes + reply->sent, reply_unsent(reply));
    reply->out.size -= reply->sent;
    reply->sent = 0;
}

static void append_line(struct reply *reply, cJSON *message)
{
    AUTO_FREE char *line = must_allocate(cJSON_PrintUnformatted(message));
    cJSON_Delete(message);
    drop_sent(reply);
    buffer_text(&reply->out, line);
    buffer_text(&reply->out, "\n");
}

struct buffer *reply_begin_text(struct reply *reply)
{
    drop_sent(reply);
    buffer_spaces(&reply->out, TEXT_HEADER_SIZE);
    reply->text_start = reply->out.size;
    return &reply->out;
}

void reply_end_text(struct reply *reply)
{
    char header[2 * TEXT_HEADER_SIZE];
    snprintf(header, sizeof(header), TEXT_HEADER, reply->out.size - reply->text_start);
    memcpy(reply->out.bytes + reply->text_start - TEXT_HEADER_SIZE, header, TEXT_HEADER_SIZE);
}

void reply_row(struct reply *reply, cJSON *row)
{
    cJSON *message = cJSON_CreateObject();
    cJSON_AddItemToObject(message, "row", must_allocate(row));
    append_line(reply, message);
}

void reply_warning(struct reply *reply, const char *text)
{
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "warning", text);
    append_line(reply, message);
}

void reply_end(struct reply *reply, enum exit_status status, const char *text)
{
    cJSON *message = cJSON_CreateObject();
    cJSON_AddNumberToObject(message, "exit", status);
    row_add_optional(message, "error", *text ? text : NULL);
    append_line(reply, message);
}

void reply_free(struct reply *reply)
{
    buffer_free(&reply->out);
    *reply = (struct reply){0};
}

void row_take_strings(cJSON *row, const char *key, string_list *strings)
{
    cJSON *array = cJSON_AddArrayToObject(row, key);
    VEC_EACH(text, *strings)
        cJSON_AddItemToArray(array, cJSON_CreateString(*text));
    string_list_free(strings);
}

void row_add_optional(cJSON *row, const char *key, const char *text)
{
    if (text)
        cJSON_AddStringToObject(row, key, text);
}

void row_add_labels(cJSON *row, const char *key, const label_set *labels)
{
    cJSON *object = cJSON_AddObjectToObject(row, key);
    VEC_EACH(label, *labels)
        cJSON_AddStringToObject(object, label->key, label->value);
}
