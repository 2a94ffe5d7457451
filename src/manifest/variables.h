// Compose's variables: the environment's, those of a `.env` file, and their use as ${NAME}.
#pragma once

#include "base/table.h"
#include "policy/tree.h"

struct variables {
    struct table from_file; // name to value
    string_list *warnings;
};

// The environment wins. NULL if it is unset.
const char *variables_get(const struct variables *variables, const char *name);
// For a name that the environment may not have.
void variables_set(struct variables *variables, const char *name, const char *value);
// The caller frees `*result`.
int variables_expand(const struct variables *variables, const struct origin *origin, unsigned line,
                     const char *text, char **result);
void variables_free(struct variables *variables);
