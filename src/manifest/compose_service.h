// Lays one file's definition of a Compose service over what the earlier files said.
#pragma once

#include "manifest/compose_project.h"

#define IS_NOT_FOLLOWED "is not followed; give -f the output of `docker compose config`"

// One file of a project, while it is merged.
struct compose_layer {
    const struct variables *variables;
    const struct compose_file *file;
};

// Leaves the setting alone if `map` has no such member, and unsets it for `!reset`.
int compose_merge_setting(const struct compose_layer *layer, const struct node *map,
                          const char *key, struct setting *setting);
int compose_service_merge(const struct compose_layer *layer, const struct node *definition,
                          struct compose_service *service);
// Forgets all but its name.
void compose_service_clear(struct compose_service *service);
