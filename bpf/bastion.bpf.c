// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The entry points. Kernels keep 15 characters of a name.

#include "bypass.h"
#include "from_workload.h"
#include "new_socket.h"
#include "on_socket.h"
#include "resolver.h"
#include "to_host.h"
#include "to_workload.h"

#define CGROUP_DROP 0
#define CGROUP_PASS 1
#define CGROUP_DROP_SILENTLY 2 // the sender gets no error

char bastion_license[] SEC("license") = "Dual BSD/GPL";

INLINE int send_from(struct __sk_buff *skb, __u32 ifindex)
{
    struct work *work = own_work(skb, ifindex);
    if (!work)
        return TC_ACT_SHOT;
    wind_clock(work);
    return from_workload(skb, work);
}

INLINE int receive_on(struct __sk_buff *skb, __u32 ifindex)
{
    struct work *work = own_work(skb, ifindex);
    if (!work)
        return TC_ACT_SHOT;
    wind_clock(work);
    return to_workload(skb, work);
}

INLINE int leave(struct __sk_buff *skb)
{
    if (!has_bypassed_hook(skb))
        return TC_ACT_UNSPEC;
    struct work *work = own_work(skb, skb->ifindex);
    return work ? leave_by_bypass(skb, work) : TC_ACT_SHOT;
}

// --- In the host's namespace

// Ingress of the host's end of a workload's veth.
SEC("tc")
int bastion_send(struct __sk_buff *skb)
{
    return send_from(skb, skb->ifindex);
}

// Egress of the same.
SEC("tc")
int bastion_receive(struct __sk_buff *skb)
{
    return receive_on(skb, skb->ifindex);
}

// Ingress of the engine's bridges and the host's other links.
SEC("tc")
int bastion_host(struct __sk_buff *skb)
{
    struct work *work = own_work(skb, skb->ifindex);
    return work ? to_host(skb, work, ETH_HLEN) : TC_ACT_SHOT;
}

// The same, for a link without Ethernet headers.
SEC("tc")
int bastion_host_l3(struct __sk_buff *skb)
{
    struct work *work = own_work(skb, skb->ifindex);
    return work ? to_host(skb, work, 0) : TC_ACT_SHOT;
}

// Egress of the engine's bridges.
SEC("tc")
int bastion_bridge(struct __sk_buff *skb)
{
    if (skb->ingress_ifindex || skb->tc_index & STAMP_SENT)
        return TC_ACT_UNSPEC;
    struct work *work = own_work(skb, skb->ifindex);
    return work ? from_host(skb, work) : TC_ACT_SHOT;
}

// Egress of the host's other links, while there are networks with inner links.
SEC("tc")
int bastion_leave(struct __sk_buff *skb)
{
    return leave(skb);
}

// The daemon runs it, for counts that are up to date.
SEC("tc")
int bastion_tally([[maybe_unused]] struct __sk_buff *skb)
{
    bpf_for_each_map_elem(&flows, tell_swept_flow, NULL, 0);
    return TC_ACT_UNSPEC;
}

// --- In a workload's namespace, by a tail call from a stub that names its link in cb[0]

// Egress of its loopback.
SEC("tc")
int bastion_names(struct __sk_buff *skb)
{
    struct work *work = own_work(skb, skb->cb[0]);
    return work ? to_resolver(skb, work) : TC_ACT_SHOT;
}

// Ingress of its end of a veth.
SEC("tc")
int bastion_arrive(struct __sk_buff *skb)
{
    if (!has_bypassed_hook(skb))
        return TC_ACT_UNSPEC;
    struct work *work = own_work(skb, skb->cb[0]);
    return work ? arrive_by_bypass(skb, work) : TC_ACT_SHOT;
}

// Egress of an inner link.
SEC("tc")
int bastion_out(struct __sk_buff *skb)
{
    return send_from(skb, skb->cb[0]);
}

// Ingress of the same.
SEC("tc")
int bastion_in(struct __sk_buff *skb)
{
    __u32 ifindex = skb->cb[0];
    if (leave(skb) == TC_ACT_SHOT)
        return TC_ACT_SHOT;
    return receive_on(skb, ifindex);
}

// Ingress of an overlay link's port, whose bridge would learn a forged MAC.
SEC("tc")
int bastion_port(struct __sk_buff *skb)
{
    if (!has_bypassed_hook(skb))
        return TC_ACT_UNSPEC;
    struct work *work = own_work(skb, skb->cb[0]);
    return work ? enter_overlay_by_bypass(skb, work) : TC_ACT_SHOT;
}

// --- On the containers' parent cgroup

SEC("cgroup/sock_create")
int bastion_socket(struct bpf_sock *socket)
{
    return tag_socket(socket) ? CGROUP_PASS : CGROUP_DROP;
}

SEC("cgroup_skb/egress")
int bastion_sk_out(struct __sk_buff *skb)
{
    return on_socket(skb, true) ? CGROUP_PASS : CGROUP_DROP_SILENTLY;
}

SEC("cgroup_skb/ingress")
int bastion_sk_in(struct __sk_buff *skb)
{
    return on_socket(skb, false) ? CGROUP_PASS : CGROUP_DROP;
}
