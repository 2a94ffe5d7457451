#include "advise/object_names.h"

#include "base/buffer.h"

// It keeps generated objects from replacing those that people wrote.
#define PREFIX "advised-"
#define MAX_KEPT 44

// FNV-1a, since the tables' hash differs in each process.
static uint32_t lasting_hash(const char *text)
{
    uint32_t hash = 2166136261U;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash;
}

// What has to be altered gets a digest of the original, so that "a_b" does not become "a-b".
static void add_part(struct buffer *out, const char *text)
{
    size_t start = out->size;
    for (const char *at = text; *at && out->size - start < MAX_KEPT; at++) {
        char letter = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
        if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9'))
            buffer_add(out, &letter, 1);
        else if (out->size > start && out->bytes[out->size - 1] != '-')
            buffer_text(out, "-");
    }
    if (out->size > start && out->bytes[out->size - 1] == '-')
        out->size--;
    size_t length = out->size - start;
    if (!length || length != strlen(text) || memcmp(out->bytes + start, text, length) != 0)
        buffer_printf(out, "%s%08x", length ? "-" : "", lasting_hash(text));
}

char *object_name_new(struct table *taken, const char *scope, const char *qualifier,
                      const char *name)
{
    AUTO(buffer_free) struct buffer key = {0};
    buffer_printf(&key, "%s/" PREFIX, scope);
    if (qualifier) {
        add_part(&key, qualifier);
        buffer_text(&key, ".");
    }
    add_part(&key, name);
    size_t start = strlen(scope) + 1, plain_size = key.size;
    for (unsigned number = 2; table_get(taken, key.bytes, key.size); number++) {
        key.size = plain_size;
        buffer_printf(&key, "-%u", number);
    }
    table_put(taken, key.bytes, key.size, taken);
    return xstrndup(key.bytes + start, key.size - start);
}

bool object_name_is_taken(const struct table *taken, const char *scope, const char *name)
{
    AUTO_FREE char *key = xasprintf("%s/%s", scope, name);
    return table_get(taken, key, strlen(key));
}
