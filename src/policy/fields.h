// Typed reads from a tree. Each takes a NULL node as absent, and then leaves its result alone.
#pragma once

#include "base/ip.h"
#include "policy/tree.h"

struct field {
    const char *name;
    const struct node **value; // left NULL if absent or null; may be NULL for an ignored field
};

// Fails if the map has any other field. `what` names the map in messages.
int read_fields(const struct origin *origin, const struct node *map, const char *what,
                const struct field *fields, size_t count);
#define READ_FIELDS(origin, map, what, ...)                                                        \
    read_fields(origin, map, what, (const struct field[]){__VA_ARGS__},                            \
                ARRAY_SIZE(((const struct field[]){__VA_ARGS__})))

// For a map whose other fields are not our business.
int check_map(const struct origin *origin, const struct node *node);

typedef int item_reader(const struct origin *origin, const struct node *item, void *target);

// Each item bears the list's key, for messages.
int read_list(const struct origin *origin, const struct node *list, item_reader *read_item,
              void *target);
int read_map(const struct origin *origin, const struct node *map, item_reader *read_member,
             void *target);

int read_string(const struct origin *origin, const struct node *node, const char **text);
int read_boolean(const struct origin *origin, const struct node *node, bool *value);
int read_integer(const struct origin *origin, const struct node *node, unsigned min, unsigned max,
                 unsigned *value);
// `choices` ends with NULL.
int read_choice(const struct origin *origin, const struct node *node, const char *const *choices,
                unsigned *index);
int read_cidr(const struct origin *origin, const struct node *node, struct cidr *cidr);

// Fails if a key is repeated in the node itself, or with `deep` anywhere below it.
int check_unique_keys(const struct origin *origin, const struct node *node, bool deep);
