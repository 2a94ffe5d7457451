// Sets of TCP, UDP and SCTP ports, each kept once and known by a number. A million pairs of
// workloads have few different sets between them, so sums and overlaps are remembered.
#pragma once

#include "base/table.h"
#include "model/ports.h"

typedef uint32_t ports_id;

#define NO_PORTS 0U
#define ALL_PORTS 1U

struct port_pool {
    VEC(port_set) sets; // by id
    struct table ids;
    struct known_result *results;
};

void port_pool_init(struct port_pool *pool);
void port_pool_free(struct port_pool *pool);
// Frees the set, which need not be normalised. Port 0 and other protocols are left out.
ports_id port_pool_take(struct port_pool *pool, port_set *set);
ports_id port_pool_either(struct port_pool *pool, ports_id a, ports_id b);
ports_id port_pool_both(struct port_pool *pool, ports_id a, ports_id b);
ports_id port_pool_without(struct port_pool *pool, ports_id a, ports_id b);
