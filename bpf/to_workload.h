// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What the platform offers a workload. Only here is the receiver certain, so this has the last
// word.
#pragma once

#include "discovery.h"
#include "flow.h"
#include "fragment.h"
#include "from_host.h"
#include "published.h"
#include "sender.h"

// Who sent the packet and who gets it. `sender` is NULL for the host or an outsider.
struct crossing {
    const struct link_record *sender, *receiver;
};

INLINE bool flow_joins(struct __sk_buff *skb, struct flow *flow, const struct work *work,
                       const struct crossing *crossing)
{
    const struct link_record *sender = crossing->sender;
    __u32 expected = end_at(flow, work->side)->ifindex;
    if (end_at(flow, !work->side)->ifindex != crossing->receiver->ifindex)
        return false;
    if (sender && expected == sender->ifindex)
        return true;
    // What was addressed to the host may have reached a socket that the first hook did not foresee.
    if (is_on_host(sender))
        return !expected && !(flow->flags & FLOW_PROXIED) && !(skb->tc_index & STAMP_LOCAL_SOCKET);
    // An adopted flow from the gateway's address may be a masqueraded workload's, not the proxy's.
    if (sender)
        return flow->flags & FLOW_PROXIED;
    // The proxy answers for a published port's backend.
    if (!expected || (flow->flags & FLOW_PUBLISHED && work->side != flow->client))
        return true;
    // The host itself answers for a socket that is closed, or not open yet.
    return !skb->ingress_ifindex && end_at(flow, work->side)->is_on_host;
}

INLINE bool is_bridged(struct __sk_buff *skb, const struct work *work,
                       const struct flow_end *sender)
{
    // IPv6 forgets the way in when it cuts a packet into fragments.
    if (!skb->ingress_ifindex && work->packet.is_fragment)
        return same_mac(work->ethernet.h_source, sender->mac);
    return skb->ingress_ifindex == sender->ifindex;
}

// Bastion only narrows: the shortcut is for what the bridge has just delivered unchanged.
INLINE void earn_shortcut(struct __sk_buff *skb, const struct work *work, struct flow *flow,
                          const struct crossing *crossing)
{
    struct flow_end *sender = end_at(flow, work->side);
    if (!crossing->sender || !is_bridged(skb, work, sender) ||
        sender->checked != work->settings.generation || work->settings.audit ||
        (crossing->sender->flags | crossing->receiver->flags) & LINK_NO_SHORTCUT ||
        flow->flags & (FLOW_ON_PLATFORM | FLOW_PUBLISHED) || skb->tc_index & STAMP_PUBLISHED ||
        work->vlan || !same_mac(work->ethernet.h_dest, crossing->receiver->mac))
        return;
    // XDP can't stamp, so `arrive` would take what it forwards from such a socket for a forgery.
    if (work->settings.xdp && is_from_frame_socket(skb))
        return;
    copy_mac(end_at(flow, !work->side)->mac, work->ethernet.h_dest);
    sender->crossed = true;
}

INLINE void query_from_ticket(struct query *query, const struct ticket *ticket)
{
    if (!ticket)
        return;
    query->flags |= FLOW_PROXIED;
    query->is_second_leg = !!ticket->client_ifindex;
    if (!query->is_second_leg) {
        query->client = ticket->client;
        query->audited = ticket->audited;
    }
}

// Puts the real client in the query, where NAT or the proxy has replaced its address.
SHARED enum refusal_reason identify_client(struct __sk_buff *skb, struct work *work,
                                           const struct crossing *crossing)
{
    const struct packet *packet = &work->packet;
    query_from_packet(work);
    work->query.server_ifindex = crossing->receiver->ifindex;
    bool is_hosts = host_address_kind(&packet->source) == HOST_ADDRESS_OWN;
    if (crossing->sender) {
        work->query.is_second_leg = skb->tc_index & STAMP_COUNTED && !is_on_host(crossing->sender);
        if (is_hosts && !is_on_host(crossing->sender))
            work->query.client = is_v4(&packet->source) ? crossing->sender->addresses[0]
                                                        : crossing->sender->addresses[1];
    } else if (!is_hosts) {
        if (find_address_claim(&packet->source, crossing->receiver->bridge))
            return REFUSED_INJECT;
    } else if (crossing->receiver->flags & LINK_INNER) {
        // It has the host's address as every machine on that network sees it.
    } else if (skb->ingress_ifindex || crossing->receiver->flags & LINK_PORTS_PENDING) {
        work->query.client_is_unknown = true;
    } else if (packet->kind == PACKET_FLOW && needs_ticket(packet) &&
               skb->tc_index & STAMP_LOCAL_SOCKET) {
        query_from_ticket(&work->query, spend_ticket(work->ifindex, packet));
    }
    return ALLOWED;
}

INLINE enum refusal_reason receive_without_flow(struct __sk_buff *skb, struct work *work,
                                                const struct crossing *crossing)
{
    const struct packet *packet = &work->packet;
    const struct link_record *sender = crossing->sender, *receiver = crossing->receiver;
    if (packet->kind == PACKET_ERROR &&
        is_related(skb, work, sender ? sender->ifindex : 0, receiver->ifindex))
        return ALLOWED;
    const struct fragment *head = packet->kind == PACKET_TAIL ? find_head(work) : NULL;
    if (head)
        return head->reason ? REFUSED_QUIETLY : ALLOWED;

    enum refusal_reason reason = identify_client(skb, work, crossing);
    if (reason || (is_for_dhcp_client(packet) && receiver->flags & LINK_DHCP_CLIENT &&
                   !is_quarantined(work, receiver) && !is_quarantined(work, sender)))
        return reason;
    bool is_for_group = is_group_packet(packet);
    reason = is_for_group ? judge_for_group(work, sender, receiver) : judge(work, sender, receiver);
    if (packet->kind == PACKET_TAIL || is_straggler(packet))
        return reason ? REFUSED_QUIETLY : ALLOWED;
    if (is_for_group && !reason && !work->query.is_second_leg)
        report(work, ALLOWED);
    if (!opens_flow(packet) || is_for_group || unless_auditing(work, reason))
        return reason;
    // The sender's hook did not foresee this tuple or this receiver: the platform had a hand in it.
    work->query.flags |= FLOW_ON_PLATFORM;
    describe_flow(work, sender, receiver);
    store_flow(work);
    return ALLOWED;
}

INLINE enum refusal_reason receive_packet(struct __sk_buff *skb, struct work *work,
                                          const struct crossing *crossing)
{
    const struct packet *packet = &work->packet;
    struct flow *flow = packet->kind == PACKET_FLOW ? find_flow(work, packet) : NULL;
    if (skb->tc_index & STAMP_PUBLISHED && needs_ticket(packet))
        spend_ticket(work->ifindex, packet);
    if (!flow || !flow_joins(skb, flow, work, crossing))
        return receive_without_flow(skb, work, crossing);
    // A SYN starts a new connection, unless it repeats the one that opened this flow.
    if (is_syn(packet) && (work->side != flow->client || flow->closing || flow->cut))
        return receive_without_flow(skb, work, crossing);

    if (flow->flags & FLOW_PROXIED && packet->protocol == IPPROTO_UDP && !crossing->sender &&
        spend_ticket(work->ifindex, packet))
        flow->ingress_version = policy_of(crossing->receiver, work)->ingress_version;
    enum flow_health health = review_flow(work, flow);
    if (health == FLOW_FORGOTTEN)
        return receive_without_flow(skb, work, crossing);
    if (health == FLOW_CUT)
        return REFUSED_QUIETLY;
    touch_flow(flow);
    // Else its sender's hook has counted it on this very flow.
    if (!end_at(flow, work->side)->checked)
        count_packet(flow, work);
    earn_shortcut(skb, work, flow, crossing);
    bool proves_itself = flow->flags & FLOW_SPARE && flow->greeted && !flow->answered &&
                         packet->tcp_flags & TCP_ACK && !is_straggler(packet);
    follow_flow(work, flow, true);
    if (proves_itself) {
        work->new_flow = *flow;
        store_flow(work);
    }
    return ALLOWED;
}

INLINE enum refusal_reason receive_upkeep(struct work *work, const struct crossing *crossing)
{
    query_from_packet(work);
    work->query.server_ifindex = crossing->receiver->ifindex;
    const struct link_record *sender = is_on_host(crossing->sender) ? NULL : crossing->sender;
    if (is_about_neighbours(&work->packet))
        return filter_neighbour_talk(work, sender, crossing->receiver);
    // Routers have passed the spoof guard, and only a router has a use for reports.
    return work->packet.kind == PACKET_ROUTER ||
                   crossing->receiver->flags & (LINK_ROUTER | LINK_UNMANAGED)
               ? ALLOWED
               : REFUSED_QUIETLY;
}

// Upkeep that the host has routed from afar is an ordinary packet, for policy to judge.
INLINE bool is_from_this_link(struct __sk_buff *skb, const struct crossing *crossing)
{
    return crossing->sender || !skb->ingress_ifindex || skb->protocol == bpf_htons(ETH_P_ARP) ||
           crossing->receiver->flags & LINK_BRIDGE_HAS_OUTSIDERS;
}

// The bridge floods what it can't place, and that is nobody else's to read.
INLINE bool is_addressed_to(const struct link_record *link, const struct work *work)
{
    const struct packet *packet = &work->packet;
    if (link->flags & LINK_UNMANAGED)
        return true;
    if (!is_group_mac(work->ethernet.h_dest))
        return may_use_mac(link, work->ethernet.h_dest);
    return is_link_upkeep(packet) || is_group_packet(packet) || is_for_dhcp_client(packet) ||
           may_use_address(link, &packet->target);
}

// A host-network workload has passed no hook that guards its frames. It may speak of the host's
// addresses only as the host does, and of a workload's not at all.
SHARED enum refusal_reason guard_host_workload(struct work *work, const struct crossing *crossing)
{
    const struct packet *packet = &work->packet;
    const struct link_record *sender = crossing->sender;
    __u32 bridge = crossing->receiver->bridge;
    query_from_packet(work);
    work->query.client_ifindex = sender->ifindex;
    work->query.server_ifindex = crossing->receiver->ifindex;
    if (sender->flags & LINK_UNMANAGED)
        return ALLOWED;
    struct claim_key mac = {.kind = CLAIM_MAC, .bridge = bridge};
    copy_mac(&mac.value,
             is_about_neighbours(packet) ? work->neighbour.mac : work->ethernet.h_source);
    if (bpf_map_lookup_elem(&claims, &mac) || find_address_claim(&packet->source, bridge) ||
        (is_about_neighbours(packet) && find_address_claim(&work->neighbour.claimed, bridge)))
        return REFUSED_INJECT;
    if (packet->kind == PACKET_ROUTER && !(sender->flags & LINK_ROUTER))
        return REFUSED_ROUTER;
    return is_link_upkeep(packet) || may_send_as_host(sender, &packet->source)
               ? ALLOWED
               : REFUSED_SOURCE_ADDRESS;
}

// A frame from the host's namespace has no stamp if it went round the bridge's hook, or if another
// tool's filter has wiped it. A flooded copy has no socket either, and then only ARP and
// neighbour discovery get through, in which nobody may speak for a workload.
INLINE bool has_known_origin(struct __sk_buff *skb, struct work *work,
                             const struct link_record *receiver)
{
    if (skb->ingress_ifindex || skb->tc_index & STAMP_SENT)
        return true;
    if (skb->sk)
        return stamp_local(skb, work);
    // IPv6 forgets the way in when it cuts an outsider's packet into fragments.
    return is_about_neighbours(&work->packet) ||
           (work->packet.is_fragment && receiver->flags & LINK_BRIDGE_HAS_OUTSIDERS);
}

INLINE enum refusal_reason receive(struct __sk_buff *skb, struct work *work)
{
    const struct packet *packet = &work->packet;
    struct crossing crossing = {NULL, find_link(work->ifindex)};
    if (!crossing.receiver)
        return REFUSED_QUIETLY;
    bool is_cut_off = is_quarantined(work, crossing.receiver);
    if (!parse_frame(skb, work))
        return crossing.receiver->flags & LINK_UNMANAGED && !is_cut_off ? ALLOWED : REFUSED_QUIETLY;
    if (!is_addressed_to(crossing.receiver, work))
        return REFUSED_QUIETLY;
    if (!has_known_origin(skb, work, crossing.receiver))
        return REFUSED_QUIETLY;
    crossing.sender = find_sender(skb, work, crossing.receiver->flags & LINK_INNER);
    // Policy refuses the rest, and says why.
    if ((is_quarantined(work, crossing.sender) || is_cut_off) && packet->kind != PACKET_FLOW)
        return REFUSED_QUIETLY;
    enum refusal_reason reason =
        is_on_host(crossing.sender) ? guard_host_workload(work, &crossing) : ALLOWED;
    if (reason)
        return reason;
    if (is_link_upkeep(packet) && is_from_this_link(skb, &crossing))
        return receive_upkeep(work, &crossing);

    reason = receive_packet(skb, work, &crossing);
    if (packet->is_fragment && packet->kind != PACKET_TAIL)
        remember_head(work, reason);
    return reason;
}

INLINE int to_workload(struct __sk_buff *skb, struct work *work)
{
    enum refusal_reason reason = receive(skb, work);
    skb->tc_index = STAMP_DELIVERED;
    return verdict(work, reason);
}
