// Our copy of a map that only the daemon writes, so that a change costs only its own system calls.
#pragma once

#include "datapath/kernel.h"

struct mirror {
    struct kernel_map map;
    struct table entries;
};

void mirror_load(struct mirror *mirror, struct kernel_map map);
void mirror_free(struct mirror *mirror);

// `wanted` maps keys to values. Both set `*changed` if they write anything.
int mirror_add(struct mirror *mirror, const struct table *wanted, bool *changed);
int mirror_prune(struct mirror *mirror, const struct table *wanted, bool *changed);
