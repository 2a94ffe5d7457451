// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Whose a socket in the host's namespace is: the host's, or a host-network workload's.
#pragma once

#include "policy.h"

#define LOOPBACK_IFINDEX 1

#define FAMILY_PACKET 17
#define FAMILY_XDP 44
#define SOCKET_STREAM 1
#define SOCKET_RAW 3

// The innermost cgroup that is listed decides.
INLINE __u32 refine_owner(__u32 owner, __u64 cgroup)
{
    const __u32 *listed = bpf_map_lookup_elem(&cgroups, &cgroup);
    return listed ? *listed : owner;
}

SHARED __u32 owner_of_tag(struct socket_tag *tag, __u32 generation)
{
    __u64 cached = FRESH(tag->cached_owner);
    if (cached >> 32 == generation)
        return cached;
    __u32 owner = tag->is_containers ? OWNER_UNKNOWN : OWNER_HOST;
    for (int i = 0; i < MAX_CGROUP_DEPTH && tag->cgroups[i]; i++)
        owner = refine_owner(owner, tag->cgroups[i]);
    tag->cached_owner = (__u64)generation << 32 | owner;
    return owner;
}

// By the socket that sent it, which may be of a family that gets no tag.
SHARED __u32 owner_of_packet(struct __sk_buff *skb)
{
    __u32 owner = OWNER_HOST;
    for (int level = 1; has_cgroups && level <= MAX_CGROUP_DEPTH; level++) {
        __u64 cgroup = bpf_skb_ancestor_cgroup_id(skb, level);
        if (!cgroup)
            break;
        owner = refine_owner(owner, cgroup);
    }
    return owner;
}

// Such a socket writes whole frames, and can skip the egress hook of its link.
INLINE bool is_from_frame_socket(struct __sk_buff *skb)
{
    const struct bpf_sock *socket = skb->sk;
    __u32 family = socket ? socket->family : 0;
    return family == FAMILY_PACKET || family == FAMILY_XDP;
}

SHARED bool is_from_raw_socket(struct __sk_buff *skb)
{
    struct bpf_sock *socket = skb->sk;
    socket = socket ? bpf_sk_fullsock(socket) : NULL;
    return socket && (socket->type == SOCKET_RAW || is_from_frame_socket(skb));
}

enum socket_role {
    SOCKET_RECEIVER,
    SOCKET_LISTENER, // the same, but never a TCP connection, which may be an earlier one
    SOCKET_SENDER,
};

// The caller releases it.
SHARED struct bpf_sock *find_socket(struct __sk_buff *skb, const struct packet *packet,
                                    enum socket_role role)
{
    bool is_tcp = packet->protocol == IPPROTO_TCP, back = role == SOCKET_SENDER;
    if (!is_tcp && packet->protocol != IPPROTO_UDP)
        return NULL;
    struct bpf_sock_tuple tuple;
    __u32 size = sizeof(tuple.ipv6);
    *(struct address *)tuple.ipv6.saddr = back ? packet->target : packet->source;
    *(struct address *)tuple.ipv6.daddr = back ? packet->source : packet->target;
    tuple.ipv6.sport = bpf_htons(back ? packet->target_port : packet->source_port);
    tuple.ipv6.dport = bpf_htons(back ? packet->source_port : packet->target_port);
    if (is_tcp && role == SOCKET_LISTENER)
        tuple.ipv6.sport = 0;
    if (is_v4(&packet->source)) {
        size = sizeof(tuple.ipv4);
        tuple.ipv4.saddr = tuple.ipv6.saddr[3];
        tuple.ipv4.daddr = tuple.ipv6.daddr[3];
        tuple.ipv4.sport = tuple.ipv6.sport;
        tuple.ipv4.dport = tuple.ipv6.dport;
    }
    return is_tcp ? bpf_sk_lookup_tcp(skb, &tuple, size, BPF_F_CURRENT_NETNS, 0)
                  : bpf_sk_lookup_udp(skb, &tuple, size, BPF_F_CURRENT_NETNS, 0);
}

// Whether the host has a socket for the packet: a connected one for TCP, any for UDP.
SHARED bool host_has_socket(struct __sk_buff *skb, const struct packet *packet)
{
    struct bpf_sock *socket = find_socket(skb, packet, SOCKET_RECEIVER);
    if (!socket)
        return false;
    bool found = socket->state != BPF_TCP_LISTEN;
    bpf_sk_release(socket);
    return found;
}

// Nothing tags a socket that is older than the hooks until it has a packet, so the daemon lists
// them.
SHARED __u32 owner_of_older_listener(const struct address *address, __u16 port, __u8 protocol)
{
    struct older_socket_key key = {*address, 0, port, protocol, is_v4(address)};
    const __u32 *owner = bpf_map_lookup_elem(&older_sockets, &key);
    key.address = (struct address){};
    if (!owner)
        owner = bpf_map_lookup_elem(&older_sockets, &key);
    return owner ? *owner : OWNER_HOST;
}

SHARED const struct link_record *find_host_workload(struct __sk_buff *skb, const struct work *work,
                                                    enum socket_role role)
{
    const struct packet *packet = &work->packet;
    struct bpf_sock *socket = work->settings.has_host_links ? find_socket(skb, packet, role) : NULL;
    if (!socket)
        return NULL;
    struct socket_tag *tag = bpf_sk_storage_get(&sockets, socket, NULL, 0);
    __u32 owner = OWNER_HOST;
    if (tag)
        owner = owner_of_tag(tag, work->settings.generation);
    else if (role == SOCKET_LISTENER)
        owner = owner_of_older_listener(&packet->target, packet->target_port, packet->protocol);
    bpf_sk_release(socket);
    const struct link_record *link = find_link(owner);
    return is_on_host(link) ? link : NULL;
}

// The host-network workload that listens for the packet, or NULL.
INLINE const struct link_record *find_listener(struct __sk_buff *skb, const struct work *work)
{
    return find_host_workload(skb, work, SOCKET_LISTENER);
}

// The one that sent a packet over the host's loopback, or NULL.
INLINE const struct link_record *find_local_client(struct __sk_buff *skb, const struct work *work)
{
    return find_host_workload(skb, work, SOCKET_SENDER);
}
