#include "base/text.h"
#include "platform/docker_workload.h"
#include "platform/podman.h"

static char *why_out_of_reach(const struct docker_network *network, const char *endpoint_id,
                              const struct host_state *host, const struct owners *owners)
{
    if (network->kind == NETWORK_OTHER)
        return xasprintf("its network %s has the driver %s, which Bastion cannot enforce",
                         network->name, network->driver);
    if (network->bridge && !bridge_of(host, network))
        return xasprintf("the bridge %s of its network %s is not in Bastion's network namespace",
                         network->bridge, network->name);
    if (docker_is_inner(network) && !owners_have_endpoint(owners, endpoint_id))
        return xasprintf("its interface on the %s network %s cannot be found", network->driver,
                         network->name);
    return NULL;
}

static const struct docker_network *network_of(const struct docker_attachment *attachment,
                                               const struct docker_state *docker)
{
    // Podman 4 gives a name for the id.
    TABLE_EACH(entry, &docker->networks) {
        const struct docker_network *network = entry->value;
        if (text_equal(network->id, attachment->network_id) ||
            (docker->is_podman && text_equal(network->name, attachment->network_name)))
            return network;
    }
    return NULL;
}

char *docker_why_unprotected(const struct docker_container *container,
                             const struct docker_state *docker, const struct host_state *host,
                             const struct owners *owners)
{
    if (docker->is_podman && !podman_is_plain_mode(container->network_mode))
        return xasprintf("its network mode is %s, which Bastion cannot enforce",
                         container->network_mode);
    VEC_EACH(attachment, container->attachments) {
        const struct docker_network *network = network_of(attachment, docker);
        char *why =
            network ? why_out_of_reach(network, attachment->endpoint_id, host, owners) : NULL;
        if (why)
            return why;
    }
    return NULL;
}
