// The ports that a workload's policies allow, for many other ends at once.
#pragma once

#include "compile/clauses.h"
#include "compile/port_pool.h"
#include "compile/rights.h"

typedef VEC(struct connection_end) end_list;

struct allowances {
    const struct world *world;
    const end_list *ends;
    struct port_pool *pool;
    struct table openings;    // by rule
    struct table named_ports; // an id for each end, by a rule's ports
    struct table rows;        // by the openings that they sum
    struct table effects;     // of a tier, by its openings
    struct table tiered_rows; // by their tier's effects, and the row below them
};

// It borrows all three.
void allowances_init(struct allowances *allowances, const struct world *world, const end_list *ends,
                     struct port_pool *pool);
// An id for each end, or NULL if the workload is open in that direction. It lasts until the free.
const ports_id *allowances_of(struct allowances *allowances, const struct workload *workload,
                              const struct rights *rights, enum direction direction);
void allowances_free(struct allowances *allowances);
