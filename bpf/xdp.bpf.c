// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The shortcut again, taken before packet taps see the frame. All else goes on to TC, which
// decides.

#define FOR_XDP
#include "flow.h"
#include "fragment.h"
#include "spoof.h"

// A change of policy must not send a running flow past the taps, so it is judged again here.
INLINE enum flow_health check_sender(struct work *work, struct flow *flow)
{
    struct flow_end *sender = end_at(flow, work->side);
    if (is_checked(sender, work))
        return FLOW_ALLOWED;
    const struct link_record *link = find_link(work->ifindex);
    if (!link || guard_spoof(work, link))
        return FLOW_FORGOTTEN;
    enum flow_health health = review_flow(work, flow);
    if (health == FLOW_ALLOWED)
        mark_checked(sender, work);
    return health;
}

#define TO_PLATFORM 0
#define NOWHERE (~0U)

// Returns the receiver's ifindex, or one of those.
INLINE __u32 route_on_flow(struct work *work)
{
    const struct packet *packet = &work->packet;
    struct flow *flow = is_syn(packet) ? NULL : find_flow(work, packet);
    if (!flow)
        return TO_PLATFORM;
    const struct flow_end *sender = end_at(flow, work->side), *receiver = end_at(flow, !work->side);
    __u32 ifindex = FRESH(receiver->ifindex);
    if (FRESH(sender->ifindex) != work->ifindex || !sender->crossed)
        return TO_PLATFORM;
    enum flow_health health = check_sender(work, flow);
    if (health == FLOW_CUT)
        return NOWHERE;
    if (health != FLOW_ALLOWED || !has_earned_shortcut(work, sender, receiver) ||
        !bpf_map_lookup_elem(&xdp_ports, &ifindex))
        return TO_PLATFORM;
    touch_flow(flow);
    count_packet(flow, work);
    follow_flow(work, flow, true);
    return ifindex;
}

// All fragments of a datagram go the way of the one that came first, or none would be reassembled.
SHARED __u32 route_fragment(struct work *work)
{
    struct fragment_key key = fragment_key(work);
    const struct fragment_route *known = bpf_map_lookup_elem(&fragment_routes, &key);
    if (known && now_seconds() - known->seen > FRAGMENT_SECONDS)
        known = NULL;
    bool is_tail = work->packet.kind == PACKET_TAIL;
    if (known && is_tail)
        return same_mac(known->source_mac, work->ethernet.h_source) ? known->ifindex : TO_PLATFORM;
    struct fragment_route route = {now_seconds(), TO_PLATFORM, .awaits_head = is_tail};
    if (work->packet.kind == PACKET_FLOW && !(known && known->awaits_head))
        route.ifindex = route_on_flow(work);
    copy_mac(route.source_mac, work->ethernet.h_source);
    bpf_map_update_elem(&fragment_routes, &key, &route, BPF_ANY);
    return route.ifindex;
}

// The host's end of a workload's veth.
SEC("xdp")
int bastion_forward(struct xdp_md *ctx)
{
    struct work *work = own_work(ctx, ctx->ingress_ifindex);
    if (!work || load_bytes(ctx, 0, &work->ethernet, ETH_HLEN) ||
        !parse_ip(ctx, work->ethertype, ETH_HLEN, &work->packet, false) ||
        work->packet.is_source_routed)
        return XDP_PASS;
    __u32 route = TO_PLATFORM;
    if (work->packet.is_fragment)
        route = route_fragment(work);
    else if (work->packet.kind == PACKET_FLOW)
        route = route_on_flow(work);
    if (route == TO_PLATFORM)
        return XDP_PASS;
    return route == NOWHERE ? XDP_DROP : (int)bpf_redirect_map(&xdp_ports, route, XDP_PASS);
}
