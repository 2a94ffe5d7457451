// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The sender's link travels with a packet in `tc_index`, which survives bridging, routing, NAT and
// reassembly. Each hook on a workload's link overwrites it, so no workload can forge it.
#pragma once

#include "state.h"

#define STAMP_SLOT (MAX_SLOTS - 1)
#define STAMP_UNJUDGED 0x1000  // multicast, broadcast or link upkeep, which each receiver judges
#define STAMP_PUBLISHED 0x2000 // it was addressed to a published port
#define STAMP_DELIVERED 0x4000 // Bastion has passed it on to a workload
// In audit mode the sender's hook passes a forgery, which no later hook may count as a connection.
#define STAMP_COUNTED STAMP_PUBLISHED
// Another tool's filter leaves its class there, which is a small number.
#define STAMP_SENT 0x8000

// What the host's namespace sends has the slot of a host-network workload, or none. Then this bit
// says that a workload's socket is a raw one, or that the host's has dialled the packet's target.
#define STAMP_LOCAL_SOCKET STAMP_UNJUDGED

// `anywhere`: the way in says nothing, as inside a workload's namespace.
SHARED struct link_record *stamped_sender(struct __sk_buff *skb, bool anywhere)
{
    __u32 slot = skb->tc_index & STAMP_SLOT;
    const struct slot_holder *holder =
        skb->tc_index & STAMP_SENT ? bpf_map_lookup_elem(&slots, &slot) : NULL;
    struct link_record *link = holder ? find_link(holder->ifindex) : NULL;
    // A stamp is void once the packet has left by someone else's veth and come back.
    // A host link's bridge is 0, as is the way in of what the host's namespace sends.
    return link && (anywhere || link->flags & LINK_INNER || skb->ingress_ifindex == link->bridge)
               ? link
               : NULL;
}
