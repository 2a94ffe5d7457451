// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A packet or AF_XDP socket can put a frame on a link past its egress hook. Such a frame still
// carries its socket, and no stamp, so the next hook on its way can tell.
#pragma once

#include "frame.h"
#include "owner.h"
#include "refuse.h"

INLINE bool has_bypassed_hook(struct __sk_buff *skb)
{
    return !(skb->tc_index & (STAMP_DELIVERED | STAMP_SENT)) && is_from_frame_socket(skb);
}

SHARED int refuse_bypass(struct __sk_buff *skb, struct work *work, __u32 sender, __u32 receiver)
{
    parse_frame(skb, work);
    query_from_packet(work);
    work->query.client_ifindex = sender > OWNER_UNKNOWN ? sender : 0;
    work->query.server_ifindex = receiver;
    return verdict(work, REFUSED_INJECT);
}

// Inside the namespace of a workload.
INLINE int arrive_by_bypass(struct __sk_buff *skb, struct work *work)
{
    const struct link_record *receiver = find_link(work->ifindex);
    __u32 sender = owner_of_packet(skb);
    bool is_cut_off = is_quarantined(work, receiver) || is_quarantined(work, find_link(sender));
    if (!is_cut_off && receiver && receiver->flags & LINK_UNMANAGED)
        return TC_ACT_UNSPEC;
    return refuse_bypass(skb, work, sender, work->ifindex);
}

INLINE int enter_overlay_by_bypass(struct __sk_buff *skb, struct work *work)
{
    const struct link_record *sender = find_link(work->ifindex);
    if (!is_quarantined(work, sender) && sender && sender->flags & LINK_UNMANAGED)
        return TC_ACT_UNSPEC;
    return refuse_bypass(skb, work, work->ifindex, 0);
}

// On the device under an inner link, and at its siblings. The host's namespace sends there by
// right.
INLINE int leave_by_bypass(struct __sk_buff *skb, struct work *work)
{
    __u32 owner = owner_of_packet(skb);
    const struct link_record *sender = find_link(owner);
    if (owner == OWNER_HOST || (!is_quarantined(work, sender) && sender &&
                                sender->flags & (LINK_ON_HOST | LINK_UNMANAGED)))
        return TC_ACT_UNSPEC;
    return refuse_bypass(skb, work, owner, 0);
}
