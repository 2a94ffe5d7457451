// Containers in the host's network namespace, which are known by their cgroups.
#pragma once

#include "platform/docker_cgroups.h"
#include "platform/host.h"

// From the moment that its cgroup exists until that is gone. `placement` may be NULL.
bool docker_is_alive_on_host(const struct docker_container *container,
                             const struct placement *placement);
// Gives the workload its link, or the reason why it has none.
void docker_add_host_link(struct inventory *inventory, struct workload *workload,
                          const struct docker_container *container,
                          const struct docker_cgroups *cgroups, const struct host_state *host);
void docker_add_if_coming_capturer(struct inventory *inventory,
                                   const struct docker_container *container,
                                   const struct docker_state *docker);
