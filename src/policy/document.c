#include "policy/document.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>

#include "policy/kinds.h"
#include "policy/reader.h"

struct writer {
    char *text;
    size_t length, capacity;
    unsigned line;
};

static char *reserve(struct writer *writer, size_t size)
{
    if (writer->length + size > writer->capacity) {
        writer->capacity = 2 * (writer->length + size);
        writer->text = xreallocarray(writer->text, writer->capacity, 1);
    }
    return writer->text + writer->length;
}

static void write_raw(struct writer *writer, const char *text)
{
    size_t length = strlen(text);
    memcpy(reserve(writer, length + 1), text, length + 1);
    writer->length += length;
}

static void write_string(struct writer *writer, const char *text)
{
    // cJSON asks for five spare bytes.
    size_t size = strlen(text) * strlen("\\u0000") + sizeof("\"\"") + 5;
    char *room = reserve(writer, size);
    cJSON string = {.type = cJSON_String, .valuestring = (char *)text};
    bool printed = cJSON_PrintPreallocated(&string, room, (int)size, false);
    assert(printed);
    writer->length += strlen(room);
}

static void write_number(struct writer *writer, const char *written)
{
    double number = 0;
    char text[32] = "null";
    if (scalar_to_number(written, &number))
        (void)snprintf(text, sizeof(text), "%.15g", number);
    write_raw(writer, text);
}

static void write_node(struct writer *writer, const struct node *node)
{
    for (; writer->line < node->line; writer->line++)
        write_raw(writer, "\n");
    if (node->key) {
        write_string(writer, node->key);
        write_raw(writer, ":");
    }
    if (node->type == NODE_STRING) {
        write_string(writer, node->text);
    } else if (node->type == NODE_NUMBER) {
        write_number(writer, node->text);
    } else if (node->type < NODE_LIST) {
        write_raw(writer, node->type == NODE_NULL ? "null" : node->is_true ? "true" : "false");
    } else {
        write_raw(writer, node->type == NODE_MAP ? "{" : "[");
        VEC_EACH(child, *node) {
            write_raw(writer, child == node->items ? "" : ",");
            write_node(writer, child);
        }
        write_raw(writer, node->type == NODE_MAP ? "}" : "]");
    }
}

static void write_further_member(struct writer *writer, const struct node *member)
{
    if (!member)
        return;
    write_raw(writer, ",");
    write_node(writer, member);
}

static void write_head(struct writer *writer, const struct object *object,
                       const struct node *metadata)
{
    write_raw(writer, "{\"apiVersion\":");
    write_string(writer, kind_of(object->kind)->api_version);
    write_raw(writer, ",\"kind\":");
    write_string(writer, object_kind_name(object->kind));
    write_raw(writer, ",\"metadata\":{\"name\":");
    write_string(writer, object->name);
    if (object->namespace) {
        write_raw(writer, ",\"namespace\":");
        write_string(writer, object->namespace);
    }
    write_further_member(writer, node_member(metadata, "labels"));
    write_further_member(writer, node_member(metadata, "annotations"));
    write_raw(writer, "}");
}

char *document_write(const struct object *object, const struct node *document)
{
    // The head takes no line breaks, as it may have come after `spec`.
    struct writer writer = {.line = UINT_MAX};
    write_head(&writer, object, node_member(document, "metadata"));
    writer.line = object->line;
    write_further_member(&writer, node_member(document, "spec"));
    write_raw(&writer, "}");
    return xreallocarray(writer.text, writer.length + 1, 1);
}

cJSON *policy_object_json(const struct object *object)
{
    return must_allocate(cJSON_Parse(object->document));
}

char *policy_object_text(const struct object *object)
{
    char *text = xcalloc(strlen(object->document) + 1, 1), *end = text;
    for (const char *from = object->document; *from; from++)
        if (*from != '\n')
            *end++ = *from;
    return text;
}

bool policy_same_content(const struct object *a, const struct object *b)
{
    for (const char *left = a->document, *right = b->document;; left++, right++) {
        while (*left == '\n')
            left++;
        while (*right == '\n')
            right++;
        if (*left != *right || !*left)
            return *left == *right;
    }
}
