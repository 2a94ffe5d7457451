// Compiles the world into map entries. It keeps its sets between rounds, so that a round costs
// little more than what has changed.
#pragma once

#include "base/error.h"
#include "compile/plan.h"

struct compiler {
    struct rule_sets sets;
    uint64_t last_version;
    uint32_t last_slot;
    uint32_t first_set; // lower ones are an earlier daemon's
    // The kernel's `slots`, or NULL. A link keeps its slot even when its record has a new format.
    const struct table *slots;
};

// The ids must be above any that the kernel's maps hold.
void compiler_init(struct compiler *compiler, struct rule_writer writer, uint32_t first_set,
                   uint32_t first_table);
void compiler_free(struct compiler *compiler);

// Writes the rules that are new, and plans the rest. `records` holds the kernel's link records by
// ifindex; without `admit_new`, a link that has none stays closed. The plan takes effect in the
// generation after `generation`. After a failure, all that was needed before is still needed.
int compiler_run(struct compiler *compiler, const struct world *world, const struct table *records,
                 uint32_t generation, bool admit_new, struct plan *plan, struct error *error);

// Which entries of the rule maps the last round needs.
struct needed_rules {
    struct table sets, tables;
};
struct needed_rules needed_rules_of(const struct compiler *compiler);
bool needed_rules_have(const struct needed_rules *needed, enum rule_map map, const void *key);
void needed_rules_free(struct needed_rules *needed);
