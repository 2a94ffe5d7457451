#include "policy/fields.h"

#include <ctype.h>
#include <limits.h>

#include "base/table.h"
#include "base/text.h"
#include "policy/spelling.h"

#define FEW_KEYS 8

static int fail_type(const struct origin *origin, const struct node *node, const char *what,
                     const char *wanted)
{
    if (node->type == NODE_NULL)
        return fail_at(origin, node->line, "%.80s must be %s, but has no value", what, wanted);
    if (node->type >= NODE_LIST)
        return fail_at(origin, node->line, "%.80s must be %s, not a %s", what, wanted,
                       node->type == NODE_LIST ? "list" : "map");
    const char *quote = node->type == NODE_STRING ? "\"" : "";
    return fail_at(origin, node->line, "%.80s must be %s, not %s%.80s%s", what, wanted, quote,
                   node->text, quote);
}

// Adds one of `count` words to a phrase such as "a, b or c".
static void list_word(struct error *phrase, const char *word, size_t index, size_t count)
{
    const char *separator = index == 0 ? "" : index + 1 < count ? ", " : " or ";
    error_set(phrase, "%s%s%s", phrase->text, separator, word);
}

static int fail_unknown_field(const struct origin *origin, const struct node *member,
                              const char *what, const struct field *fields, size_t count)
{
    struct error known = {0};
    const char *nearest = "";
    unsigned least = UINT_MAX;
    for (size_t i = 0; i < count; i++) {
        list_word(&known, fields[i].name, i, count);
        unsigned distance = spelling_distance(member->key, fields[i].name);
        if (distance < least) {
            least = distance;
            nearest = fields[i].name;
        }
    }
    if (least <= 1 + strlen(nearest) / 4)
        return fail_at(origin, member->line, "unknown field \"%.80s\" in %s; did you mean \"%s\"?",
                       member->key, what, nearest);
    return fail_at(origin, member->line, "unknown or misplaced field \"%.80s\" in %s; expected %s",
                   member->key, what, known.text);
}

int check_map(const struct origin *origin, const struct node *node)
{
    return !node || node->type == NODE_MAP ? 0 : fail_type(origin, node, node->key, "a map");
}

int read_fields(const struct origin *origin, const struct node *map, const char *what,
                const struct field *fields, size_t count)
{
    if (!map || map->type == NODE_NULL)
        return 0;
    if (map->type != NODE_MAP)
        return fail_type(origin, map, what, "a map");
    VEC_EACH(member, *map) {
        size_t i = 0;
        while (i < count && !text_equal(fields[i].name, member->key))
            i++;
        if (i == count)
            return fail_unknown_field(origin, member, what, fields, count);
        if (fields[i].value && member->type != NODE_NULL)
            *fields[i].value = member;
    }
    return 0;
}

static int read_children(const struct origin *origin, const struct node *parent,
                         enum node_type type, item_reader *read_child, void *target)
{
    if (!parent)
        return 0;
    if (parent->type != type)
        return fail_type(origin, parent, parent->key, type == NODE_MAP ? "a map" : "a list");
    VEC_EACH(child, *parent) {
        struct node named = *child;
        named.key = child->key ? child->key : parent->key;
        int err = read_child(origin, &named, target);
        if (err)
            return err;
    }
    return 0;
}

int read_list(const struct origin *origin, const struct node *list, item_reader *read_item,
              void *target)
{
    return read_children(origin, list, NODE_LIST, read_item, target);
}

int read_map(const struct origin *origin, const struct node *map, item_reader *read_member,
             void *target)
{
    return read_children(origin, map, NODE_MAP, read_member, target);
}

int read_string(const struct origin *origin, const struct node *node, const char **text)
{
    if (!node)
        return 0;
    if (node->type == NODE_BOOLEAN || node->type == NODE_NUMBER)
        return fail_at(origin, node->line,
                       "%.80s must be a string, but %.80s is a %s; quote it: \"%.80s\"", node->key,
                       node->text, node->type == NODE_NUMBER ? "number" : "boolean", node->text);
    if (node->type != NODE_STRING)
        return fail_type(origin, node, node->key, "a string");
    *text = node->text;
    return 0;
}

int read_boolean(const struct origin *origin, const struct node *node, bool *value)
{
    if (!node)
        return 0;
    if (node->type != NODE_BOOLEAN)
        return fail_type(origin, node, node->key, "true or false");
    *value = node->is_true;
    return 0;
}

int read_integer(const struct origin *origin, const struct node *node, unsigned min, unsigned max,
                 unsigned *value)
{
    if (!node)
        return 0;
    double number = 0;
    if (node->type >= NODE_LIST || !scalar_to_number(node->text, &number))
        return fail_type(origin, node, node->key, "a number");
    if (node->type != NODE_NUMBER)
        return fail_type(origin, node, node->key, "a number without quotes");
    const char *digits = node->text + (node->text[0] == '+');
    if (digits[0] == '0' && (isdigit((unsigned char)digits[1]) || digits[1] == '_'))
        return fail_at(origin, node->line,
                       "%s %.80s could be octal or decimal; remove the leading zero", node->key,
                       node->text);
    if (number < min || number > max)
        return fail_at(origin, node->line, "%s %.80s is outside %u-%u", node->key, node->text, min,
                       max);
    if (number != (unsigned)number)
        return fail_type(origin, node, node->key, "a whole number");
    *value = (unsigned)number;
    return 0;
}

int read_choice(const struct origin *origin, const struct node *node, const char *const *choices,
                unsigned *index)
{
    if (!node)
        return 0;
    unsigned count = 0;
    for (; choices[count]; count++) {
        if (node->type == NODE_STRING && text_equal(node->text, choices[count])) {
            *index = count;
            return 0;
        }
    }
    struct error wanted = {0};
    for (unsigned i = 0; i < count; i++)
        list_word(&wanted, choices[i], i, count);
    return fail_type(origin, node, node->key, wanted.text);
}

int read_cidr(const struct origin *origin, const struct node *node, struct cidr *cidr)
{
    if (!node || (node->type == NODE_STRING && cidr_parse(node->text, cidr)))
        return 0;
    struct ip ip;
    if (node->type == NODE_STRING && ip_parse(node->text, &ip))
        return fail_at(origin, node->line, "%s \"%s\" has no prefix length; one address is %s/%d",
                       node->key, node->text, ip_text(&ip).text, ip_is_v4(&ip) ? 32 : IP_BITS);
    return fail_type(origin, node, node->key, "a range such as 10.0.0.0/8 or fd00::/64");
}

// `seen` serves only large maps: for the usual few keys, comparing them all is faster.
static const struct node *find_earlier_twin(const struct node *map, const struct node *member,
                                            struct table *seen)
{
    if (map->count > FEW_KEYS) {
        const struct node *twin = table_get(seen, member->key, strlen(member->key));
        table_put(seen, member->key, strlen(member->key), (void *)member);
        return twin;
    }
    for (const struct node *earlier = map->items; earlier < member; earlier++)
        if (text_equal(earlier->key, member->key))
            return earlier;
    return NULL;
}

int check_unique_keys(const struct origin *origin, const struct node *node, bool deep)
{
    struct table seen = {0};
    int err = 0;
    for (uint32_t i = 0; !err && i < node->count; i++) {
        const struct node *child = &node->items[i];
        const struct node *twin =
            node->type == NODE_MAP ? find_earlier_twin(node, child, &seen) : NULL;
        if (twin)
            err = fail_at(origin, child->line, "duplicate key \"%.80s\", first on line %u",
                          child->key, twin->line);
        else if (deep && child->count)
            err = check_unique_keys(origin, child, true);
    }
    if (seen.count)
        table_clear(&seen, NULL);
    return err;
}
