// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A connection to a published port is judged where it enters, while its client is still known.
// It then arrives by NAT, or anew from the engine's proxy. So each admitted client leaves a ticket,
// which its own packet cancels on arrival, or which the proxy's second leg spends.
#pragma once

#include "policy.h"

#define TICKET_PERIOD_SECONDS 5
#define REPLY_SECONDS 240

SHARED const struct published *find_published(const struct address *address, __u16 port,
                                              __u8 protocol)
{
    struct published_key key = {*address, port, protocol};
    const struct published *found = bpf_map_lookup_elem(&published_ports, &key);
    if (found)
        return found;
    key.address = is_v4(address) ? map_v4(0) : (struct address){};
    found = bpf_map_lookup_elem(&published_ports, &key);
    if (!found)
        return NULL;
    // The proxy's wildcard socket hears broadcast and multicast too.
    enum host_address kind = host_address_kind(address);
    bool is_heard =
        protocol == IPPROTO_UDP && (kind == HOST_ADDRESS_BROADCAST || is_group(address));
    return kind == HOST_ADDRESS_OWN || is_heard ? found : NULL;
}

INLINE void query_backend(struct work *work, const struct published *published)
{
    work->query.server = published->backend;
    work->query.port = published->port;
    work->query.flags |= FLOW_PUBLISHED;
}

// The proxy may dial again for any datagram.
INLINE bool needs_ticket(const struct packet *packet)
{
    return packet->protocol != IPPROTO_TCP || is_syn(packet);
}

// Tickets are counted by period, so that old ones lapse with no reset for two CPUs to race over.
SHARED struct ticket *issue_ticket(__u32 ifindex, __u16 port, __u8 protocol, __u32 client_ifindex)
{
    struct ticket_key key = {ifindex, now_seconds() / TICKET_PERIOD_SECONDS, port, protocol};
    struct ticket *ticket = bpf_map_lookup_elem(&tickets, &key);
    if (!ticket) {
        const struct ticket none = {};
        bpf_map_update_elem(&tickets, &key, &none, BPF_NOEXIST);
        ticket = bpf_map_lookup_elem(&tickets, &key);
    }
    if (ticket) {
        ticket->client_ifindex = client_ifindex;
        __sync_fetch_and_add(&ticket->count, 1);
    }
    return ticket;
}

INLINE const struct ticket *take_ticket(const struct ticket_key *key)
{
    struct ticket *ticket = bpf_map_lookup_elem(&tickets, key);
    if (!ticket || ticket->count <= 0)
        return NULL;
    __sync_fetch_and_add(&ticket->count, -1);
    return ticket;
}

// NULL if there is none.
SHARED const struct ticket *spend_ticket(__u32 ifindex, const struct packet *packet)
{
    struct ticket_key key = {ifindex, now_seconds() / TICKET_PERIOD_SECONDS, packet->target_port,
                             packet->protocol};
    const struct ticket *ticket = take_ticket(&key);
    key.period--;
    return ticket ?: take_ticket(&key);
}

// Masquerading keeps the source port, so the reply to a datagram that was sent from the number of
// a published port enters the host looking like a new client.
INLINE bool is_from_published_port(const struct packet *packet)
{
    struct published_key key = {{}, packet->source_port, UDP_ON_SOME_ADDRESS};
    return packet->protocol == IPPROTO_UDP && bpf_map_lookup_elem(&published_ports, &key);
}

SHARED void await_reply(const struct packet *sent)
{
    struct reply_key key = {sent->target, sent->target_port, sent->source_port};
    __u32 now = now_seconds();
    bpf_map_update_elem(&awaited_replies, &key, &now, BPF_ANY);
}

INLINE bool is_awaited_reply(const struct packet *packet)
{
    struct reply_key key = {packet->source, packet->source_port, packet->target_port};
    __u32 *seen = bpf_map_lookup_elem(&awaited_replies, &key);
    if (!seen || now_seconds() - *seen > REPLY_SECONDS)
        return false;
    *seen = now_seconds();
    return true;
}
