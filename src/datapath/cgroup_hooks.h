// Keeps the socket programs on the containers' parent cgroups, by pinned links.
#pragma once

#include "datapath/kernel.h"

struct cgroup_hooks {
    const struct kernel *kernel;
    struct table parents; // by id
};

// With `take_over`, an earlier daemon's programs are replaced, and removed where no parent is.
void cgroup_hooks_update(struct cgroup_hooks *hooks, const struct inventory *inventory,
                         bool take_over);
void cgroup_hooks_free(struct cgroup_hooks *hooks);

// Whether all are as the last update left them.
bool cgroup_hooks_are_intact(const struct cgroup_hooks *hooks);
bool cgroup_hooks_have_failures(const struct cgroup_hooks *hooks);

struct cgroup_cover {
    int failure; // 0 if it is hooked
    bool is_new; // only since the last update, so it may have sockets without a tag
};
struct cgroup_cover cgroup_hooks_cover(const struct cgroup_hooks *hooks,
                                       const struct inventory *inventory,
                                       const struct cgroup *cgroup);
