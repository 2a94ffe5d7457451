// The parts of a workload that follow from its container.
#pragma once

#include "model/inventory.h"
#include "platform/docker_owners.h"

// One of a workload's links, with all that is known of it.
struct plug {
    const struct binding *binding;
    const struct docker_network *network;
    const struct docker_attachment *attachment; // NULL while the container has not told of it
    struct link *link;
};

typedef VEC(struct plug) plug_list;

// NULL if Bastion sees all that passes. It is for a running container with a namespace of its own.
char *docker_why_unprotected(const struct docker_container *container,
                             const struct docker_state *docker, const struct host_state *host,
                             const struct owners *owners);

// Sets `published_ports` and `ports_pending`.
void docker_publish_ports(struct workload *workload, const struct docker_container *container,
                          const plug_list *plugs);

// Sets `resolvers` and `embedded_dns`. `container` is NULL for a link without one.
void docker_choose_resolvers(struct workload *workload, const struct docker_container *container,
                             const plug_list *plugs, const struct docker_state *docker);
// Sets the link's `dns_names`.
void docker_name_link(const struct plug *plug, const struct docker_container *container);
void docker_add_dns_name(const struct plug *plug, const char *name);
