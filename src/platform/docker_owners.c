#include "platform/docker_owners.h"

#include "base/text.h"

const struct host_link *bridge_of(const struct host_state *host,
                                  const struct docker_network *network)
{
    return network->bridge ? host_find_bridge(host, network->bridge) : NULL;
}

bool is_veth_on(const struct host_link *link, const struct host_link *bridge)
{
    return bridge && link->kind == HOST_LINK_VETH && link->master == bridge->ifindex;
}

bool may_be_on(const struct far_link *link, const struct docker_network *network)
{
    return (network->kind == NETWORK_MACVLAN && link->kind == HOST_LINK_MACVLAN) ||
           (network->kind == NETWORK_IPVLAN && link->kind == HOST_LINK_IPVLAN) ||
           (network->kind == NETWORK_OVERLAY && link->kind == HOST_LINK_VETH);
}

static bool is_for(const struct binding *binding, const struct host_link *link)
{
    return binding && link && binding->link_seen_ns == link->seen_ns &&
           binding->bridge_ifindex == link->master;
}

const struct binding *owners_at(const struct owners *owners, unsigned ifindex)
{
    return table_get(&owners->by_ifindex, &ifindex, sizeof(ifindex));
}

const struct binding *owners_find(const struct owners *owners, const struct host_link *link)
{
    const struct binding *binding = owners_at(owners, link->ifindex);
    return is_for(binding, link) ? binding : NULL;
}

const struct binding *owners_find_inner(const struct owners *owners, const struct far_link *link)
{
    struct far_place place = {link->end.netns_id, link->ifindex};
    const struct binding *binding = table_get(&owners->by_place, &place, sizeof(place));
    return binding && binding->link_seen_ns == link->seen_ns ? binding : NULL;
}

bool owners_have_endpoint(const struct owners *owners, const char *endpoint_id)
{
    return table_get(&owners->by_endpoint, endpoint_id, strlen(endpoint_id));
}

bool owners_have(const struct owners *owners, const char *owner)
{
    TABLE_EACH(entry, &owners->by_ifindex)
        if (text_equal(((const struct binding *)entry->value)->endpoint.owner, owner))
            return true;
    return false;
}

static void share_embedded_dns(struct owners *owners, struct binding *added)
{
    TABLE_EACH(entry, &owners->by_ifindex) {
        struct binding *other = entry->value;
        if (text_equal(other->endpoint.owner, added->endpoint.owner))
            other->embedded_dns = added->embedded_dns = other->embedded_dns || added->embedded_dns;
    }
}

void owners_add(struct owners *owners, struct binding *binding)
{
    share_embedded_dns(owners, binding);
    table_put(&owners->by_ifindex, &binding->ifindex, sizeof(binding->ifindex), binding);
    table_put(&owners->by_endpoint, binding->endpoint.id, strlen(binding->endpoint.id), binding);
    if (binding->is_inner)
        table_put(&owners->by_place, &binding->place, sizeof(binding->place), binding);
}

static void binding_free(void *pointer)
{
    struct binding *binding = pointer;
    free(binding->network_id);
    docker_endpoint_free(&binding->endpoint);
    host_resolvers_free(&binding->resolvers);
    free(binding);
}

void owners_free(struct owners *owners)
{
    table_clear(&owners->by_endpoint, NULL);
    table_clear(&owners->by_place, NULL);
    table_clear(&owners->by_ifindex, binding_free);
}

void binding_note_link_local(struct binding *binding, const struct far_end *far)
{
    VEC_EACH(address, far->addresses)
        if (ip_is_link_local_v6(address) && !ip_is_link_local_v6(&binding->link_local))
            binding->link_local = *address;
}

// Returns false if its link is gone.
static bool follow_link(struct binding *binding, const struct host_state *host)
{
    if (!binding->is_inner)
        return is_for(binding, host_find_link(host, binding->ifindex));
    const struct far_link *link =
        far_link_find(&host->far_links, binding->place.netns_id, binding->place.ifindex);
    if (!link || link->seen_ns != binding->link_seen_ns)
        return false;
    binding_note_link_local(binding, &link->end);
    return true;
}

void owners_follow_links(struct owners *owners, const struct host_state *host)
{
    TABLE_EACH(entry, &owners->by_ifindex) {
        struct binding *binding = entry->value;
        if (follow_link(binding, host))
            continue;
        if (binding->is_inner)
            table_remove(&owners->by_place, &binding->place, sizeof(binding->place));
        table_remove(&owners->by_endpoint, binding->endpoint.id, strlen(binding->endpoint.id));
        table_remove(&owners->by_ifindex, &binding->ifindex, sizeof(binding->ifindex));
        binding_free(binding);
    }
}
