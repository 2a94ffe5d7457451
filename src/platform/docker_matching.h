// Decides whose each link is. The engine never names a container's interface, so a link is matched
// to one of its network's endpoints.
//
// An address passes to an heir within moments, but only after the link that had it is gone. So an
// endpoint counts only if it was asked for after the link was seen, and the link outlived the
// answer.
#pragma once

#include "platform/docker_owners.h"

// The questions that matching puts to the system.
struct owner_probe {
    void *context;
    bool (*read_far_end)(void *context, unsigned ifindex, struct far_end *far);
    // It gives the namespace an id if it has none, and so brings its links into sight.
    int (*netns_id_of)(void *context, const char *path);
    struct host_resolvers (*read_resolvers)(void);
};

// Forgets the links that are gone, and binds those whose owner is certain by now.
// `host` must be newer than every answer in `docker`.
void owners_update(struct owners *owners, const struct host_state *host,
                   const struct docker_state *docker, const struct owner_probe *probe);
