// From documents to objects: lists, kinds and metadata.
#include "policy/reader.h"

#include <limits.h>

#include "base/table.h"
#include "base/text.h"
#include "policy/bounds.h"
#include "policy/document.h"
#include "policy/kinds.h"
#include "policy/others.h"
#include "policy/parts.h"
#include "policy/sources.h"
#include "policy/spelling.h"
#include "policy/syntax.h"

#define LIST_SUFFIX "List"

struct reader {
    struct origin origin;
    const char *namespace;                // that the user asked for, or NULL
    const struct other_documents *others; // or NULL
    struct reading reading;
    struct table titles; // to the objects read so far
};

struct type {
    const char *api_version, *kind;
};

// The items of a list such as NetworkPolicyList need not repeat their type.
struct list_target {
    struct reader *reader;
    struct type item_type;
};

static void reader_free(struct reader *reader)
{
    object_list_free(&reader->reading.objects);
    table_clear(&reader->titles, NULL);
}

static int read_object_namespace(const struct reader *reader, const struct node *metadata,
                                 char **result)
{
    const char *name = reader->namespace ? reader->namespace : DEFAULT_NAMESPACE;
    int err = read_own_namespace(&reader->origin, metadata, &name);
    if (err)
        return err;
    if (reader->namespace && !reader->others && !text_equal(name, reader->namespace))
        return fail_at(&reader->origin, node_member(metadata, "namespace")->line,
                       "this object is in the namespace \"%s\", but \"%s\" was asked for", name,
                       reader->namespace);
    *result = xstrdup(name);
    return 0;
}

static int read_metadata(const struct reader *reader, const struct node *metadata,
                         struct object *object)
{
    const struct origin *origin = &reader->origin;
    const struct node *name = node_member(metadata, "name");
    int err = check_metadata(origin, metadata);
    if (!err && !name)
        return fail_at(origin, metadata ? metadata->line : object->line, "a %s needs metadata.name",
                       object_kind_name(object->kind));
    const char *text = "";
    if (!err)
        err = object->kind == KIND_NAMESPACE ? read_namespace_name(origin, name, &text)
                                             : read_object_name(origin, name, &text);
    if (err)
        return err;
    object->name = xstrdup(text);
    return kind_of(object->kind)->namespaced
               ? read_object_namespace(reader, metadata, &object->namespace)
               : 0;
}

static int claim_title(struct reader *reader, struct object *object)
{
    AUTO_FREE char *title = object_title(object);
    const struct object *first = table_get(&reader->titles, title, strlen(title));
    if (first)
        return fail_at(&reader->origin, object->line, "duplicate %s, first at %s:%u", title,
                       first->file, first->line);
    table_put(&reader->titles, title, strlen(title), object);
    return 0;
}

static int read_object(struct reader *reader, const struct node *document, const struct kind *kind)
{
    const struct origin *origin = &reader->origin;
    if (reader->reading.objects.count == POLICY_MAX_OBJECTS)
        return fail_at(origin, document->line, "too many objects: the limit is %d",
                       POLICY_MAX_OBJECTS);
    struct object *object = object_new(kind->id);
    object->file = xstrdup(origin->file);
    object->line = document->line;
    VEC_PUSH(reader->reading.objects, object);

    const struct node *metadata = NULL;
    int err = check_unique_keys(origin, document, true);
    err = err ? err
              : READ_FIELDS(origin, document, object_kind_name(kind->id), {"apiVersion"}, {"kind"},
                            {"metadata", &metadata}, {"spec"}, {"status"});
    err = err ? err : read_metadata(reader, metadata, object);
    err = err ? err : kind->read(origin, document, object);
    err = err ? err : claim_title(reader, object);
    if (!err)
        object->document = document_write(object, document);
    return err;
}

static int read_type(const struct origin *origin, const struct node *document, struct type *type)
{
    int err = read_string(origin, node_member(document, "apiVersion"), &type->api_version);
    err = err ? err : read_string(origin, node_member(document, "kind"), &type->kind);
    if (err || (*type->api_version && *type->kind))
        return err;
    const char *missing = *type->kind ? "apiVersion" : "kind";
    VEC_EACH(member, *document)
        if (spelling_distance(member->key, missing) <= 1 && !text_equal(member->key, missing))
            return fail_at(origin, member->line, "unknown field \"%s\"; did you mean \"%s\"?",
                           member->key, missing);
    return fail_at(origin, document->line, "this document has no %s", missing);
}

static int read_document(struct reader *reader, const struct node *document, struct type type);

static int read_item(UNUSED const struct origin *origin, const struct node *item, void *context)
{
    const struct list_target *target = context;
    return read_document(target->reader, item, target->item_type);
}

static int read_items(struct reader *reader, const struct node *list, struct type type)
{
    const char *suffix = strstr(type.kind, LIST_SUFFIX);
    AUTO_FREE char *item_kind = xstrndup(type.kind, suffix ? suffix - type.kind : 0);
    struct list_target target = {reader, {*item_kind ? type.api_version : "", item_kind}};
    const struct node *items = NULL;
    int err = READ_FIELDS(&reader->origin, list, "a list", {"apiVersion"}, {"kind"}, {"metadata"},
                          {"items", &items});
    return err ? err : read_list(&reader->origin, items, read_item, &target);
}

// To kubectl, anything with items is a list. Those that hold policy are known by name too, so that
// a misspelt `items` is noticed.
static bool is_list(const struct node *document, const char *kind)
{
    for (int id = 0; id < KIND_COUNT; id++) {
        const char *rest = text_after(kind, object_kind_name(id));
        if (rest && (!*rest || text_equal(rest, LIST_SUFFIX)))
            return *rest;
    }
    return text_equal(kind, LIST_SUFFIX) || node_member(document, "items");
}

// `type` holds what the document may leave out, or empty strings.
static int read_document(struct reader *reader, const struct node *document, struct type type)
{
    const struct origin *origin = &reader->origin;
    if (document->type == NODE_NULL)
        return 0;
    if (document->type != NODE_MAP)
        return fail_at(origin, document->line,
                       "expected an object with apiVersion and kind, not %s",
                       document->type == NODE_LIST ? "a bare list" : "plain text");
    // For every kind, or a missing "---" could hide a policy in a document that is skipped.
    int err = check_unique_keys(origin, document, false);
    const struct other_documents *others = reader->others;
    if (!err && others && !*type.kind && others->is_untyped(document))
        return others->take_untyped(others->context, origin, document);
    err = err ? err : read_type(origin, document, &type);
    if (err)
        return err;
    if (is_list(document, type.kind))
        return read_items(reader, document, type);

    const struct node *named = node_member(document, "kind");
    const struct kind *kind = NULL;
    err =
        kind_identify(origin, (named ? named : document)->line, type.api_version, type.kind, &kind);
    if (err || kind)
        return err ? err : read_object(reader, document, kind);
    reader->reading.skipped++;
    return others ? others->take(others->context, origin, document, type.api_version, type.kind)
                  : 0;
}

static int take_document(void *reader, const struct node *document)
{
    return read_document(reader, document, (struct type){"", ""});
}

static int read_source(struct reader *reader, const struct source_file *source)
{
    reader->origin.file = source->name;
    int err = source_check_size(source->name, source->size, reader->origin.error);
    if (err || !source->size)
        return err;
    AUTO(tree_clear)
    struct tree tree = {reader->origin,
                        {POLICY_MAX_VALUES, POLICY_MAX_FILE_SIZE},
                        .takes_compose_tags = reader->others};
    struct cursor cursor = {source->text, source->text + source->size, 1};
    struct document_sink sink = {reader, take_document};
    // JSON goes first, since YAML lacks streams of objects and surrogate pairs.
    err = json_parse_stream(&tree, &cursor, sink);
    return err ? err : yaml_parse_stream(&tree, cursor, sink);
}

int policy_read_among(const source_list *sources, const char *namespace,
                      const struct other_documents *others, struct reading *reading,
                      struct error *error)
{
    if (namespace && !is_namespace_name(namespace))
        return fail(error, -EINVAL, "\"%.80s\" cannot be a namespace", namespace);
    AUTO(reader_free)
    struct reader reader = {.origin.error = error, .namespace = namespace, .others = others};
    VEC_EACH(source, *sources) {
        int err = read_source(&reader, source);
        if (err)
            return err;
    }
    *reading = reader.reading;
    reader.reading = (struct reading){0};
    return 0;
}

int policy_read(const source_list *sources, const char *namespace, struct reading *reading,
                struct error *error)
{
    return policy_read_among(sources, namespace, NULL, reading, error);
}

int policy_restore(const char *document, const char *file, unsigned line, struct object **object,
                   struct error *error)
{
    AUTO(reader_free) struct reader reader = {.origin = {file, error}};
    // It was within the limits when it was first read, and may have gained a namespace since.
    AUTO(tree_clear) struct tree tree = {reader.origin, {LONG_MAX, LONG_MAX}};
    struct cursor cursor = {document, document + strlen(document), line};
    struct node root;
    int err = json_parse_value(&tree, &cursor, &root);
    if (err == NOT_JSON)
        return fail_at(&reader.origin, cursor.line, "not valid JSON");
    err = err ? err : take_document(&reader, &root);
    if (err)
        return err;
    if (reader.reading.objects.count != 1 || cursor.at != cursor.end)
        return fail_at(&reader.origin, line, "expected exactly one object");
    *object = object_ref(reader.reading.objects.items[0]);
    return 0;
}
