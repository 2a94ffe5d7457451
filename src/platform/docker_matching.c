#include "platform/docker_matching.h"

#include "base/text.h"
#include "platform/made_up.h"

struct open_link {
    const struct host_link *veth; // it is this or the next
    const struct far_link *inner;
    struct far_end far; // an inner link's is borrowed
    uint64_t seen_ns;
    bool is_matched;
};

struct open_endpoint {
    const struct docker_endpoint *endpoint;
    uint64_t asked_ns;
    int netns_id; // of its owner, if that is known
    bool ready;   // enough is known of its owner
};

// What is left to match on one network.
struct matching {
    struct owners *owners;
    const struct docker_network *network;
    const struct owner_probe *probe;
    VEC(struct open_link) links;
    VEC(struct open_endpoint) endpoints;
};

// Links that reach each other without leaving the host get the same.
static unsigned bridge_for(const struct far_link *link, const struct docker_network *network,
                           const struct docker_endpoint *endpoint)
{
    if (network->kind == NETWORK_OVERLAY)
        return made_up_for_bridge(network->id, 0);
    if (link->shuns_siblings)
        return made_up_for_bridge(endpoint->id, 0);
    return made_up_for_bridge(network->driver, link->parent_ifindex);
}

static void describe_inner(struct binding *binding, const struct matching *matching,
                           const struct far_link *link)
{
    binding->is_inner = true;
    binding->place = (struct far_place){link->end.netns_id, link->ifindex};
    if (link->kind == HOST_LINK_VETH)
        binding->port = (struct far_place){link->parent_netns_id, link->parent_ifindex};
    binding->bridge_ifindex = bridge_for(link, matching->network, &binding->endpoint);
    for (unsigned try = 0; !try || owners_at(matching->owners, binding->ifindex); try++)
        binding->ifindex = made_up_for_link(binding->endpoint.id, try);
    // It has its parent's, and the engine names none.
    if (link->kind == HOST_LINK_IPVLAN)
        binding->endpoint.mac = link->end.mac;
    binding_note_link_local(binding, &link->end);
}

static void bind_link(struct matching *matching, const struct open_link *link,
                      const struct docker_endpoint *endpoint)
{
    struct binding *binding = NEW(struct binding);
    *binding = (struct binding){
        .link_seen_ns = link->seen_ns,
        .network_id = xstrdup(matching->network->id),
        .endpoint = {.id = xstrdup(endpoint->id),
                     .name = xstrdup(endpoint->name),
                     .owner = xstrdup(endpoint->owner),
                     .mac = endpoint->mac},
        .resolvers = matching->probe->read_resolvers(),
        .embedded_dns = docker_is_container_id(endpoint->owner) &&
                        docker_is_user_defined(matching->network->name),
    };
    VEC_EACH(address, endpoint->addresses)
        VEC_PUSH(binding->endpoint.addresses, *address);
    if (link->inner) {
        describe_inner(binding, matching, link->inner);
    } else {
        binding->ifindex = link->veth->ifindex;
        binding->bridge_ifindex = link->veth->master;
    }
    owners_add(matching->owners, binding);
}

// A name is a label, so an earlier one must not be used. The endpoint has the present one, but
// for Swarm's way out of an overlay network, which goes by the container's other links.
static bool has_current_name(const struct owners *owners, const struct docker_container *container,
                             const struct docker_endpoint *endpoint)
{
    return text_equal(container->name, endpoint->name) ||
           docker_has_endpoint(container, endpoint->id) ||
           (docker_is_gateway_endpoint(endpoint) &&
            (container->running || owners_have(owners, container->id)));
}

static struct open_endpoint examine(const struct matching *matching,
                                    const struct docker_endpoint *endpoint,
                                    const struct docker_state *docker)
{
    const struct owner_probe *probe = matching->probe;
    struct open_endpoint open = {.endpoint = endpoint,
                                 .asked_ns = endpoint->asked_ns ? endpoint->asked_ns
                                                                : matching->network->asked_ns,
                                 .netns_id = NO_NETNS};
    const struct docker_container *container = docker_find_container(docker, endpoint->owner);
    if (!container) {
        open.ready = !docker_is_container_id(endpoint->owner);
        return open;
    }
    open.ready = has_current_name(matching->owners, container, endpoint);
    // The key of an earlier run says nothing about this endpoint.
    if (container->inspected && docker_has_endpoint(container, endpoint->id))
        open.netns_id = probe->netns_id_of(probe->context, container->sandbox_key);
    return open;
}

static bool has_mac(const struct open_link *link, const struct open_endpoint *open)
{
    return mac_equal(&link->far.mac, &open->endpoint->mac);
}

static bool has_address(const struct open_link *link, const struct open_endpoint *open)
{
    return ip_list_has(&link->far.addresses, &open->endpoint->addresses.items[0]);
}

// A bridge tells which network a veth is on. Nothing but its looks does for an inner link.
static bool is_in_namespace(const struct open_link *link, const struct open_endpoint *open)
{
    return link->far.netns_id == open->netns_id &&
           (link->veth || has_mac(link, open) || has_address(link, open));
}

static bool looks_alike(const struct open_link *link, const struct open_endpoint *open)
{
    bool shares_mac = link->inner && link->inner->kind == HOST_LINK_IPVLAN;
    return open->netns_id == NO_NETNS && (shares_mac || has_mac(link, open)) &&
           has_address(link, open);
}

typedef bool match_test(const struct open_link *link, const struct open_endpoint *open);

static bool fits(const struct open_link *link, const struct open_endpoint *open,
                 match_test *matches)
{
    return link->seen_ns < open->asked_ns && matches(link, open);
}

static unsigned count_endpoints(const struct matching *matching, const struct open_link *link,
                                match_test *matches)
{
    unsigned count = 0;
    VEC_EACH(open, matching->endpoints)
        count += fits(link, open, matches);
    return count;
}

// Binds each link and endpoint that match each other and nothing else.
static void match_by(struct matching *matching, match_test *matches)
{
    VEC_EACH(open, matching->endpoints) {
        struct open_link *found = NULL;
        unsigned count = 0;
        VEC_EACH(link, matching->links) {
            if (!link->is_matched && fits(link, open, matches)) {
                found = link;
                count++;
            }
        }
        if (count != 1 || count_endpoints(matching, found, matches) != 1)
            continue;
        if (open->ready && !owners_have_endpoint(matching->owners, open->endpoint->id))
            bind_link(matching, found, open->endpoint);
        found->is_matched = true;
    }
}

static void collect_veths(struct matching *matching, const struct host_state *host)
{
    const struct owner_probe *probe = matching->probe;
    const struct host_link *bridge = bridge_of(host, matching->network);
    VEC_EACH(link, host->links) {
        struct open_link open = {.veth = link, .seen_ns = link->seen_ns};
        if (is_veth_on(link, bridge) && !owners_find(matching->owners, link) &&
            probe->read_far_end(probe->context, link->ifindex, &open.far))
            VEC_PUSH(matching->links, open);
    }
}

static void collect_inner_links(struct matching *matching, const struct host_state *host)
{
    VEC_EACH(link, host->far_links)
        if (may_be_on(link, matching->network) && !owners_find_inner(matching->owners, link))
            VEC_PUSH(matching->links,
                     (struct open_link){.inner = link, .far = link->end, .seen_ns = link->seen_ns});
}

static void match_network(struct matching *matching, const struct host_state *host,
                          const struct docker_state *docker)
{
    bool is_inner = docker_is_inner(matching->network);
    if (is_inner)
        collect_inner_links(matching, host);
    else
        collect_veths(matching, host);
    // An inner link may be out of sight until its endpoint is examined.
    if (!is_inner && !matching->links.count)
        return;
    VEC_EACH(endpoint, matching->network->endpoints)
        if (!owners_have_endpoint(matching->owners, endpoint->id))
            VEC_PUSH(matching->endpoints, examine(matching, endpoint, docker));
    // The namespace is proof. While a container starts, the engine does not tell it, but nor has
    // the container had the chance to change its interface.
    match_by(matching, is_in_namespace);
    match_by(matching, looks_alike);
}

static void match_networks(struct owners *owners, const struct host_state *host,
                           const struct docker_state *docker, const struct owner_probe *probe,
                           bool inner)
{
    TABLE_EACH(entry, &docker->networks) {
        struct matching matching = {.owners = owners, .network = entry->value, .probe = probe};
        if (docker_is_inner(matching.network) == inner)
            match_network(&matching, host, docker);
        VEC_EACH(link, matching.links)
            if (link->veth)
                VEC_FREE(link->far.addresses);
        VEC_FREE(matching.links);
        VEC_FREE(matching.endpoints);
    }
}

void owners_update(struct owners *owners, const struct host_state *host,
                   const struct docker_state *docker, const struct owner_probe *probe)
{
    owners_follow_links(owners, host);
    // Before that, the namespaces of the containers that already run are not all known.
    if (!docker->listed || host->failure.text[0])
        return;
    // These come first, since a Swarm task's veth goes by them.
    if (!host->far_failure.text[0])
        match_networks(owners, host, docker, probe, true);
    match_networks(owners, host, docker, probe, false);
}
