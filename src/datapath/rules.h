// Makes the kernel's maps say what the world means.
#pragma once

#include "compile/compiler.h"
#include "datapath/mirror.h"

struct rules {
    struct kernel *kernel;
    struct compiler compiler;
    struct mirror mirrors[PLAN_MAP_COUNT];
    uint32_t rule_counts[RULE_MAP_COUNT]; // as of the last walk, plus the writes since
    bool is_whole;                        // the last commit went through
};

void rules_open(struct rules *rules, struct kernel *kernel);
void rules_close(struct rules *rules);

// New sets are written first, and all links then change over in one step.
// The caller frees `plan`.
int rules_commit(struct rules *rules, const struct world *world, bool admit_new, struct plan *plan,
                 struct error *error);
// The part of a commit that needs no owners.
int rules_close_cgroups(struct rules *rules, const struct inventory *inventory);
// The part of a commit that must not wait for a policy which is broken or too large.
int rules_commit_quarantine(struct rules *rules, const struct inventory *inventory);
const struct link_record *rules_link(const struct rules *rules, unsigned ifindex);

// Call it a while after a commit, once no packet can still be on its way through an old set.
void rules_collect_garbage(struct rules *rules);
bool rules_have_garbage(const struct rules *rules);
