// A parsed document, whatever its syntax was. The parsers build it and each kind's reader walks it.
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum node_type {
    NODE_NULL,
    NODE_BOOLEAN,
    NODE_NUMBER,
    NODE_STRING,
    NODE_LIST,
    NODE_MAP,
};

// Compose's tags, which say how a value meets that of an earlier file.
enum node_tag {
    TAG_NONE,
    TAG_RESET,
    TAG_OVERRIDE,
};

// Kept small, since a large policy has a hundred thousand of them.
struct node {
    const char *key; // NULL unless it is a member of a map
    union {
        const char *text;         // of a scalar, as written
        const struct node *items; // of a list or map, for VEC_EACH; aliases share them
    };
    uint32_t line;       // of the key, if it has one
    uint32_t count : 26; // of items
    uint32_t type : 3;
    uint32_t is_true : 1;
    uint32_t tag : 2;
};

// Where a document came from, and where to say what is wrong with it.
struct origin {
    const char *file;
    struct error *error;
};

PRINTF(3) void origin_complain(const struct origin *origin, unsigned line, const char *format, ...);
#define fail_at(origin, line, ...) (origin_complain(origin, line, __VA_ARGS__), -EINVAL)

// What a file may still add to its trees.
struct allowance {
    long values, bytes;
};

// Owns the nodes and strings of one document at a time.
struct tree {
    struct origin origin;
    struct allowance allowance;
    bool takes_compose_tags;
    VEC(struct node) pending; // the children so far of the lists and maps that are still open
    VEC(char *) blocks;
    char *room;
    size_t room_size;
    const char *recent[256]; // copies to share, by a rough hash: most texts are the same few keys
};

// Ends the life of every node, and keeps what is left of the allowance.
void tree_clear(struct tree *tree);
// `text` must hold no NUL.
const char *tree_copy_text(struct tree *tree, const char *text, size_t length);
// A copy, with all that is below it, that lasts as long as `tree`.
struct node tree_copy_node(struct tree *tree, const struct node *node);
// Gives `parent` the pending nodes from `first` on.
void tree_adopt(struct tree *tree, struct node *parent, uint32_t first);
// Counts one more value against the limits, and fails with -E2BIG beyond them.
int tree_admit(struct tree *tree, unsigned line, unsigned depth, size_t text_size);

// NULL if `map` is not a map, or the member is absent or null.
const struct node *node_member(const struct node *map, const char *key);
// False if `text` is not a number in JSON or in YAML 1.1.
bool scalar_to_number(const char *text, double *number);
