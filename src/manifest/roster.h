// What the readers have found so far.
#pragma once

#include "manifest/manifests.h"
#include "policy/tree.h"

struct roster {
    struct manifests *manifests;
    struct inventory *inventory;
    const char *namespace; // for objects that name none
    struct table claims;   // title to "file:line"
    unsigned networks;     // numbered from 1, as their bridges
};

#define ROSTER_WARN(roster, ...) VEC_PUSH((roster)->manifests->warnings, xasprintf(__VA_ARGS__))

// Fails if something earlier had this title.
int roster_claim(struct roster *roster, const struct origin *origin, unsigned line,
                 const char *title);
// Claims the title for a new workload, which the caller must name unless it fails.
int roster_add(struct roster *roster, const struct origin *origin, unsigned line, const char *title,
               struct workload **workload);
// Network 0 is the host's.
struct link *roster_plug(struct roster *roster, struct workload *workload, unsigned network);
