// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The engine's resolver listens on a workload's loopback, and may forward from the host's
// namespace, where no hook knows who asked. Where policy forbids that, it hears only of names that
// it knows.
#pragma once

#include "refuse.h"

#define DNS_PORT 53
#define DNS_A 1
#define DNS_PTR 12
#define DNS_MX 15
#define DNS_AAAA 28

#define QUESTION_TAIL 4 // its type and class
#define BARE_OPTIONS 11 // an EDNS record with no data

// A resolver may write the questions for both IP versions at once.
#define MAX_MESSAGES_PER_SEGMENT 2

struct dns_header {
    __be16 id, flags, questions, answers, authorities, additions;
};

// Copies the name in lower case, and returns its size, or 0. No known name holds a zero byte or a
// compression pointer, so a name that is not what it seems matches none.
SHARED __u32 read_name(struct __sk_buff *skb, __u32 offset, __u32 end, struct name_key *key)
{
    // Older verifiers learn that a size is not 0 only from an addition.
    __u64 last = end - offset - 1;
    if (last >= MAX_NAME_SIZE)
        last = MAX_NAME_SIZE - 1;
    __asm__ volatile("" : "+r"(last));
    __u64 size = (last & 0xff) + 1;
    if (size > MAX_NAME_SIZE || bpf_skb_load_bytes(skb, offset, key->name, size))
        return 0;
    // Without branches, which would multiply the verifier's work.
    __u32 length = 0, is_inside = 1;
    for (int i = 0; i < MAX_NAME_SIZE; i++) {
        __u32 byte = key->name[i], is_letter = ('A' - 1 - byte) & (byte - 'Z' - 1);
        __u32 is_nonzero = -byte;
        __asm__ volatile("" : "+r"(is_letter), "+r"(is_nonzero));
        key->name[i] = (byte | (is_letter >> 31) << 5) * is_inside;
        length += is_inside;
        is_inside &= is_nonzero >> 31;
    }
    return is_inside || length > size ? 0 : length;
}

SHARED bool asks_known_name(struct __sk_buff *skb, struct work *work,
                            const struct link_record *link, __u32 offset, __u32 end)
{
    struct dns_header header;
    __be16 type;
    if (offset + sizeof(header) >= end ||
        bpf_skb_load_bytes(skb, offset, &header, sizeof(header)) ||
        header.questions != bpf_htons(1))
        return false;
    offset += sizeof(header);
    __u32 size = read_name(skb, offset, end, &work->name);
    if (!size || offset + size + sizeof(type) > end ||
        bpf_skb_load_bytes(skb, offset + size, &type, sizeof(type)))
        return false;
    // Forged acknowledgements can still shift a stream, so a message must hide nothing in padding.
    __u32 rest = end - offset - size;
    if (work->packet.protocol == IPPROTO_TCP && rest != QUESTION_TAIL &&
        rest != QUESTION_TAIL + BARE_OPTIONS)
        return false;
    // The resolver forwards any other type, whatever the name.
    work->name.is_pointer = type == bpf_htons(DNS_PTR);
    if (!work->name.is_pointer && type != bpf_htons(DNS_A) && type != bpf_htons(DNS_AAAA) &&
        type != bpf_htons(DNS_MX))
        return false;
    for (int i = 0; i < MAX_WORKLOAD_BRIDGES && link->workload_bridges[i]; i++) {
        work->name.bridge = link->workload_bridges[i];
        if (bpf_map_lookup_elem(&names, &work->name))
            return true;
    }
    return false;
}

// Whole messages from a real TCP socket keep the stream aligned. A raw one could overlap segments.
INLINE bool segment_asks_known_names(struct __sk_buff *skb, struct work *work,
                                     const struct link_record *link, __u32 offset)
{
    __u32 end = work->packet.end;
    // An urgent byte is taken out of the stream.
    if (work->packet.tcp_flags & TCP_URG)
        return false;
    if (offset == end)
        return true;
    struct bpf_sock *socket = skb->sk;
    socket = socket ? bpf_sk_fullsock(socket) : NULL;
    if (!socket || socket->type != 1 /* SOCK_STREAM */)
        return false;
    for (int i = 0; i < MAX_MESSAGES_PER_SEGMENT && offset < end; i++) {
        __be16 size;
        if (bpf_skb_load_bytes(skb, offset, &size, sizeof(size)))
            return false;
        __u32 start = offset + sizeof(size);
        offset = start + bpf_ntohs(size);
        if (offset > end || !asks_known_name(skb, work, link, start, offset))
            return false;
    }
    return offset == end;
}

INLINE bool is_local_question(struct __sk_buff *skb, struct work *work,
                              const struct link_record *link)
{
    const struct packet *packet = &work->packet;
    __u32 offset = packet->transport + packet->header_size;
    if (packet->is_fragment)
        return false;
    if (packet->protocol == IPPROTO_TCP)
        return segment_asks_known_names(skb, work, link, offset);
    // Segmentation would cut one datagram into many questions.
    return packet->protocol != IPPROTO_UDP ||
           (!skb->gso_size && asks_known_name(skb, work, link, offset, packet->end));
}

INLINE bool is_for_resolver(struct __sk_buff *skb, __u32 header_size)
{
    __be32 target;
    return skb->protocol == bpf_htons(ETH_P_IP) &&
           !bpf_skb_load_bytes(skb, header_size + __builtin_offsetof(struct iphdr, daddr), &target,
                               sizeof(target)) &&
           target == bpf_htonl(ENGINE_RESOLVER);
}

// A container may make cgroups within its own, as systemd does, and those are newer.
SHARED __u64 container_cgroup(struct __sk_buff *skb)
{
    for (int level = MAX_CGROUP_DEPTH; level > 0; level--) {
        __u64 mark = bpf_skb_ancestor_cgroup_id(skb, level) | CGROUP_OF_CONTAINERS;
        if (bpf_map_lookup_elem(&cgroups, &mark))
            return bpf_skb_ancestor_cgroup_id(skb, level + 1) ?: bpf_skb_cgroup_id(skb);
    }
    return bpf_skb_cgroup_id(skb);
}

// A container that no daemon has seen has no hook on its loopback, and its closed link would not
// stop a query. While a daemon runs, that has the hook in place before the first one.
SHARED bool asks_unseen(struct __sk_buff *skb, const struct settings *current)
{
    if (current->audit || bpf_skb_cgroup_id(skb) <= current->newest_cgroup ||
        !is_for_resolver(skb, 0))
        return false;
    struct bpf_sock *daemon = array_item(&daemon_socket, 0);
    if (daemon)
        bpf_sk_release(daemon);
    return !daemon && container_cgroup(skb) > current->newest_cgroup;
}

// The work's link is one of the workload's.
INLINE int to_resolver(struct __sk_buff *skb, struct work *work)
{
    if (!is_for_resolver(skb, ETH_HLEN))
        return TC_ACT_UNSPEC;
    const struct link_record *link = find_link(work->ifindex);
    if (!link || !parse_ip(skb, work->ethertype, ETH_HLEN, &work->packet, false))
        return verdict(work, REFUSED_QUIETLY);
    query_from_packet(work);
    work->query.client_ifindex = work->ifindex;
    work->query.port = DNS_PORT;
    if (is_quarantined(work, link))
        return verdict(work, REFUSED_QUARANTINE);
    if (is_local_question(skb, work, link))
        return TC_ACT_UNSPEC;
    if (!(link->flags & LINK_MAY_FORWARD))
        return verdict(work, REFUSED_OUTSIDE_NAME);
    report(work, ALLOWED);
    return TC_ACT_UNSPEC;
}
