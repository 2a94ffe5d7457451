#include "control/reply.h"

static void make_room(struct reply *reply, size_t more)
{
    if (reply->size + more <= reply->capacity)
        return;
    if (reply->sent) {
        memmove(reply->bytes, reply->bytes + reply->sent, reply_unsent(reply));
        reply->size -= reply->sent;
        reply->sent = 0;
    }
    reply->capacity = reply->size + reply->size / 2 + more;
    reply->bytes = xreallocarray(reply->bytes, reply->capacity, 1);
}

static void append_line(struct reply *reply, cJSON *message)
{
    AUTO_FREE char *line = must_allocate(cJSON_PrintUnformatted(message));
    cJSON_Delete(message);
    size_t length = strlen(line);
    make_room(reply, length + 1);
    *(char *)mempcpy(reply->bytes + reply->size, line, length) = '\n';
    reply->size += length + 1;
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
    free(reply->bytes);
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
