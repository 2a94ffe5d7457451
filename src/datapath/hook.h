// One TC hook of one link, in the calling thread's network namespace: by tcx where the kernel has
// it, else as a filter under clsact. Either way the program stays when the daemon ends.
#pragma once

#include "base/error.h"

struct hook {
    unsigned ifindex;
    bool is_egress;
};

struct hook_state {
    unsigned program_id; // of Bastion's program; 0 if there is none
    bool has_company;    // someone else's tcx program is there too
};

// `expected_id`, or 0, only saves time.
int hook_query(struct hook hook, unsigned expected_id, struct hook_state *state);
// Puts the program first, or in the place of Bastion's earlier one without a gap.
int hook_attach(struct hook hook, int program);
// Removes only Bastion's program, and the qdisc if nothing else uses it.
int hook_detach(struct hook hook);

bool hook_uses_tcx(void);
// Whether any version of Bastion loaded it.
bool program_is_ours(unsigned id);
