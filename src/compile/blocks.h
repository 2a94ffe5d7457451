// Turns overlapping address blocks with exceptions into prefixes, the longest of which decides.
#pragma once

#include "compile/port_table.h"
#include "compile/ranking.h"

#define NO_PARENT UINT32_MAX

// A rule's block, or one of that block's exceptions.
struct block_clause {
    const struct cidr *cidr;
    const struct peer *peer;
    struct ranked_rule ranked;
};

struct prefix {
    struct cidr cidr;
    uint32_t parent; // the index of the nearest prefix that covers it
    struct port_table *table, *named_table, *group_table;
};

typedef VEC(struct block_clause) block_clauses;
// Sorted, so that a prefix comes just before those that it covers.
typedef VEC(struct prefix) prefix_list;

void clauses_add(block_clauses *clauses, struct ranked_rule ranked, const struct peer *peer);
// `destination` resolves named ports, and may be NULL. Stops early if a write fails.
prefix_list blocks_flatten(block_clauses *clauses, const struct workload *destination,
                           struct port_tables *tables);
void prefixes_free(prefix_list *prefixes, struct port_tables *tables);

// The table for an address, or NULL.
const struct port_table *prefixes_find(const prefix_list *prefixes, const struct ip *address);
// Whether some address in the range has a table that allows something.
bool prefixes_touch(const prefix_list *prefixes, const struct cidr *range);
