// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Who sent a packet that has crossed the platform. It is never taken from the header alone.
#pragma once

#include "flow_table.h"
#include "owner.h"
#include "stamp.h"

// Another tool's filter may have wiped the stamp. But on a bridge that has only workloads, every
// source address has passed the `spoof` guard.
INLINE const struct link_record *sender_by_address(const struct claim *claim, __u32 way_in)
{
    const struct link_record *link = claim->bridge == way_in ? find_link(claim->ifindex) : NULL;
    return link && !(link->flags & LINK_BRIDGE_HAS_OUTSIDERS) ? link : NULL;
}

// Whether an inner link has a connection like this packet's, and to somewhere beyond its network.
SHARED bool has_sent_afar(struct work *work, const struct link_record *link)
{
    struct flow *flow = work->packet.kind == PACKET_FLOW ? find_flow(work, &work->packet) : NULL;
    if (!flow || end_at(flow, work->side)->ifindex != link->ifindex)
        return false;
    const struct link_record *peer = find_link(end_at(flow, !work->side)->ifindex);
    return peer && peer->bridge != link->bridge;
}

// NULL for the host or an outsider.
SHARED const struct link_record *find_sender(struct __sk_buff *skb, struct work *work,
                                             bool is_inside)
{
    __u32 way_in = skb->ingress_ifindex;

    const struct link_record *link = is_inside ? NULL : find_link(way_in);
    // IPv6 forgets the way in when it cuts a packet into fragments.
    if (!link)
        link = stamped_sender(skb, is_inside || (!way_in && work->packet.is_fragment));
    if (link || !way_in)
        return link;
    const struct claim *claim = find_address_claim(&work->packet.source, 0);
    if (!claim)
        return NULL;
    if (!is_inside)
        return sender_by_address(claim, way_in);
    link = find_link(claim->ifindex);
    return link && has_sent_afar(work, link) ? link : NULL;
}
