// Finds the peers of policies' rules that match one end of a connection, without trying them all.
#pragma once

#include "model/world.h"

// A workload, an address, or both.
struct connection_end {
    const struct workload *workload;
    const struct ip *address;
    bool is_many; // the address is one of many, so a peer that names it alone does not match
};

// One peer of a rule.
struct clause {
    const struct object *object;
    const struct rule *rule;
    const struct peer *peer; // NULL for a rule that is open to every peer
};

typedef VEC(struct clause) clause_list;

static inline const char *direction_name(enum direction direction)
{
    return direction == INGRESS ? "ingress" : "egress";
}

// A zeroed one does not.
static inline bool clause_denies(const struct clause *clause)
{
    return clause->object && clause->rule->action == ACTION_DENY;
}

struct clause_index;

struct clause_index *clause_index_new(const struct object *const *policies, uint32_t count,
                                      enum direction direction);
void clause_index_free(struct clause_index *index);
// Appends them in no particular order.
void clause_index_find(const struct clause_index *index, const struct world *world,
                       const struct connection_end *end, clause_list *found);
