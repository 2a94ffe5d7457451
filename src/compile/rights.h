// What applies to one workload: the policies that select it, and the sum of its grants.
#pragma once

#include "model/world.h"

#define DNS_PORT 53

typedef VEC(const struct object *) object_refs;

struct rights {
    // Those that have a say in that direction, in order. A NetworkPolicy leaves the Baseline none.
    object_refs policies[DIRECTION_COUNT][TIER_COUNT];
    // What no rule decides is refused, because of a NetworkPolicy or of strict mode.
    bool isolated[DIRECTION_COUNT];
    object_refs grants;
    port_set host_ports; // open on every address of the host
    bool any_source_mac, cloud_metadata, router_advertisements, unmanaged;
    bool dhcp_client, dhcp_server, capture;
};

struct rights rights_of(const struct world *world, const struct workload *workload);
// Whether a ClusterNetworkPolicy has a say.
bool rights_have_tiers(const struct rights *rights, enum direction direction);
// False if it is open in that direction, whoever the peer.
bool rights_restrict(const struct rights *rights, enum direction direction);
void rights_free(struct rights *rights);
// A running or coming host-network container that could read others' traffic and may not, or NULL.
const struct workload *find_capturer(const struct world *world);

// The clouds' metadata services, IPv4 and IPv6.
extern const char *const metadata_addresses[];
extern const size_t metadata_address_count;
bool is_metadata_address(const struct ip *address);
