#include "platform/docker_on_host.h"

#include <stdio.h>

#include "model/container.h"
#include "platform/docker_workload.h"
#include "platform/made_up.h"

static bool can_capture(const struct docker_container *container)
{
    return container->has_net_raw || !container->has_host_config;
}

bool docker_is_alive_on_host(const struct docker_container *container,
                             const struct placement *placement)
{
    return (placement && placement->id) || (container->running && !placement_has_ended(placement));
}

void docker_add_host_link(struct inventory *inventory, struct workload *workload,
                          const struct docker_container *container,
                          const struct docker_cgroups *cgroups, const struct host_state *host)
{
    const struct placement *placement = docker_cgroups_find(cgroups, container->id);
    if (placement && placement->is_bastion)
        return;
    workload->can_capture = can_capture(container);
    if (!placement || !placement->id) {
        workload->unprotected =
            xasprintf("it runs in the host's network namespace, and %s%s",
                      cgroups->mount ? "has no cgroup under " : "no cgroup v2 hierarchy is mounted",
                      cgroups->mount ? cgroups->mount : "");
        return;
    }
    struct link *link = NEW(struct link);
    *link = (struct link){
        .kind = HOST_LINK,
        .ifindex = made_up_for_cgroup(placement->id),
        .cgroup = {xasprintf("%s%s", cgroups->mount, placement->path), placement->id},
        .netns_id = NO_NETNS,
        .workload = workload,
    };
    snprintf(link->name, sizeof(link->name), "host:%.10s", container->id);
    VEC_EACH(address, host->unicast_addresses)
        VEC_PUSH(link->addresses, *address);
    VEC_PUSH(workload->links, link);
    VEC_PUSH(inventory->links, link);
}

void docker_add_if_coming_capturer(struct inventory *inventory,
                                   const struct docker_container *container,
                                   const struct docker_state *docker)
{
    if (!container->coming || !can_capture(container))
        return;
    // Until its image is known, none of its labels counts, so that none can earn it a Grant.
    const label_set *image_labels = docker_image_labels(docker, container);
    struct workload *workload = NEW(struct workload);
    string_list problems = {0};
    workload->id = xstrdup(container->id);
    workload->can_capture = true;
    container_identify(workload, container->name, &container->labels,
                       image_labels ? image_labels : &container->labels, &problems);
    string_list_free(&problems);
    VEC_PUSH(inventory->coming_capturers, workload);
}
