#include "policy/tree.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "policy/bounds.h"

#define BLOCK_SIZE 32768

void origin_complain(const struct origin *origin, unsigned line, const char *format, ...)
{
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.text, sizeof(cause.text), format, arguments);
    va_end(arguments);
    error_set(origin->error, "%s:%u: %s", origin->file, line, cause.text);
}

void tree_clear(struct tree *tree)
{
    VEC_EACH(block, tree->blocks)
        free(*block);
    VEC_FREE(tree->blocks);
    VEC_FREE(tree->pending);
    *tree = (struct tree){.origin = tree->origin,
                          .allowance = tree->allowance,
                          .takes_compose_tags = tree->takes_compose_tags};
}

static void *allocate(struct tree *tree, size_t size)
{
    size += -size % _Alignof(struct node);
    if (size > tree->room_size) {
        tree->room_size = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        tree->room = xreallocarray(NULL, tree->room_size, 1);
        VEC_PUSH(tree->blocks, tree->room);
    }
    tree->room += size;
    tree->room_size -= size;
    return tree->room - size;
}

const char *tree_copy_text(struct tree *tree, const char *text, size_t length)
{
    size_t hash = length ? 31 * (31 * length + (uint8_t)text[0]) + (uint8_t)text[length - 1] : 0;
    const char **recent = &tree->recent[hash % ARRAY_SIZE(tree->recent)];
    if (*recent && strncmp(*recent, text, length) == 0 && !(*recent)[length])
        return *recent;
    char *copy = allocate(tree, length + 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    *recent = copy;
    return copy;
}

void tree_adopt(struct tree *tree, struct node *parent, uint32_t first)
{
    parent->count = tree->pending.count - first;
    size_t size = parent->count * sizeof(struct node);
    if (size)
        parent->items = memcpy(allocate(tree, size), &tree->pending.items[first], size);
    tree->pending.count = first;
}

struct node tree_copy_node(struct tree *tree, const struct node *node)
{
    struct node copy = *node;
    copy.key = node->key ? tree_copy_text(tree, node->key, strlen(node->key)) : NULL;
    if (node->type < NODE_LIST) {
        copy.text = tree_copy_text(tree, node->text, strlen(node->text));
        return copy;
    }
    uint32_t first = tree->pending.count;
    VEC_EACH(item, *node) {
        struct node child = tree_copy_node(tree, item);
        VEC_PUSH(tree->pending, child);
    }
    tree_adopt(tree, &copy, first);
    return copy;
}

int tree_admit(struct tree *tree, unsigned line, unsigned depth, size_t text_size)
{
    tree->allowance.values--;
    tree->allowance.bytes -= (long)text_size;
    if (depth > POLICY_MAX_DEPTH)
        origin_complain(&tree->origin, line, "nesting is too deep: the limit is %d levels",
                        POLICY_MAX_DEPTH);
    else if (tree->allowance.values < 0 || tree->allowance.bytes < 0)
        origin_complain(&tree->origin, line,
                        "too large: the limit for a file is %d values and %d MiB, with every "
                        "alias expanded",
                        POLICY_MAX_VALUES, POLICY_MAX_FILE_SIZE / MEBIBYTE);
    else
        return 0;
    return -E2BIG;
}

const struct node *node_member(const struct node *map, const char *key)
{
    if (!map || map->type != NODE_MAP)
        return NULL;
    VEC_EACH(member, *map)
        if (text_equal(member->key, key))
            return member->type == NODE_NULL ? NULL : member;
    return NULL;
}

static int base_of_prefix(const char *digits)
{
    if (digits[0] != '0')
        return 0;
    int letter = tolower((unsigned char)digits[1]);
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 0;
}

bool scalar_to_number(const char *text, double *number)
{
    if (!*text || !strchr("+-.0123456789", *text))
        return false;
    AUTO_FREE char *bare = xstrdup(text);
    char *end = bare;
    for (; *text; text++)
        if (*text != '_')
            *end++ = *text;
    *end = '\0';

    const char *digits = bare + (*bare == '+' || *bare == '-');
    int base = base_of_prefix(digits);
    if (base && isxdigit((unsigned char)digits[2]))
        *number = (*bare == '-' ? -1 : 1) * (double)strtoull(digits + 2, &end, base);
    else if (!digits[strspn(digits, "0123456789.eE+-")])
        *number = strtod(bare, &end);
    else
        return false;
    // What overflows stays text, as a commit hash such as 12e4567 must.
    return !*end && isfinite(*number);
}
