// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The `spoof` guard: a workload speaks only in its own name, or in one that a grant lends it.
#pragma once

#include "policy.h"

#define DHCP_SERVER_PORT 67
#define DHCP_CLIENT_PORT 68
#define DHCPV6_CLIENT_PORT 546

INLINE bool is_permitted(const struct link_record *link, enum block_kind kind,
                         const struct address *value)
{
    return find_block(link->policy.sets[SET_PERMITS], kind, value);
}

SHARED bool is_granted_mac(const struct link_record *link, const __u8 *mac)
{
    struct claim_key key = {.kind = CLAIM_MAC, .bridge = link->bridge};
    copy_mac(&key.value, mac);
    return !is_group_mac(mac) &&
           (link->flags & LINK_ANY_MAC || is_permitted(link, BLOCK_MAC, &key.value)) &&
           !bpf_map_lookup_elem(&claims, &key);
}

INLINE bool may_use_mac(const struct link_record *link, const __u8 *mac)
{
    return same_mac(mac, link->mac) || is_granted_mac(link, mac);
}

// No grant covers a neighbour's address. A router may forward for workloads on another bridge.
SHARED bool may_use_address(const struct link_record *link, const struct address *address)
{
    if (same_address(address, &link->addresses[0]) || same_address(address, &link->addresses[1]))
        return !is_unspecified(address);
    const struct claim *claim = find_address_claim(address, link->bridge);
    if (claim && claim->bridge == link->bridge)
        return claim->ifindex == link->ifindex;
    return is_permitted(link, is_v4(address) ? BLOCK_V4 : BLOCK_V6, address);
}

INLINE bool is_for_dhcp_client(const struct packet *packet)
{
    return packet->protocol == IPPROTO_UDP &&
           packet->target_port == (is_v4(&packet->target) ? DHCP_CLIENT_PORT : DHCPV6_CLIENT_PORT);
}

INLINE enum refusal_reason check_source_address(const struct packet *packet,
                                                const struct link_record *link)
{
    if (!is_unspecified(&packet->source))
        return may_use_address(link, &packet->source) ? ALLOWED : REFUSED_SOURCE_ADDRESS;
    if (packet->kind == PACKET_QUESTION || packet->kind == PACKET_REPORT)
        return ALLOWED;
    if (packet->protocol != IPPROTO_UDP || packet->target_port != DHCP_SERVER_PORT)
        return REFUSED_SOURCE_ADDRESS;
    return link->flags & LINK_DHCP_CLIENT ? ALLOWED : REFUSED_DHCP_CLIENT;
}

// A bridge leaves frames for 01:80:c2:00:00:0x to the port's own stack, where no hook would follow.
INLINE bool is_for_the_port_itself(const __u8 *mac)
{
    return mac[0] == 0x01 && mac[1] == 0x80 && mac[2] == 0xc2 && !(mac[3] | mac[4] | mac[5] >> 4);
}

VERIFIED_ONCE enum refusal_reason guard_spoof(const struct work *work,
                                              const struct link_record *link)
{
    if (!work || !link)
        return REFUSED_QUIETLY;
    const struct packet *packet = &work->packet;
    if (link->flags & LINK_UNMANAGED)
        return ALLOWED;
    if (work->vlan) {
        const struct address vlan = {{work->vlan & 0xfff}};
        if (!is_permitted(link, BLOCK_VLAN, &vlan))
            return REFUSED_VLAN;
    }
    if (!may_use_mac(link, work->ethernet.h_source))
        return REFUSED_SOURCE_MAC;
    if (packet->is_source_routed || is_for_the_port_itself(work->ethernet.h_dest))
        return REFUSED_MALFORMED;
    if (packet->kind == PACKET_ROUTER && !(link->flags & LINK_ROUTER))
        return REFUSED_ROUTER;
    if (is_for_dhcp_client(packet) && !(link->flags & LINK_DHCP_SERVER))
        return REFUSED_DHCP_SERVER;
    if (packet->kind == PACKET_QUESTION || packet->kind == PACKET_STATEMENT) {
        if (!may_use_mac(link, work->neighbour.mac))
            return REFUSED_SOURCE_MAC;
        if (packet->kind == PACKET_STATEMENT && !may_use_address(link, &work->neighbour.claimed))
            return REFUSED_SOURCE_ADDRESS;
    }
    return check_source_address(packet, link);
}

// For a host-network workload, which shares the host's addresses.
INLINE bool may_send_as_host(const struct link_record *link, const struct address *address)
{
    return is_unspecified(address) || host_address_kind(address) == HOST_ADDRESS_OWN ||
           is_permitted(link, is_v4(address) ? BLOCK_V4 : BLOCK_V6, address);
}
