// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What a workload sends: the guards, policy for the destination that it names, and the shortcut.
#pragma once

#include "destination.h"
#include "discovery.h"
#include "flow.h"
#include "fragment.h"
#include "stamp.h"

SHARED int send_on_flow(struct __sk_buff *skb, struct work *work, struct flow *flow)
{
    const struct flow_end *sender = end_at(flow, work->side), *receiver = end_at(flow, !work->side);
    bool is_new_tick = touch_flow(flow);
    count_packet(flow, work);
    if (has_earned_shortcut(work, sender, receiver) && !work->packet.is_fragment && !work->vlan) {
        __u32 ifindex = FRESH(receiver->ifindex);
        // The other end may have closed the flow just now, and its memory be another's.
        if (FRESH(sender->ifindex) != work->ifindex)
            return TC_ACT_SHOT;
        follow_flow(work, flow, true);
        return deliver(skb, ifindex);
    }
    skb->tc_index =
        STAMP_SENT | sender->slot | (flow->flags & FLOW_PUBLISHED ? STAMP_PUBLISHED : 0);
    if (flow->flags & FLOW_PUBLISHED && needs_ticket(&work->packet))
        issue_ticket(receiver->ifindex, flow->port, work->packet.protocol, work->ifindex);
    if (flow->flags & FLOW_FROM_PUBLISHED_PORT && is_new_tick)
        await_reply(&work->packet);
    follow_flow(work, flow, !receiver->checked);
    return TC_ACT_UNSPEC;
}

INLINE enum refusal_reason open_flow(struct __sk_buff *skb, struct work *work,
                                     const struct link_record *sender)
{
    const struct packet *packet = &work->packet;
    query_from_packet(work);
    const struct link_record *server = find_destination(skb, work, sender);
    if (!server && is_for_new_host_address(skb, packet, sender))
        work->query.flags |= FLOW_TO_HOST;
    enum refusal_reason reason = judge(work, sender, server);
    if (is_straggler(packet))
        return reason ? REFUSED_QUIETLY : ALLOWED;
    if (!opens_flow(packet) || unless_auditing(work, reason))
        return reason;

    if (work->query.flags & FLOW_PUBLISHED) {
        skb->tc_index |= STAMP_PUBLISHED;
        if (needs_ticket(packet))
            issue_ticket(work->query.server_ifindex, work->query.port, packet->protocol,
                         work->ifindex);
    } else if (!server && is_from_published_port(packet)) {
        work->query.flags |= FLOW_FROM_PUBLISHED_PORT;
        await_reply(packet);
    }
    describe_flow(work, sender, server);
    mark_checked(end_at(&work->new_flow, work->side), work);
    store_flow(work);
    return ALLOWED;
}

// Each workload's hook judges its own copy, and the bridge's hook the host's. Outsiders have none.
INLINE enum refusal_reason send_to_group(struct __sk_buff *skb, const struct work *work,
                                         const struct link_record *sender)
{
    skb->tc_index |= STAMP_UNJUDGED;
    return sender->flags & LINK_BRIDGE_HAS_OUTSIDERS && !egress_allows(work, sender, NULL)
               ? REFUSED_EGRESS
               : ALLOWED;
}

INLINE enum refusal_reason send_tail(struct __sk_buff *skb, struct work *work,
                                     const struct link_record *sender)
{
    const struct fragment *head = find_head(work);
    if (head)
        return head->reason ? REFUSED_QUIETLY : ALLOWED;
    // The host reassembles before it looks, and the head may be for a published port.
    if (host_address_kind(&work->packet.target) == HOST_ADDRESS_OWN)
        return ALLOWED;
    return judge(work, sender, find_destination(skb, work, sender)) ? REFUSED_QUIETLY : ALLOWED;
}

INLINE enum refusal_reason send_without_flow(struct __sk_buff *skb, struct work *work,
                                             const struct link_record *sender)
{
    switch (work->packet.kind) {
    case PACKET_FLOW:
        return open_flow(skb, work, sender);
    case PACKET_TAIL:
        return send_tail(skb, work, sender);
    case PACKET_ERROR:
        if (is_related(skb, work, sender->ifindex, 0))
            return ALLOWED;
        query_from_packet(work);
        break;
    default:
        break;
    }
    return judge(work, sender, find_destination(skb, work, sender));
}

// Everything but a checked sender's packet on a known flow. `flow` is what its key has found.
INLINE int send_slowly(struct __sk_buff *skb, struct work *work, struct flow *flow, bool is_parsed)
{
    const struct packet *packet = &work->packet;
    const struct link_record *sender = find_link(work->ifindex);
    if (!sender)
        return verdict(work, REFUSED_QUIETLY);
    skb->tc_index = STAMP_SENT | sender->slot;
    query_from_packet(work);
    work->query.client_ifindex = sender->ifindex;
    if (is_quarantined(work, sender))
        return verdict(work, REFUSED_QUARANTINE);
    if (!is_parsed)
        return verdict(work, sender->flags & LINK_UNMANAGED ? ALLOWED : REFUSED_MALFORMED);
    enum refusal_reason reason = guard_spoof(work, sender);
    if (reason) {
        skb->tc_index |= STAMP_COUNTED;
        return verdict(work, reason);
    }
    if (is_link_upkeep(packet)) {
        skb->tc_index |= STAMP_UNJUDGED;
        return packet->kind == PACKET_QUESTION ? handle_question(skb, work, sender) : TC_ACT_UNSPEC;
    }

    if (flow && !is_syn(packet) && end_at(flow, work->side)->ifindex == sender->ifindex) {
        enum flow_health health = review_flow(work, flow);
        if (health == FLOW_CUT)
            return TC_ACT_SHOT;
        if (health == FLOW_ALLOWED) {
            if (packet->is_fragment)
                remember_head(work, ALLOWED);
            mark_checked(end_at(flow, work->side), work);
            return send_on_flow(skb, work, flow);
        }
    }

    reason = is_group_packet(packet) ? send_to_group(skb, work, sender)
                                     : send_without_flow(skb, work, sender);
    if (packet->is_fragment && packet->kind != PACKET_TAIL)
        remember_head(work, reason);
    return verdict(work, reason);
}

INLINE int from_workload(struct __sk_buff *skb, struct work *work)
{
    const struct packet *packet = &work->packet;
    bool is_parsed = parse_frame(skb, work);
    struct flow *flow = is_parsed && packet->kind == PACKET_FLOW ? find_flow(work, packet) : NULL;
    if (flow && !is_syn(packet) && !packet->is_fragment && !packet->is_source_routed &&
        !work->vlan && is_checked(end_at(flow, work->side), work))
        return send_on_flow(skb, work, flow);
    return send_slowly(skb, work, flow, is_parsed);
}
