// An identity stands for all that a rule can tell of a workload. It is a digest of just that, so it
// is the same after a restart, while rules of the old daemon and the new are both in force.
#pragma once

#include "model/world.h"

struct identity {
    uint64_t id;
    uint64_t sequence; // later identities have higher ones
    uint64_t round;    // in which it was last wanted; the pointers below are good for that round
    const struct workload *workload;
    const struct ip *address;
};

struct identities {
    struct table by_id;
    uint64_t last_sequence;
};

// `address` is one of the workload's, or NULL. It matters only where the workload has named ports.
uint64_t identity_get(struct identities *identities, const struct world *world,
                      const struct workload *workload, const struct ip *address, uint64_t round);
// Tells a link's workload from a later one on the same ifindex.
uint32_t owner_digest(const struct workload *workload);
