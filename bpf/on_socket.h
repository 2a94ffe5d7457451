// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Policy for host-network workloads, which have no link of their own: it is applied to each packet
// as one of their sockets sends or gets it.
#pragma once

#include "destination.h"
#include "flow.h"
#include "resolver.h"
#include "sender.h"
#include "spoof.h"

// One packet at one socket.
struct passage {
    const struct link_record *link;
    struct socket_tag *tag;
    bool is_egress;
    __u32 peer; // a host-network workload that is known to be at the other end, or 0
};

INLINE void turn_around(struct packet *packet)
{
    struct address address = packet->source;
    __u16 port = packet->source_port;
    packet->source = packet->target;
    packet->source_port = packet->target_port;
    packet->target = address;
    packet->target_port = port;
}

// The hook on the way in has verified any workload's address, but for an inner link's.
INLINE const struct link_record *find_client(struct __sk_buff *skb, struct work *work,
                                             const struct passage *passage)
{
    const struct address *address = &work->packet.source;
    if (passage->peer)
        return find_link(passage->peer);
    if (host_address_kind(address) == HOST_ADDRESS_OWN)
        return find_local_client(skb, work);
    const struct link_record *link = passage->is_egress ? NULL : stamped_sender(skb, false);
    const struct claim *claim = link ? NULL : find_address_claim(address, skb->ifindex);
    if (!claim)
        return link;
    link = find_link(claim->ifindex);
    return link && (passage->is_egress || !(link->flags & LINK_INNER)) ? link : NULL;
}

// These two take the packet as the client sends it.
SHARED enum refusal_reason judge_as_server(struct __sk_buff *skb, struct work *work,
                                           const struct passage *passage)
{
    query_from_packet(work);
    const struct link_record *client = find_client(skb, work, passage);
    return is_group_packet(&work->packet) ? judge_for_group(work, client, passage->link)
                                          : judge(work, client, passage->link);
}

SHARED enum refusal_reason judge_as_client(struct __sk_buff *skb, struct work *work,
                                           const struct passage *passage)
{
    query_from_packet(work);
    const struct link_record *server =
        passage->peer ? find_link(passage->peer) : find_destination(skb, work, passage->link);
    if (!(work->query.flags & FLOW_PUBLISHED) && is_loopback(&work->packet.target))
        return ALLOWED;
    return judge(work, passage->link, server);
}

SHARED bool is_older_client(struct __sk_buff *skb, const struct socket_tag *tag)
{
    if (!tag->is_older)
        return false;
    struct older_socket_key key = {.cookie = bpf_get_socket_cookie(skb)};
    return bpf_map_lookup_elem(&older_sockets, &key);
}

// Its socket may close, or its listener, and then no lookup would find it again.
INLINE void remember_peer(struct socket_tag *tag, const struct query *query)
{
    const struct link_record *peer =
        find_link(tag->is_client ? query->server_ifindex : query->client_ifindex);
    tag->peer = is_on_host(peer) ? peer->ifindex : 0;
}

// The hooks of a link count its connections, and a host-network client those between two such.
INLINE bool is_counted_at_socket(const struct query *query, bool is_client)
{
    if (!is_client)
        return query->server_ifindex && !query->client_ifindex;
    return query->client_ifindex && (!query->server_ifindex || query->flags & FLOW_PUBLISHED ||
                                     is_on_host(find_link(query->server_ifindex)));
}

// A listener's sockets exist only once the handshake is over.
VERIFIED_ONCE bool count_segment(const struct work *work, struct socket_tag *tag, bool is_new,
                                 bool is_egress)
{
    if (!work || !tag || !tag->tally.protocol)
        return false;
    if (is_new)
        tag->told_answer = false;
    bool is_answered =
        tag->told_answer || !tag->is_client || (!is_egress && !(work->packet.tcp_flags & TCP_RST));
    struct tally_key key = tag->tally;
    const struct tally counts = {is_new, is_answered && !tag->told_answer, 1, work->length};
    tag->told_answer = is_answered;
    return add_tally(&key, &counts, TALLY_LAST_CHANCE | (is_answered ? TALLY_IN_USE : 0));
}

// Returns whether it is a connection that has not been counted, or not with this verdict.
INLINE bool name_stream(const struct work *work, struct socket_tag *tag)
{
    bool is_new = !tag->allowed || tag->tally.reason != work->query.audited;
    key_from_query(&tag->tally, work);
    tag->tally.reason = work->query.audited;
    if (!is_counted_at_socket(&work->query, tag->is_client))
        tag->tally.protocol = 0;
    return is_new;
}

// A TCP socket is its own record of its connection, and ends with it.
INLINE enum refusal_reason judge_stream(struct __sk_buff *skb, struct work *work,
                                        struct passage *passage, __u32 state)
{
    struct packet *packet = &work->packet;
    struct socket_tag *tag = passage->tag;
    if (state == BPF_TCP_LISTEN) {
        tag->is_client = tag->allowed = tag->server_port = tag->peer = 0;
        if (passage->is_egress)
            return ALLOWED;
    } else if (passage->is_egress && is_syn(packet)) {
        tag->is_client = true;
        tag->allowed = tag->peer = 0;
    }
    if (tag->allowed == work->settings.generation) {
        count_segment(work, tag, false, passage->is_egress);
        return ALLOWED;
    }
    passage->peer = tag->peer;
    // What is left of a workload that has ended may still arrive.
    if (passage->peer && !find_link(passage->peer))
        return tag->allowed ? ALLOWED : REFUSED_QUIETLY;
    tag->is_client |= is_older_client(skb, tag);
    query_from_packet(work);
    if (tag->is_client != passage->is_egress)
        turn_around(packet);
    // Only what leaves shows the server that NAT has chosen.
    if (tag->is_client && passage->is_egress) {
        tag->server = packet->target;
        tag->server_port = packet->target_port;
    } else if (tag->is_client && tag->server_port) {
        packet->target = tag->server;
        packet->target_port = tag->server_port;
    }
    enum refusal_reason reason = ALLOWED;
    if (tag->is_client)
        reason = judge_as_client(skb, work, passage);
    else if (!is_loopback(&packet->source))
        reason = judge_as_server(skb, work, passage);
    reason = unless_auditing(work, reason);
    if (state == BPF_TCP_LISTEN)
        return reason;
    if (!reason)
        count_segment(work, tag, name_stream(work, tag), passage->is_egress);
    tag->allowed = reason ? 0 : work->settings.generation;
    remember_peer(tag, &work->query);
    return reason;
}

// The key has the link in place of the host's address, and of the other IP version than the peer's,
// so that it is no packet's tuple. NAT comes before this hook on the way out and on the way in, so
// a published port stands for its backend.
SHARED struct flow *find_socket_flow(struct work *work, const struct passage *passage,
                                     const struct published *published)
{
    struct packet *seen = &work->quoted;
    *seen = work->packet;
    if (!passage->is_egress)
        turn_around(seen);
    if (published) {
        seen->target = published->backend;
        seen->target_port = published->port;
    }
    seen->source = map_v4(work->ifindex);
    if (is_v4(&seen->target))
        seen->source.words[2] = 0;
    if (!passage->is_egress)
        turn_around(seen);
    return find_flow(work, seen);
}

INLINE enum refusal_reason judge_datagram(struct __sk_buff *skb, struct work *work,
                                          const struct passage *passage)
{
    struct packet *packet = &work->packet;
    bool is_egress = passage->is_egress;
    bool is_local = is_loopback(is_egress ? &packet->target : &packet->source);
    const struct published *published =
        is_egress ? find_published(&packet->target, packet->target_port, packet->protocol)
                  : find_published(&packet->source, packet->source_port, packet->protocol);
    if (is_local && !published)
        return ALLOWED;
    if (packet->kind == PACKET_ERROR && !is_egress)
        return ALLOWED;
    // Each workload on such a bridge judges its own copy.
    struct claim_key bridge = {.kind = CLAIM_BRIDGE, .bridge = skb->ifindex};
    if (is_egress && !published && is_group_packet(packet) && bpf_map_lookup_elem(&claims, &bridge))
        return ALLOWED;
    struct flow *flow =
        packet->kind == PACKET_FLOW ? find_socket_flow(work, passage, published) : NULL;
    enum flow_health health = flow && !is_syn(packet) ? review_flow(work, flow) : FLOW_FORGOTTEN;
    if (health == FLOW_CUT)
        return REFUSED_QUIETLY;
    if (flow && health == FLOW_ALLOWED) {
        touch_flow(flow);
        count_packet(flow, work);
        follow_flow(work, flow, true);
        return ALLOWED;
    }
    if (is_local && !is_egress)
        return ALLOWED;
    if (!is_egress && is_older_client(skb, passage->tag)) {
        turn_around(packet);
        return judge_as_client(skb, work, passage);
    }
    enum refusal_reason reason =
        is_egress ? judge_as_client(skb, work, passage) : judge_as_server(skb, work, passage);
    if (!opens_flow(packet) || is_group_packet(packet) || unless_auditing(work, reason))
        return reason;
    work->query.is_second_leg = !is_counted_at_socket(&work->query, is_egress);
    describe_flow(work, find_link(work->query.client_ifindex),
                  find_link(work->query.server_ifindex));
    store_flow(work);
    return ALLOWED;
}

INLINE enum refusal_reason check_socket_source(struct work *work, const struct link_record *link)
{
    const struct address *source = &work->packet.source;
    query_from_packet(work);
    work->query.client_ifindex = link->ifindex;
    if (find_address_claim(source, 0))
        return REFUSED_INJECT;
    if (work->packet.kind == PACKET_ROUTER && !(link->flags & LINK_ROUTER))
        return REFUSED_ROUTER;
    return may_send_as_host(link, source) ? ALLOWED : REFUSED_SOURCE_ADDRESS;
}

// Its workload has ended, and its connection was allowed until then.
INLINE bool is_draining(const struct bpf_sock *socket, const struct socket_tag *tag)
{
    __u32 state = socket->state;
    return tag->allowed && (state == BPF_TCP_FIN_WAIT1 || state == BPF_TCP_FIN_WAIT2 ||
                            state == BPF_TCP_CLOSING || state == BPF_TCP_LAST_ACK);
}

INLINE bool stays_on_link(const struct packet *packet, bool is_egress)
{
    return is_link_upkeep(packet) &&
           (!is_egress || is_group(&packet->target) || is_link_local(&packet->target));
}

INLINE enum refusal_reason judge_host_socket(struct __sk_buff *skb, struct work *work,
                                             const struct bpf_sock *socket, struct passage *passage)
{
    const struct packet *packet = &work->packet;
    __u32 owner = owner_of_tag(passage->tag, work->settings.generation);
    if (owner == OWNER_HOST)
        return ALLOWED;
    work->ifindex = owner;
    passage->link = find_link(owner);
    bool is_parsed = parse_ip(skb, work->ethertype, 0, &work->packet, false);
    if (!passage->link)
        return is_draining(socket, passage->tag) ? ALLOWED : REFUSED_QUIETLY;
    if (is_quarantined(work, passage->link)) {
        query_from_packet(work);
        work->query.client_ifindex = passage->is_egress ? owner : 0;
        work->query.server_ifindex = passage->is_egress ? 0 : owner;
        return socket->type == SOCKET_RAW && !passage->is_egress ? REFUSED_QUIETLY
                                                                 : REFUSED_QUARANTINE;
    }
    if (passage->link->flags & LINK_UNMANAGED)
        return ALLOWED;
    if (!is_parsed)
        return REFUSED_QUIETLY;
    bool is_raw = socket->type == SOCKET_RAW;
    bool is_stream = socket->type == SOCKET_STREAM && packet->protocol == IPPROTO_TCP;
    enum refusal_reason reason = passage->is_egress && (!is_stream || is_syn(packet))
                                     ? check_socket_source(work, passage->link)
                                     : ALLOWED;
    if (reason || stays_on_link(packet, passage->is_egress))
        return reason;
    if (is_stream)
        return judge_stream(skb, work, passage, socket->state);
    reason = judge_datagram(skb, work, passage);
    // A raw socket is offered a copy of what was meant for others.
    return reason && is_raw && !passage->is_egress ? REFUSED_QUIETLY : reason;
}

// Nothing in the host's namespace can close an inner link before it is hooked, so its sockets wait.
INLINE enum refusal_reason await_inner_link(struct __sk_buff *skb, struct work *work,
                                            const struct passage *passage)
{
    if (owner_of_tag(passage->tag, work->settings.generation) == OWNER_UNKNOWN) {
        parse_ip(skb, work->ethertype, 0, &work->packet, false);
        const struct address *own =
            passage->is_egress ? &work->packet.source : &work->packet.target;
        if (!find_address_claim(own, 0))
            return find_host_block(INNER_SUBNET_SET, own) ? REFUSED_QUIETLY : ALLOWED;
    }
    passage->tag->is_settled = true;
    return ALLOWED;
}

// One that is older than the hooks, or that the kernel made on a workload's behalf.
SHARED struct socket_tag *tag_older_socket(struct __sk_buff *skb, struct bpf_sock *socket)
{
    struct socket_tag *tag =
        bpf_sk_storage_get(&sockets, socket, NULL, BPF_SK_STORAGE_GET_F_CREATE);
    if (!tag)
        return NULL;
    for (int i = 0; i < MAX_CGROUP_DEPTH; i++)
        tag->cgroups[i] = bpf_skb_ancestor_cgroup_id(skb, i + 1);
    tag->cached_owner = 0;
    tag->is_older = true;
    return tag;
}

// Only its owner can tell that such a socket is in the host's namespace.
INLINE bool needs_judging(struct socket_tag *tag, __u32 generation)
{
    if (!tag->is_older || tag->is_on_host)
        return !tag->is_settled;
    __u32 owner = owner_of_tag(tag, generation);
    const struct link_record *link = owner > OWNER_UNKNOWN ? find_link(owner) : NULL;
    if (is_on_host(link))
        tag->is_on_host = true;
    return tag->is_on_host;
}

// Returns whether the packet passes.
INLINE bool on_socket(struct __sk_buff *skb, bool is_egress)
{
    struct bpf_sock *socket = skb->sk;
    socket = socket ? bpf_sk_fullsock(socket) : NULL;
    const struct settings *current = array_item(&settings, 0);
    if (!socket || !current)
        return true;
    struct passage passage = {NULL, bpf_sk_storage_get(&sockets, socket, NULL, 0), is_egress};
    if (is_egress && skb->ifindex == LOOPBACK_IFINDEX &&
        !(passage.tag && passage.tag->is_on_host) && asks_unseen(skb, current))
        return false;
    if (!passage.tag && current->has_host_links)
        passage.tag = tag_older_socket(skb, socket);
    if (!passage.tag || !needs_judging(passage.tag, current->generation))
        return true;
    struct work *work = borrow_work();
    if (!work)
        return false;
    bool passes = false;
    if (begin_work(work, skb, 0)) {
        wind_clock(work);
        enum refusal_reason reason = passage.tag->is_on_host
                                         ? judge_host_socket(skb, work, socket, &passage)
                                         : await_inner_link(skb, work, &passage);
        passes = verdict(work, reason) != TC_ACT_SHOT;
    }
    return_work(work);
    return passes;
}
