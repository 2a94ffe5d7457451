// Rule sets: for one direction of a workload, the ports that each peer may use. Workloads that the
// same policies select share a set, and a set is built once and then only learns new identities.
#pragma once

#include "compile/blocks.h"
#include "compile/identity.h"
#include "compile/rights.h"

struct rule_set {
    uint32_t id;
    uint64_t round;          // in which it was last wanted
    uint64_t known_sequence; // it has considered the identities up to this one
    struct table peers;      // from identity to port table
    prefix_list prefixes;
};

struct rule_sets {
    struct table by_source;
    struct identities identities;
    struct port_tables tables;
    struct rule_writer writer;
    uint32_t next_id;
    uint64_t round;
};

// These return the set for this round, writing it if it is new, or NULL where none is needed.
// All of the round's identities must be there first.
const struct rule_set *policy_set(struct rule_sets *sets, const struct world *world,
                                  const struct workload *subject, const struct rights *rights,
                                  enum direction direction);
const struct rule_set *host_set(struct rule_sets *sets, const struct workload *workload,
                                const struct rights *rights);
const struct rule_set *permit_set(struct rule_sets *sets, const struct rights *rights);

// Forgets the sets and identities that this round did not want.
void rule_sets_sweep(struct rule_sets *sets);
// Forgets the sets from that id on, and the identities after that one, as they may be half written.
void rule_sets_undo(struct rule_sets *sets, uint32_t first_set, uint64_t last_sequence);

// What the kernel would consult for a peer.
struct ruled_lists rule_set_find(const struct rule_set *set, uint64_t identity,
                                 const struct ip *address);
