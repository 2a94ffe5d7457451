// Follows the engine and the host's links, and turns them into an inventory.
#pragma once

#include "base/loop.h"
#include "model/inventory.h"

// The name of Bastion's own TC filters starts with this.
#define BASTION_FILTER_PREFIX "bastion"

struct platform;

struct platform_listener {
    void *context;
    // The next inventory may differ. It only marks work: it must not call back into the platform.
    void (*changed)(void *context);
    // A qdisc, filter or XDP program was removed from this link. 0 stands for any link, after lost
    // events.
    void (*filters_removed)(void *context, unsigned ifindex);
};

struct platform_paths {
    const char *docker_socket;
    const char *state_dir;    // keeps what must be known before the engine answers
    const char *cgroup_mount; // NULL to find the v2 hierarchy
};

// Lists the host's links at once. The engine may be away; it is followed once it is there.
int platform_new(struct platform **platform, struct loop *loop, struct platform_paths paths,
                 struct platform_listener listener, struct error *error);
void platform_free(struct platform *platform);
// For `--cleanup`: removes what the platform made and nothing uses. Only `platform_free` may
// follow.
void platform_remove_traces(struct platform *platform);
// Whether a daemon has followed the engine here, with no `--cleanup` since.
bool platform_has_traces(const char *state_dir);

// The caller owns the snapshot.
struct inventory *platform_inventory(struct platform *platform);

// Asks for a look at the engine and the links that starts after this call. `platform_caught_up`
// turns true, with a call of `changed`, once that look is over, whether it worked or not.
uint64_t platform_catch_up(struct platform *platform);
bool platform_caught_up(const struct platform *platform, uint64_t ticket);

// Opens the network namespace of a link's far end or port. Returns a descriptor or a negative
// errno.
int platform_open_netns(struct platform *platform, const struct link *link, int netns_id);
