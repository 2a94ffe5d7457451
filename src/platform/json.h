// Reads JSON from outside: the accessors take NULL or any type, and the stream bounds its size.
#pragma once

#include <cjson/cJSON.h>
#include <stddef.h>

#define JSON_OBJECT_LIMIT (1 << 20)

// NULL if absent.
const cJSON *json_member(const cJSON *object, const char *key);
// These two give "" for what is not a string.
const char *json_string(const cJSON *value);
const char *json_text(const cJSON *object, const char *key);
bool json_flag(const cJSON *object, const char *key);

// Cuts bytes into objects: one alone, one after another, or the elements of one array. Only one is
// in memory at a time, so a huge one spoils no other. Zero it and set `each`.
struct json_stream {
    void (*each)(void *context, const cJSON *object);
    void *context;
    unsigned skipped; // objects that were malformed, or larger than JSON_OBJECT_LIMIT

    char *text;
    size_t length, capacity, depth;
    size_t unicode_end; // the length at which the latest \uXXXX is complete
    bool in_array, in_string, escaped, oversized, begun, broken;
};

// Returns false if this is no such stream.
bool json_stream_feed(struct json_stream *stream, const char *bytes, size_t count);
// Whether the bytes so far are a whole answer.
bool json_stream_is_complete(const struct json_stream *stream);
void json_stream_free(struct json_stream *stream);
