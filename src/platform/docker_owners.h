// Records whose each link is.
#pragma once

#include "model/inventory.h"
#include "platform/docker_state.h"
#include "platform/host.h"

// It lasts as long as the link, whatever the container does to its end.
struct binding {
    unsigned ifindex, bridge_ifindex;
    uint64_t link_seen_ns;
    char *network_id;
    struct docker_endpoint endpoint;
    struct host_resolvers resolvers; // as they were when the link was bound
    // Its owner has been on a network that starts the engine's resolver, which then stays.
    bool embedded_dns;

    // An inner link's two numbers above are made up.
    bool is_inner;
    struct far_place place, port;
    struct ip link_local; // the first that it had; zero until then
};

struct owners {
    struct table by_ifindex, by_endpoint, by_place;
};

// Takes over the binding.
void owners_add(struct owners *owners, struct binding *binding);
// Forgets the links that are gone, and notes link-local addresses that have come.
void owners_follow_links(struct owners *owners, const struct host_state *host);
void owners_free(struct owners *owners);

// These return NULL if the link is not bound.
const struct binding *owners_at(const struct owners *owners, unsigned ifindex);
const struct binding *owners_find(const struct owners *owners, const struct host_link *link);
const struct binding *owners_find_inner(const struct owners *owners, const struct far_link *link);
bool owners_have_endpoint(const struct owners *owners, const char *endpoint_id);
bool owners_have(const struct owners *owners, const char *owner);
void binding_note_link_local(struct binding *binding, const struct far_end *far);

// The network's bridge, or NULL if it has none on this host.
const struct host_link *bridge_of(const struct host_state *host,
                                  const struct docker_network *network);
bool is_veth_on(const struct host_link *link, const struct host_link *bridge);
// Whether it is of the kind that the network's driver makes.
bool may_be_on(const struct far_link *link, const struct docker_network *network);
