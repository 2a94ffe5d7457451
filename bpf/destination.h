// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The workload that a packet is addressed to.
#pragma once

#include "owner.h"
#include "published.h"

#define FAMILY_V4 2
#define FAMILY_V6 10

// Whether the kernel would hand the packet to a socket of the host's, by an address that the host
// has got since the daemon last ran.
SHARED bool is_for_new_host_address(struct __sk_buff *skb, const struct packet *packet,
                                    const struct link_record *sender)
{
    if (sender->flags & LINK_INNER || host_address_kind(&packet->target))
        return false;
    struct bpf_fib_lookup route = {.family = FAMILY_V6, .ifindex = sender->bridge};
    *(struct address *)route.ipv6_src = packet->source;
    *(struct address *)route.ipv6_dst = packet->target;
    if (is_v4(&packet->target)) {
        route.family = FAMILY_V4;
        route.ipv4_src = packet->source.words[3];
        route.ipv4_dst = packet->target.words[3];
    }
    // The helper says so of a local address, of one without a route, and of any link-local one.
    if (is_link_local(&packet->target) ||
        bpf_fib_lookup(skb, &route, sizeof(route), 0) != BPF_FIB_LKUP_RET_NOT_FWDED)
        return false;
    struct bpf_sock *socket = find_socket(skb, packet, SOCKET_LISTENER);
    if (socket)
        bpf_sk_release(socket);
    return socket;
}

// By its own address, by a published port, or by a socket of its in the host's namespace.
SHARED const struct link_record *find_destination(struct __sk_buff *skb, struct work *work,
                                                  const struct link_record *sender)
{
    const struct packet *packet = &work->packet;
    const struct claim *claim = find_address_claim(&packet->target, sender->bridge);
    if (claim)
        return find_link(claim->ifindex);
    const struct published *published =
        find_published(&packet->target, packet->target_port, packet->protocol);
    const struct link_record *backend = published ? find_link(published->ifindex) : NULL;
    if (backend) {
        query_backend(work, published);
        return backend;
    }
    return host_address_kind(&packet->target) == HOST_ADDRESS_OWN ? find_listener(skb, work) : NULL;
}
