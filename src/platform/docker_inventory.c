#include "platform/docker_inventory.h"

#include <stdio.h>

#include "base/text.h"
#include "model/container.h"
#include "platform/clock.h"
#include "platform/docker_bridges.h"
#include "platform/docker_on_host.h"
#include "platform/docker_workload.h"

// A workload in the making.
struct draft {
    struct workload *workload;
    const struct docker_container *container; // NULL for a link without one
    plug_list plugs;
};

struct assembly {
    const struct host_state *host;
    const struct docker_state *docker;
    const struct owners *owners;
    const struct docker_cgroups *cgroups;
    const struct engine_memory *memory;
    struct inventory *inventory;
    struct table drafts; // by workload id
};

#define ADD_PROBLEM(assembly, ...) VEC_PUSH((assembly)->inventory->problems, xasprintf(__VA_ARGS__))

static void add_host(struct assembly *assembly)
{
    struct inventory *inventory = assembly->inventory;
    docker_sort_host_links(inventory, assembly->host, assembly->docker, assembly->memory);
    VEC_EACH(range, assembly->host->addresses)
        VEC_PUSH(inventory->host_addresses, *range);
    VEC_EACH(address, assembly->host->broadcast_addresses)
        VEC_PUSH(inventory->broadcast_addresses, *address);
    if (assembly->host->failure.text[0])
        ADD_PROBLEM(assembly, "%s", assembly->host->failure.text);
}

static void add_cgroups(struct assembly *assembly)
{
    struct inventory *inventory = assembly->inventory;
    VEC_EACH(parent, assembly->cgroups->parents) {
        struct cgroup_parent copy = *parent;
        copy.cgroup.path = xstrdup(parent->cgroup.path);
        VEC_PUSH(inventory->cgroup_parents, copy);
    }
    VEC_EACH(id, assembly->cgroups->host_cgroups)
        VEC_PUSH(inventory->host_cgroups, *id);
    inventory->newest_cgroup = assembly->cgroups->newest;
    if (assembly->cgroups->failure.text[0])
        ADD_PROBLEM(assembly, "%s", assembly->cgroups->failure.text);
}

static struct draft *find_draft(const struct assembly *assembly, const char *id)
{
    return table_get(&assembly->drafts, id, strlen(id));
}

static struct draft *add_draft(struct assembly *assembly, const char *id)
{
    struct draft *draft = NEW(struct draft);
    draft->workload = NEW(struct workload);
    draft->workload->id = xstrdup(id);
    VEC_PUSH(assembly->inventory->workloads, draft->workload);
    table_put(&assembly->drafts, id, strlen(id), draft);
    return draft;
}

// NULL while it is unknown which of its labels count.
static struct draft *draft_of_container(struct assembly *assembly,
                                        const struct docker_container *container)
{
    struct draft *draft = find_draft(assembly, container->id);
    const label_set *image_labels = docker_image_labels(assembly->docker, container);
    if (draft || !image_labels || !container->name[0])
        return draft;
    draft = add_draft(assembly, container->id);
    draft->container = container;
    draft->workload->host_gateway = container->host_gateway;
    container_identify(draft->workload, container->name, &container->labels, image_labels,
                       &assembly->inventory->problems);
    return draft;
}

static struct draft *draft_of_endpoint(struct assembly *assembly,
                                       const struct docker_endpoint *endpoint)
{
    if (docker_is_container_id(endpoint->owner)) {
        const struct docker_container *container =
            docker_find_container(assembly->docker, endpoint->owner);
        return container ? draft_of_container(assembly, container) : NULL;
    }
    struct draft *draft = find_draft(assembly, endpoint->owner);
    if (draft)
        return draft;
    draft = add_draft(assembly, endpoint->owner);
    // The routing mesh passes on others' connections, which are judged where they arrive.
    draft->workload->unmanaged =
        docker_is_gateway_endpoint(endpoint) && text_ends_with(endpoint->owner, "-sbox");
    draft->workload->namespace = xstrdup(draft->workload->unmanaged ? "swarm-system" : "default");
    // BuildKit gives one random word to both. No container's name has a colon.
    const char *kind = text_equal(endpoint->owner, endpoint->name) ? "build" : "sandbox";
    draft->workload->name = xasprintf("%s:%s", kind, endpoint->owner);
    return draft;
}

static struct ip eui64_link_local(const struct mac *mac)
{
    const uint8_t *b = mac->bytes;
    return (struct ip){
        {0xfe, 0x80, 0, 0, 0, 0, 0, 0, b[0] ^ 0x02, b[1], b[2], 0xff, 0xfe, b[3], b[4], b[5]}};
}

static void add_address(struct link *link, struct ip address)
{
    if (!ip_list_has(&link->addresses, &address))
        VEC_PUSH(link->addresses, address);
}

static void give_owner(struct assembly *assembly, struct link *link, const struct binding *binding)
{
    const struct docker_network *network =
        docker_find_network(assembly->docker, binding->network_id);
    struct draft *draft = network ? draft_of_endpoint(assembly, &binding->endpoint) : NULL;
    if (!draft)
        return;
    struct plug plug = {.binding = binding, .network = network, .link = link};
    link->workload = draft->workload;
    if (draft->container) {
        plug.attachment = docker_find_attachment(draft->container, network);
        if (!assembly->docker->is_podman)
            docker_name_link(&plug, draft->container);
    }
    link->mac = binding->endpoint.mac;
    VEC_EACH(address, binding->endpoint.addresses)
        add_address(link, *address);
    if (ip_is_link_local_v6(&binding->link_local))
        add_address(link, binding->link_local);
    else if (network->kind != NETWORK_IPVLAN)
        add_address(link, eui64_link_local(&link->mac));
    if (plug.attachment)
        VEC_EACH(address, plug.attachment->link_local_addresses)
            add_address(link, *address);
    VEC_PUSH(draft->workload->links, link);
    VEC_PUSH(draft->plugs, plug);
}

static void add_link(struct assembly *assembly, const struct host_link *veth,
                     const struct bridge *bridge, uint64_t now_ns)
{
    struct link *link = NEW(struct link);
    link->ifindex = veth->ifindex;
    link->bridge_ifindex = bridge->ifindex;
    link->far_ifindex = veth->peer_ifindex;
    link->mtu = veth->mtu;
    link->netns_id = veth->netns_id;
    link->foreign_tc = veth->foreign_tc;
    memcpy(link->name, veth->name, sizeof(link->name));
    VEC_PUSH(assembly->inventory->links, link);

    const struct binding *binding = owners_find(assembly->owners, veth);
    if (binding)
        give_owner(assembly, link, binding);
    if (!link->workload && assembly->docker->listed &&
        now_ns >= veth->seen_ns + OWNER_PATIENCE_MS * NS_PER_MS)
        ADD_PROBLEM(assembly, "the link %s on Docker's bridge %s has no known owner", link->name,
                    bridge->name);
}

static void add_ports_of_bridges(struct assembly *assembly, uint64_t now_ns)
{
    VEC_EACH(port, assembly->host->links) {
        VEC_EACH(bridge, assembly->inventory->bridges) {
            if (port->master != bridge->ifindex)
                continue;
            if (port->kind == HOST_LINK_VETH)
                add_link(assembly, port, bridge, now_ns);
            else
                bridge->has_outsiders = true;
        }
    }
}

static void add_inner_link(struct assembly *assembly, const struct binding *binding)
{
    const struct docker_network *network =
        docker_find_network(assembly->docker, binding->network_id);
    // A load balancer speaks for clients that this host cannot know, so it stays an outsider.
    if (!network || !docker_is_container_id(binding->endpoint.owner))
        return;
    struct link *link = NEW(struct link);
    *link = (struct link){
        .kind = INNER_LINK,
        .ifindex = binding->ifindex,
        .bridge_ifindex = binding->bridge_ifindex,
        .far_ifindex = binding->place.ifindex,
        .netns_id = binding->place.netns_id,
        .port = binding->port,
    };
    snprintf(link->name, sizeof(link->name), "%.7s:%.7s", network->driver, binding->endpoint.id);
    const struct placement *placement =
        docker_cgroups_find(assembly->cgroups, binding->endpoint.owner);
    link->cgroup.id = placement ? placement->id : 0;
    VEC_PUSH(assembly->inventory->links, link);
    give_owner(assembly, link, binding);
}

static void add_inner_links(struct assembly *assembly)
{
    TABLE_EACH(entry, &assembly->owners->by_ifindex) {
        const struct binding *binding = entry->value;
        if (binding->is_inner)
            add_inner_link(assembly, binding);
    }
    if (assembly->docker->listed)
        assembly->inventory->inner_subnets = docker_inner_subnets(assembly->docker);
    else
        VEC_EACH(subnet, assembly->memory->inner_subnets)
            VEC_PUSH(assembly->inventory->inner_subnets, *subnet);
    if (assembly->host->far_failure.text[0])
        ADD_PROBLEM(assembly, "%s", assembly->host->far_failure.text);
}

static void report_missing_image(struct assembly *assembly,
                                 const struct docker_container *container)
{
    const struct docker_image *image = docker_find_image(assembly->docker, container->image_id);
    if (image && image->gone)
        ADD_PROBLEM(assembly,
                    "the container %s gets no rights: its image is gone, so its own labels cannot "
                    "be told from the image's; re-create it",
                    container->name);
}

// In the host's namespace each container is a workload of its own.
static void add_on_host(struct assembly *assembly, const struct docker_container *container)
{
    const struct placement *placement = docker_cgroups_find(assembly->cgroups, container->id);
    if (!docker_is_alive_on_host(container, placement)) {
        docker_add_if_coming_capturer(assembly->inventory, container, assembly->docker);
        return;
    }
    struct draft *draft = draft_of_container(assembly, container);
    if (draft)
        docker_add_host_link(assembly->inventory, draft->workload, container, assembly->cgroups,
                             assembly->host);
    else
        report_missing_image(assembly, container);
}

static void add_container(struct assembly *assembly, const struct docker_container *container)
{
    const struct docker_container *owner = docker_namespace_owner(assembly->docker, container);
    const struct placement *placement = docker_cgroups_find(assembly->cgroups, container->id);
    if (owner ? text_equal(owner->network_mode, "host") : placement && placement->on_host) {
        add_on_host(assembly, container);
        return;
    }
    if (!container->running || !owner || !owner->running || placement_has_ended(placement))
        return;
    struct draft *draft = draft_of_container(assembly, owner);
    if (draft && owner != container)
        container_add_sharer(draft->workload, container->name, &container->labels);
    else if (draft)
        draft->workload->unprotected =
            docker_why_unprotected(container, assembly->docker, assembly->host, assembly->owners);
    else if (owner == container)
        report_missing_image(assembly, container);
}

// `--link CONTAINER:ALIAS` gives the other container one more name.
static void add_link_alias(const struct assembly *assembly, const struct plug *plug,
                           const char *spec)
{
    const char *colon = strchr(spec, ':');
    if (!colon)
        return;
    AUTO_FREE char *name = xstrndup(spec, colon - spec);
    const struct docker_container *other = docker_find_container_named(assembly->docker, name);
    const struct draft *draft = other ? find_draft(assembly, other->id) : NULL;
    if (draft)
        VEC_EACH(theirs, draft->plugs)
            if (theirs->network == plug->network)
                docker_add_dns_name(theirs, colon + 1);
}

static void complete(const struct assembly *assembly, const struct draft *draft)
{
    docker_choose_resolvers(draft->workload, draft->container, &draft->plugs, assembly->docker);
    if (draft->container)
        docker_publish_ports(draft->workload, draft->container, &draft->plugs);
    VEC_EACH(plug, draft->plugs)
        if (plug->attachment)
            VEC_EACH(spec, plug->attachment->links)
                add_link_alias(assembly, plug, *spec);
}

static void draft_free(void *pointer)
{
    struct draft *draft = pointer;
    VEC_FREE(draft->plugs);
    free(draft);
}

static int by_ifindex(const void *a, const void *b)
{
    unsigned left = (*(struct link *const *)a)->ifindex;
    unsigned right = (*(struct link *const *)b)->ifindex;
    return (left > right) - (left < right);
}

struct inventory *docker_inventory(const struct inventory_sources *sources, uint64_t now_ns)
{
    struct inventory *inventory = NEW(struct inventory);
    struct assembly assembly = {sources->host,    sources->docker, sources->owners,
                                sources->cgroups, sources->memory, inventory};
    inventory->listed = sources->docker->listed;
    add_host(&assembly);
    add_cgroups(&assembly);
    add_ports_of_bridges(&assembly, now_ns);
    add_inner_links(&assembly);
    if (inventory->listed)
        TABLE_EACH(entry, &sources->docker->containers)
            add_container(&assembly, entry->value);
    VEC_SORT(inventory->links, by_ifindex);
    VEC_SORT(inventory->workloads, workload_order);
    VEC_SORT(inventory->coming_capturers, workload_order);
    VEC_EACH(workload, inventory->workloads)
        complete(&assembly, find_draft(&assembly, (*workload)->id));
    string_list_sort(&inventory->problems);
    table_clear(&assembly.drafts, draft_free);
    return inventory;
}
