// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What the host's namespace sends into a bridge. Only its socket tells who sent it, and the copies
// that a bridge floods have none, so it is stamped first.
#pragma once

#include "frame.h"
#include "owner.h"
#include "refuse.h"

// The engine's proxy runs as root, and dials the container's own address.
SHARED bool may_be_from_proxy(struct __sk_buff *skb, const struct packet *packet)
{
    const struct bpf_sock *socket = skb->sk;
    if (!socket || bpf_get_socket_uid(skb) != 0)
        return false;
    __u32 dialled_v4 = socket->dst_ip4, dialled_v6 = socket->dst_ip6[3];
    // The verifier wants each field read at a fixed offset, which the compiler would merge.
    __asm__ volatile("" : "+r"(dialled_v4), "+r"(dialled_v6));
    return (is_v4(&packet->target) ? dialled_v4 : dialled_v6) == packet->target.words[3] &&
           socket->dst_port == bpf_htons(packet->target_port);
}

// Returns false for a container that is closed.
SHARED bool stamp_local(struct __sk_buff *skb, const struct work *work)
{
    __u32 owner = owner_of_packet(skb);
    const struct link_record *link = find_link(owner);
    bool is_raw = is_from_raw_socket(skb);
    __u32 stamp = STAMP_SENT | (skb->tc_index & STAMP_PUBLISHED);
    if (is_on_host(link))
        stamp |= link->slot | (is_raw ? STAMP_LOCAL_SOCKET : 0);
    else if (owner == OWNER_HOST)
        stamp |= may_be_from_proxy(skb, &work->packet) ? STAMP_LOCAL_SOCKET : 0;
    // Of its other sockets, their own hook passes only what is left of an ended workload's.
    else if (is_raw)
        return false;
    skb->tc_index = stamp;
    return true;
}

INLINE int from_host(struct __sk_buff *skb, struct work *work)
{
    parse_ip(skb, work->ethertype, ETH_HLEN, &work->packet, false);
    return verdict(work, stamp_local(skb, work) ? ALLOWED : REFUSED_QUIETLY);
}
