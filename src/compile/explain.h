// The verdict on one connection, and the rules or guards behind it.
#pragma once

#include "base/buffer.h"
#include "compile/clauses.h"
#include "compile/rights.h"

// A workload, an address, or both.
struct explain_end {
    const struct workload *workload;
    const struct ip *address;
};

// Returns whether policy and the guards allow it, and appends a sentence for each reason.
bool explain(const struct world *world, struct explain_end from, struct explain_end to,
             uint8_t protocol, uint16_t port, string_list *reasons);
// Of the policies that isolate a workload, the one to which a rule for it would be added: its own
// rather than its namespace's. NULL if there are none.
const struct object *nearest_policy(const struct rights *rights, enum direction direction);
// Adds, in brackets, the verdict's clause if that denies, or else what isolates the workload.
void explain_refusal(const struct rights *rights, enum direction direction,
                     const struct clause *decider, struct buffer *out);
