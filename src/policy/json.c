// JSON into a tree. cJSON only decodes scalars here: its own tree has no line numbers, and is five
// times the size.
#include <cjson/cJSON.h>
#include <iconv.h>
#include <stdio.h>

#include "policy/syntax.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_next(const struct cursor *cursor, const char *text)
{
    size_t length = strlen(text);
    return (size_t)(cursor->end - cursor->at) >= length && memcmp(cursor->at, text, length) == 0;
}

// Skips white space. Returns the next character, or EOF.
static int peek(struct cursor *cursor)
{
    for (; cursor->at < cursor->end; cursor->at++) {
        if (*cursor->at == '\n')
            cursor->line++;
        else if (*cursor->at != ' ' && *cursor->at != '\t' && *cursor->at != '\r')
            return (unsigned char)*cursor->at;
    }
    return EOF;
}

static bool take(struct cursor *cursor, char expected)
{
    if (peek(cursor) != expected)
        return false;
    cursor->at++;
    return true;
}

static bool is_utf8(const char *text)
{
    size_t left = strlen(text), room = left;
    AUTO_FREE char *copy = xcalloc(room, 1);
    char *from = (char *)text, *to = copy;
    iconv_t converter = iconv_open("UTF-8", "UTF-8");
    if ((intptr_t)converter == -1)
        return false;
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    return left == 0;
}

static const char *decode_string(struct tree *tree, const char *quoted, size_t size)
{
    cJSON *decoded = cJSON_ParseWithLength(quoted, size);
    const char *text = cJSON_GetStringValue(decoded);
    text = text && is_utf8(text) ? tree_copy_text(tree, text, strlen(text)) : NULL;
    cJSON_Delete(decoded);
    return text;
}

// NULL if it is malformed, or holds a NUL, which would cut it short.
static const char *parse_string(struct tree *tree, struct cursor *cursor)
{
    if (!take(cursor, '"'))
        return NULL;
    const char *start = cursor->at;
    bool plain = true;
    for (; cursor->at < cursor->end && *cursor->at != '"'; cursor->at++) {
        unsigned char c = *cursor->at;
        if (c < ' ' || (c == '\\' && is_next(cursor, "\\u0000")))
            return NULL;
        plain = plain && c != '\\' && c < 0x80;
        if (c == '\\' && cursor->at + 1 < cursor->end)
            cursor->at++;
    }
    size_t length = cursor->at - start;
    if (!take(cursor, '"'))
        return NULL;
    return plain ? tree_copy_text(tree, start, length) : decode_string(tree, start - 1, length + 2);
}

// A number, true, false or null.
static bool parse_literal(struct tree *tree, struct cursor *cursor, struct node *value)
{
    const char *end = NULL;
    cJSON *decoded = cJSON_ParseWithLengthOpts(cursor->at, cursor->end - cursor->at, &end, false);
    if (!decoded)
        return false;
    value->type = cJSON_IsNumber(decoded) ? NODE_NUMBER
                  : cJSON_IsBool(decoded) ? NODE_BOOLEAN
                                          : NODE_NULL;
    value->is_true = cJSON_IsTrue(decoded);
    value->text = tree_copy_text(tree, cursor->at, end - cursor->at);
    cursor->at = end;
    cJSON_Delete(decoded);
    return true;
}

static int parse_value(struct tree *tree, struct cursor *cursor, unsigned depth,
                       struct node *value);

static int parse_child(struct tree *tree, struct cursor *cursor, unsigned depth, bool has_key)
{
    peek(cursor);
    struct node child = {.line = cursor->line};
    if (has_key) {
        child.key = parse_string(tree, cursor);
        if (!child.key || !take(cursor, ':'))
            return NOT_JSON;
    }
    int err = parse_value(tree, cursor, depth, &child);
    if (!err)
        VEC_PUSH(tree->pending, child);
    return err;
}

static int parse_children(struct tree *tree, struct cursor *cursor, unsigned depth,
                          struct node *parent)
{
    parent->type = *cursor->at++ == '{' ? NODE_MAP : NODE_LIST;
    char closing = parent->type == NODE_MAP ? '}' : ']';
    if (take(cursor, closing))
        return 0;
    uint32_t first = tree->pending.count;
    do {
        int err = parse_child(tree, cursor, depth + 1, parent->type == NODE_MAP);
        if (err)
            return err;
    } while (take(cursor, ','));
    tree_adopt(tree, parent, first);
    return take(cursor, closing) ? 0 : NOT_JSON;
}

static int parse_value(struct tree *tree, struct cursor *cursor, unsigned depth, struct node *value)
{
    int next = peek(cursor);
    // JSON has no aliases, so the size of the file already bounds its text.
    int err = tree_admit(tree, cursor->line, depth, 0);
    if (err)
        return err;
    if (next == '{' || next == '[')
        return parse_children(tree, cursor, depth, value);
    if (next == '"') {
        value->type = NODE_STRING;
        value->text = parse_string(tree, cursor);
        return value->text ? 0 : NOT_JSON;
    }
    bool is_literal = next > 0 && strchr("-0123456789tfn", next);
    return is_literal && parse_literal(tree, cursor, value) ? 0 : NOT_JSON;
}

int json_parse_value(struct tree *tree, struct cursor *cursor, struct node *value)
{
    peek(cursor);
    *value = (struct node){.line = cursor->line};
    return parse_value(tree, cursor, 1, value);
}

// Whatever else follows an object, such as a comment, makes it part of a YAML document.
static bool at_document_end(struct cursor *cursor)
{
    int next = peek(cursor);
    return next == EOF || next == '{' || (is_next(cursor, "---") && cursor->at[-1] == '\n');
}

int json_parse_stream(struct tree *tree, struct cursor *cursor, struct document_sink sink)
{
    struct cursor ahead = *cursor;
    if (is_next(&ahead, BYTE_ORDER_MARK))
        ahead.at += strlen(BYTE_ORDER_MARK);
    while (peek(&ahead) == '{') {
        // YAML would blame a tab before the brace, whatever is wrong after it.
        *cursor = ahead;
        struct allowance before = tree->allowance;
        struct node document;
        int err = json_parse_value(tree, &ahead, &document);
        if (err == NOT_JSON || (!err && !at_document_end(&ahead))) {
            tree_clear(tree);
            tree->allowance = before;
            return 0;
        }
        err = err ? err : sink.take(sink.context, &document);
        if (err)
            return err;
        tree_clear(tree);
        *cursor = ahead;
    }
    return 0;
}
