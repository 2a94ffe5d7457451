// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What enters the host's own stack: clients of published ports, and workloads' multicast.
#pragma once

#include "published.h"
#include "refuse.h"
#include "sender.h"

// A service on the wildcard address hears broadcast and multicast, so the host guard covers them.
INLINE enum refusal_reason admit_unjudged(struct __sk_buff *skb, struct work *work,
                                          const struct link_record *sender)
{
    const struct packet *packet = &work->packet;
    if (is_link_upkeep(packet)) {
        // Upkeep needs no rule, so it must not be routed on.
        bool is_local = is_group(&packet->target) || is_link_local(&packet->target) ||
                        host_address_kind(&packet->target) == HOST_ADDRESS_OWN;
        return is_local ? ALLOWED : REFUSED_QUIETLY;
    }
    // A host-network workload's own hook judges it.
    if (packet->protocol == IPPROTO_UDP && find_listener(skb, work))
        return ALLOWED;
    query_from_packet(work);
    work->query.client_ifindex = sender->ifindex;
    enum refusal_reason reason = guard_host(work, sender, HOST_ADDRESS_OWN);
    if (!reason && !egress_allows(work, sender, NULL))
        reason = REFUSED_EGRESS;
    // Most multicast is meant for other workloads, and the host's copy is no news.
    return reason && !(packet->protocol == IPPROTO_UDP && host_has_socket(skb, packet))
               ? REFUSED_QUIETLY
               : reason;
}

// No state is kept, so a flood from outside costs no memory, and a change cuts at once.
INLINE enum refusal_reason admit_client(struct __sk_buff *skb, struct work *work,
                                        const struct link_record *sender)
{
    const struct packet *packet = &work->packet;
    const struct published *published =
        has_ports(packet->protocol) && packet->kind == PACKET_FLOW
            ? find_published(&packet->target, packet->target_port, packet->protocol)
            : NULL;
    const struct link_record *backend = published ? find_link(published->ifindex) : NULL;
    if (!backend)
        return sender ? admit_unjudged(skb, work, sender) : ALLOWED;
    if (skb->ifindex == LOOPBACK_IFINDEX)
        sender = find_local_client(skb, work);
    query_from_packet(work);
    query_backend(work, published);
    if (is_loopback(&packet->source))
        work->query.client = published->gateway;
    enum refusal_reason reason = judge(work, sender, backend);
    if (!needs_ticket(packet))
        return reason && host_has_socket(skb, packet) ? reason : ALLOWED;
    if (reason && !sender && packet->protocol == IPPROTO_UDP && is_awaited_reply(packet))
        return ALLOWED;
    if (unless_auditing(work, reason))
        return reason;
    struct ticket *ticket = issue_ticket(backend->ifindex, published->port, packet->protocol,
                                         work->query.client_ifindex);
    if (ticket) {
        ticket->client = work->query.client;
        ticket->audited = work->query.audited;
    }
    skb->tc_index = STAMP_PUBLISHED;
    return ALLOWED;
}

// A packet that has a workload's address, though no hook of that workload has passed it.
INLINE enum refusal_reason admit_namesake(struct __sk_buff *skb, struct work *work,
                                          const struct claim *claim)
{
    const struct link_record *owner = find_link(claim->ifindex);
    if (!owner || !(owner->flags & LINK_INNER)) {
        query_from_packet(work);
        return REFUSED_INJECT;
    }
    // An inner link's packets do come back from the network, by way of a router.
    if (!has_sent_afar(work, owner))
        return admit_client(skb, work, NULL);
    skb->tc_index =
        STAMP_SENT | owner->slot |
        (find_published(&work->packet.target, work->packet.target_port, work->packet.protocol)
             ? STAMP_PUBLISHED
             : 0);
    return ALLOWED;
}

INLINE enum refusal_reason admit(struct __sk_buff *skb, struct work *work, __u32 header_size)
{
    const struct packet *packet = &work->packet;
    if (work->ethertype != bpf_htons(ETH_P_IP) && work->ethertype != bpf_htons(ETH_P_IPV6))
        return ALLOWED;
    // A bridge hands on a workload's packet, which its own hook has judged.
    const struct link_record *sender = stamped_sender(skb, false);
    if (sender && (!(skb->tc_index & STAMP_UNJUDGED) || sender->flags & LINK_INNER))
        return ALLOWED;
    if (!parse_ip(skb, work->ethertype, header_size, &work->packet, false)) {
        // Ports that can't be read here could be a published one's.
        bool hides_ports = packet->is_fragment || is_extension(packet->protocol);
        bool is_refused = find_address_claim(&packet->source, 0) ||
                          (hides_ports && host_address_kind(&packet->target) == HOST_ADDRESS_OWN);
        return is_refused ? REFUSED_QUIETLY : ALLOWED;
    }
    if (!sender) {
        const struct claim *claim = find_address_claim(&packet->source, skb->ifindex);
        sender = claim ? sender_by_address(claim, skb->ifindex) : NULL;
        if (claim && !sender)
            return admit_namesake(skb, work, claim);
        if (sender && !is_link_upkeep(packet) && !is_group_packet(packet))
            return ALLOWED;
    }
    return admit_client(skb, work, sender);
}

INLINE int to_host(struct __sk_buff *skb, struct work *work, __u32 header_size)
{
    return verdict(work, admit(skb, work, header_size));
}
