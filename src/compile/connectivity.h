// Who can reach whom, as policy and quarantine have it.
#pragma once

#include "compile/address_ranges.h"
#include "compile/allowances.h"

// A workload with its replicas, which reaches what any of them reaches.
struct replica_group {
    const char *namespace, *name;
    const struct replica *replicas;
    uint32_t count;
};

struct connectivity {
    VEC(struct replica_group) groups; // sorted by namespace and name
    range_list ranges;
    struct port_pool pool;

    VEC(struct replica) replicas;
    end_list ends; // the ranges, then each address of each replica
    struct allowances allowances;
};

struct passage {
    ports_id ports;
    bool shares_network; // if not, the engine may keep them apart whatever policy allows
};

// It borrows from the world, and must not be moved.
void connectivity_init(struct connectivity *connectivity, const struct world *world,
                       bool with_ranges);
void connectivity_free(struct connectivity *connectivity);

struct passage connectivity_between(struct connectivity *connectivity,
                                    const struct replica_group *from,
                                    const struct replica_group *to);
// To or from the addresses of one range that are no workload's. The guards may close some.
ports_id connectivity_outside(struct connectivity *connectivity, const struct replica_group *group,
                              enum direction direction, uint32_t range);
