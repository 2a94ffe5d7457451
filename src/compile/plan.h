// What the kernel's small maps should hold. Each is a table from a key's bytes to a value's.
#pragma once

#include "base/table.h"
#include "base/vec.h"
#include "compile/endpoint.h"

// In the order of writing, so that an entry never refers to one that is still to come.
enum plan_map {
    PLAN_HOST_ADDRESSES,
    PLAN_NAMES,
    PLAN_SLOTS,
    PLAN_CLAIMS,
    PLAN_LINKS,
    PLAN_PUBLISHED_PORTS,
    PLAN_CGROUPS,
    PLAN_MAP_COUNT,
};

struct plan {
    struct table maps[PLAN_MAP_COUNT];
    // For each workload whose resolver may answer only container names, or is watched, one of its
    // links.
    VEC(const struct link *) guarded_resolvers;
    bool has_host_links;
};

void plan_add_host(struct plan *plan, const struct inventory *inventory);
// Closes the sockets of containers that have no link yet.
void plan_add_cgroup_parents(struct plan *plan, const struct inventory *inventory);
void plan_add_endpoint(struct plan *plan, const struct inventory *inventory,
                       const struct endpoint *endpoint);
// Comes after the endpoints.
void plan_add_names(struct plan *plan, const struct inventory *inventory);
void plan_free(struct plan *plan);
