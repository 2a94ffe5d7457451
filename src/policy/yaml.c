// YAML into trees, from libyaml's events. Its own loader would expand and nest without bounds.
#include <sys/param.h>
#include <yaml.h>

#include "base/table.h"
#include "base/text.h"
#include "policy/syntax.h"

#define MAX_TAG_DIRECTIVES 100

// Told from a quoted "<<" by its address.
static const char merge_key[] = "<<";

struct parser {
    yaml_parser_t yaml;
    yaml_event_t event;
    struct cursor input;
    size_t fed; // bytes of it that libyaml has had
    struct tree *tree;
    struct table anchors; // name to node
};

static void parser_free(struct parser *parser)
{
    table_clear(&parser->anchors, free);
    yaml_event_delete(&parser->event);
    yaml_parser_delete(&parser->yaml);
}

// libyaml takes quadratic time over these, all within one call.
static bool has_too_many_directives(const struct parser *parser)
{
    return parser->yaml.tag_directives.top - parser->yaml.tag_directives.start > MAX_TAG_DIRECTIVES;
}

static int feed(void *context, unsigned char *buffer, size_t room, size_t *size)
{
    struct parser *parser = context;
    *size = MIN(room, parser->input.end - parser->input.at - parser->fed);
    memcpy(buffer, parser->input.at + parser->fed, *size);
    parser->fed += *size;
    return !has_too_many_directives(parser);
}

static unsigned line_at(const struct parser *parser, yaml_mark_t mark)
{
    return parser->input.line + mark.line;
}

static int fail_encoding(const struct parser *parser)
{
    unsigned line = parser->input.line;
    const char *text = parser->input.at;
    for (size_t i = 0; i < parser->yaml.problem_offset && text + i < parser->input.end; i++)
        line += text[i] == '\n';
    return fail_at(&parser->tree->origin, line,
                   "not text in UTF-8, or in UTF-16 with a byte order mark: %s",
                   parser->yaml.problem);
}

static int fail_syntax(const struct parser *parser)
{
    const yaml_parser_t *yaml = &parser->yaml;
    const struct origin *origin = &parser->tree->origin;
    if (yaml->error == YAML_MEMORY_ERROR)
        return fail(origin->error, -ENOMEM, "%s: out of memory", origin->file);
    if (has_too_many_directives(parser))
        return fail_at(origin, line_at(parser, yaml->mark), "too many %%TAG directives");
    if (yaml->error == YAML_READER_ERROR)
        return fail_encoding(parser);

    unsigned line = line_at(parser, yaml->problem_mark);
    // libyaml's own words for these don't name the cause.
    int culprit = yaml->error == YAML_SCANNER_ERROR ? *yaml->buffer.pointer : 0;
    if ((culprit == '`' || culprit == '@') && strstr(yaml->problem, "cannot start"))
        return fail_at(origin, line, "unquoted text cannot start with %c", culprit);
    if (culprit == ':' && !yaml->context)
        return fail_at(origin, line,
                       "unexpected colon: check the indentation, that a plain space follows each "
                       "key's colon, and that comments start with #");
    if (culprit == '\t')
        return fail_at(origin, line, "a tab is not allowed here: YAML is indented with spaces");
    if (!yaml->context)
        return fail_at(origin, line, "%s", yaml->problem);
    return fail_at(origin, line, "%s, %s that starts on line %u", yaml->problem, yaml->context,
                   line_at(parser, yaml->context_mark));
}

static int next_event(struct parser *parser)
{
    yaml_event_delete(&parser->event);
    return yaml_parser_parse(&parser->yaml, &parser->event) ? 0 : fail_syntax(parser);
}

static bool is_one_of(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (**words == *text && text_equal(*words, text))
            return true;
    return false;
}

#define IS_ONE_OF(text, ...) is_one_of(text, (const char *const[]){__VA_ARGS__, NULL})

// By the rules of YAML 1.1, which kubectl follows: `no` and `on` are booleans too.
static void type_plain_scalar(struct node *node)
{
    const char *text = node->text;
    double number = 0;
    node->is_true =
        IS_ONE_OF(text, "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON");
    if (node->is_true ||
        IS_ONE_OF(text, "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF"))
        node->type = NODE_BOOLEAN;
    else if (IS_ONE_OF(text, "", "~", "null", "Null", "NULL"))
        node->type = NODE_NULL;
    else if (scalar_to_number(text, &number))
        node->type = NODE_NUMBER;
    else if (text_equal(text, merge_key))
        node->text = merge_key;
}

static enum node_tag compose_tag(const struct parser *parser, const yaml_char_t *tag)
{
    if (!tag || !parser->tree->takes_compose_tags)
        return TAG_NONE;
    if (text_equal((const char *)tag, "!reset"))
        return TAG_RESET;
    return text_equal((const char *)tag, "!override") ? TAG_OVERRIDE : TAG_NONE;
}

static int parse_scalar(struct parser *parser, struct node *node)
{
    const struct origin *origin = &parser->tree->origin;
    const char *text = (const char *)parser->event.data.scalar.value;
    const char *tag = (const char *)parser->event.data.scalar.tag;
    size_t length = parser->event.data.scalar.length;
    if (strlen(text) != length)
        return fail_at(origin, node->line, "a string holds a NUL character");
    node->type = NODE_STRING;
    node->text = tree_copy_text(parser->tree, text, length);
    node->tag = compose_tag(parser, parser->event.data.scalar.tag);
    tag = node->tag ? NULL : tag;

    if (tag ? IS_ONE_OF(tag, YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG, YAML_NULL_TAG,
                        "tag:yaml.org,2002:merge")
            : parser->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
        type_plain_scalar(node);
    else if (tag && !IS_ONE_OF(tag, YAML_STR_TAG, YAML_TIMESTAMP_TAG, "!"))
        return fail_at(origin, node->line, "the YAML tag \"%.80s\" is not supported", tag);
    return 0;
}

// An alias takes no room in the tree, but those who walk the tree pay for all that it stands for.
static int admit_copy(struct tree *tree, const struct node *node, unsigned line, unsigned depth)
{
    size_t size = (node->key ? strlen(node->key) : 0);
    size += node->type < NODE_LIST ? strlen(node->text) : 0;
    int err = tree_admit(tree, line, depth, size);
    for (uint32_t i = 0; !err && i < node->count; i++)
        err = admit_copy(tree, &node->items[i], line, depth + 1);
    return err;
}

static int parse_alias(struct parser *parser, unsigned depth, struct node *node)
{
    const char *name = (const char *)parser->event.data.alias.anchor;
    const struct node *anchored = table_get(&parser->anchors, name, strlen(name));
    unsigned line = node->line;
    if (!anchored)
        return fail_at(&parser->tree->origin, line,
                       "the alias *%.80s has no complete anchor before it in this document", name);
    *node = *anchored;
    node->line = line;
    return admit_copy(parser->tree, node, line, depth);
}

static void note_keys(struct table *keys, const struct tree *tree, uint32_t first)
{
    for (uint32_t i = first; i < tree->pending.count; i++) {
        const char *key = tree->pending.items[i].key;
        table_put(keys, key, strlen(key), keys);
    }
}

// Adds the members of `source` whose keys are not yet in `keys`.
static int merge_map(struct tree *tree, struct table *keys, const struct node *source)
{
    if (source->type != NODE_MAP)
        return fail_at(&tree->origin, source->line, "<< takes a map or a list of maps");
    uint32_t first = tree->pending.count;
    VEC_EACH(member, *source)
        if (!table_get(keys, member->key, strlen(member->key)))
            VEC_PUSH(tree->pending, *member);
    note_keys(keys, tree, first);
    // Nested merges copy the same members again at each level, with no alias to pay for them.
    tree->allowance.values -= source->count;
    return tree_admit(tree, source->line, 0, 0);
}

// A map's own keys win over merged ones, and an earlier source over a later one.
static int merge(struct tree *tree, uint32_t first, const struct node *sources)
{
    struct table keys = {0};
    note_keys(&keys, tree, first);
    int err = sources->type == NODE_LIST ? 0 : merge_map(tree, &keys, sources);
    for (uint32_t i = 0; !err && sources->type == NODE_LIST && i < sources->count; i++)
        err = merge_map(tree, &keys, &sources->items[i]);
    table_clear(&keys, NULL);
    return err;
}

static int parse_node(struct parser *parser, unsigned depth, struct node *node);

static int parse_member(struct parser *parser, unsigned depth, struct node *member)
{
    struct node key;
    int err = parse_node(parser, depth, &key);
    if (err)
        return err;
    if (key.type >= NODE_LIST)
        return fail_at(&parser->tree->origin, key.line,
                       "a key must be text; is this a template that has not been rendered?");
    parser->tree->allowance.values++; // a key is no value
    err = next_event(parser);
    err = err ? err : parse_node(parser, depth, member);
    member->key = key.text;
    member->line = key.line;
    return err;
}

static int parse_children(struct parser *parser, unsigned depth, struct node *parent)
{
    struct tree *tree = parser->tree;
    bool is_map = parser->event.type == YAML_MAPPING_START_EVENT;
    yaml_event_type_t closing = is_map ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
    parent->tag = compose_tag(parser, is_map ? parser->event.data.mapping_start.tag
                                             : parser->event.data.sequence_start.tag);
    uint32_t first = tree->pending.count;
    struct node merged = {0};
    int err = 0;
    while (!(err = next_event(parser)) && parser->event.type != closing) {
        struct node child;
        err = (is_map ? parse_member : parse_node)(parser, depth + 1, &child);
        if (err)
            return err;
        if (child.key != merge_key)
            VEC_PUSH(tree->pending, child);
        else if (merged.key)
            return fail_at(&tree->origin, child.line, "duplicate key \"<<\"; write <<: [*a, *b]");
        else
            merged = child;
    }
    if (!err && merged.key)
        err = merge(tree, first, &merged);
    parent->type = is_map ? NODE_MAP : NODE_LIST;
    if (!err)
        tree_adopt(tree, parent, first);
    return err;
}

static char *copy_anchor(const yaml_event_t *event)
{
    const yaml_char_t *name = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                              : event->type == YAML_MAPPING_START_EVENT
                                  ? event->data.mapping_start.anchor
                                  : event->data.sequence_start.anchor;
    return name ? xstrdup((const char *)name) : NULL;
}

// Parses the node that the current event starts.
static int parse_node(struct parser *parser, unsigned depth, struct node *node)
{
    const yaml_event_t *event = &parser->event;
    *node = (struct node){.line = line_at(parser, event->start_mark)};
    if (event->type == YAML_ALIAS_EVENT)
        return parse_alias(parser, depth, node);

    bool is_scalar = event->type == YAML_SCALAR_EVENT;
    int err =
        tree_admit(parser->tree, node->line, depth, is_scalar ? event->data.scalar.length : 0);
    if (err)
        return err;
    AUTO_FREE char *anchor = copy_anchor(event);
    err = is_scalar ? parse_scalar(parser, node) : parse_children(parser, depth, node);
    if (!err && anchor)
        table_put_copy(&parser->anchors, anchor, strlen(anchor), node, sizeof(*node));
    return err;
}

static int parse_document(struct parser *parser, struct document_sink sink)
{
    struct node document;
    int err = next_event(parser);
    err = err ? err : parse_node(parser, 1, &document);
    err = err ? err : next_event(parser);
    err = err ? err : sink.take(sink.context, &document);
    table_clear(&parser->anchors, free);
    tree_clear(parser->tree);
    return err;
}

int yaml_parse_stream(struct tree *tree, struct cursor cursor, struct document_sink sink)
{
    AUTO(parser_free) struct parser parser = {.input = cursor, .tree = tree};
    if (!yaml_parser_initialize(&parser.yaml))
        return fail_syntax(&parser);
    yaml_parser_set_input(&parser.yaml, feed, &parser);
    int err = 0;
    while (!err && parser.event.type != YAML_STREAM_END_EVENT) {
        err = next_event(&parser);
        if (!err && parser.event.type == YAML_DOCUMENT_START_EVENT)
            err = parse_document(&parser, sink);
    }
    return err;
}
