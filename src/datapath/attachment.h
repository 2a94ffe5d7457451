// What the daemon knows to be attached to one link, bridge or uplink.
#pragma once

#include "datapath/cgroup_hooks.h"
#include "datapath/gate.h"
#include "datapath/netns.h"
#include "datapath/older_sockets.h"
#include "datapath/rules.h"

enum presence {
    UNKNOWN,
    ABSENT,
    OUTDATED, // an earlier daemon's program
    PRESENT,
};

struct attachment {
    unsigned ifindex;
    uint64_t first_round, round;
    struct {
        enum presence presence;
        enum program program;
        bool has_company; // someone else's tcx program
    } sides[2];           // by `is_egress`
    enum presence stubs[CALL_COUNT];
    enum presence xdp;
    bool has_pinned_mtu;
    bool needs_adoption; // it may have connections that no program saw
    uint32_t opened_for; // the owner of the record with which it was last opened
    char *failure;
};

struct attachments {
    struct rules *rules;
    struct netns_opener opener;
    struct gate gate;
    struct cgroup_hooks cgroups;
    struct older_sockets older;
    struct netlink *routing;
    struct table by_ifindex;
    uint64_t round;
    bool has_updated;
    bool has_run_before;   // on this host, though perhaps not since it booted
    unsigned last_ifindex; // when the daemon started
};

static inline struct attachment *attachment_of(const struct attachments *attachments,
                                               unsigned ifindex)
{
    return table_get(&attachments->by_ifindex, &ifindex, sizeof(ifindex));
}

// Keeps the first failure of a round. A link that is gone needs nothing.
static inline void attachment_fail(struct attachment *attachment, int code, const char *what,
                                   const char *name)
{
    if (code && code != -ENODEV && code != -ESTALE && !attachment->failure)
        attachment->failure = xasprintf("can't %s %s: %s", what, name, strerror(-code));
}
