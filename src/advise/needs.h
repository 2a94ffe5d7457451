// Turns what one workload has used in one direction into few peers, each with its ports.
#pragma once

#include "advise/cast.h"

// One port, to or from an actor or else a block.
struct need {
    const struct actor *actor;
    struct cidr block; // one address, until it is widened
    uint32_t port;     // as in a port_span
    bool is_many;      // the address is only typical of many
    bool is_dns;       // inferred, and not seen
};

typedef VEC(struct need) need_list;

struct allowance {
    const struct actor *actor;
    struct cidr block;
    port_set ports;
    bool is_dns;
};

typedef VEC(struct allowance) allowance_list;

// Sorted so that those with the same ports are together. It reorders and alters the needs.
allowance_list allowances_for(need_list *needs, const struct inventory *inventory,
                              const cidr_list *subnets);
void allowance_list_free(allowance_list *allowances);
int port_set_order(const port_set *a, const port_set *b);
// Whether it is the range that stands for ports that were picked at random.
bool span_is_dynamic(struct port_span span);
