#include "platform/json.h"

#include <ctype.h>
#include <string.h>

#include "base/mem.h"

#define FIRST_CAPACITY 4096

const cJSON *json_member(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_string(const cJSON *value)
{
    const char *text = cJSON_GetStringValue(value);
    return text ? text : "";
}

const char *json_text(const cJSON *object, const char *key)
{
    return json_string(json_member(object, key));
}

bool json_flag(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(json_member(object, key));
}

void json_stream_free(struct json_stream *stream)
{
    free(MOVE(stream->text));
    stream->length = stream->capacity = stream->unicode_end = 0;
}

static void keep(struct json_stream *stream, char byte)
{
    if (stream->length == JSON_OBJECT_LIMIT) {
        stream->oversized = true;
        return;
    }
    if (stream->length == stream->capacity) {
        stream->capacity = stream->capacity ? 2 * stream->capacity : FIRST_CAPACITY;
        stream->text = xreallocarray(stream->text, stream->capacity, 1);
    }
    stream->text[stream->length++] = byte;
}

static void deliver(struct json_stream *stream)
{
    cJSON *object = stream->oversized ? NULL : cJSON_ParseWithLength(stream->text, stream->length);
    json_stream_free(stream);
    stream->oversized = false;
    if (object)
        stream->each(stream->context, object);
    else
        stream->skipped++;
    cJSON_Delete(object);
}

// A NUL would end a C string early, and so let the key "app\0" pass for "app".
static void replace_nul(struct json_stream *stream, char byte)
{
    static const char nul[] = {'0', '0', '0', '0'}, replacement[] = {'f', 'f', 'f', 'd'};
    if (stream->escaped && byte == 'u')
        stream->unicode_end = stream->length + sizeof(nul);
    if (stream->length != stream->unicode_end)
        return;
    char *digits = stream->text + stream->length - sizeof(nul);
    if (memcmp(digits, nul, sizeof(nul)) == 0)
        memcpy(digits, replacement, sizeof(replacement));
}

static void read_within_object(struct json_stream *stream, char byte)
{
    keep(stream, byte);
    replace_nul(stream, byte);
    if (stream->escaped)
        stream->escaped = false;
    else if (byte == '"')
        stream->in_string = !stream->in_string;
    else if (stream->in_string)
        stream->escaped = byte == '\\';
    else if (byte == '{')
        stream->depth++;
    else if (byte == '}' && --stream->depth == 0)
        deliver(stream);
}

static void read_between_objects(struct json_stream *stream, char byte)
{
    if (isspace((unsigned char)byte) || (byte == ',' && stream->in_array))
        return;
    if (byte == '{')
        read_within_object(stream, byte);
    else if (byte == '[' && !stream->begun)
        stream->in_array = true;
    else if (byte == ']' && stream->in_array)
        stream->in_array = false;
    else
        stream->broken = true;
    stream->begun = true;
}

bool json_stream_feed(struct json_stream *stream, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count && !stream->broken; i++) {
        if (stream->depth)
            read_within_object(stream, bytes[i]);
        else
            read_between_objects(stream, bytes[i]);
    }
    return !stream->broken;
}

bool json_stream_is_complete(const struct json_stream *stream)
{
    return stream->begun && !stream->broken && !stream->in_array && !stream->depth;
}
