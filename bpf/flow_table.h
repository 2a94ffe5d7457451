// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Stores flows, within quotas, and expires them from a kernel timer that needs no daemon.
#pragma once

#include "bastion/flow_key.h"
#include "tally.h"

// An account is a link's own connections, or those that outsiders make to it. Each may always have
// the floor, so that a flood from some can't starve the others.
#define ACCOUNT_FLOOR 256
#define ACCOUNT_CEILING 65536
#define SHARED_FLOWS (MAX_FLOWS / 4 * 3)

#define TICK_SECONDS 30
#define MINUTES(count) ((count) * 60 / TICK_SECONDS)
#define CLOCK_MONOTONIC 1

// Returns the sender's end.
INLINE __u32 make_flow_key(struct flow_key *key, const struct packet *packet)
{
    __u32 side = order_flow_key(key, &packet->source, packet->source_port, &packet->target,
                                packet->target_port, packet->protocol);
    if (packet->protocol == IPPROTO_ICMP || packet->protocol == IPPROTO_ICMPV6)
        key->pinger = side != packet->is_echo_reply;
    return side;
}

INLINE bool is_migrating(void)
{
    const struct settings *current = former_flow_size ? array_item(&settings, 0) : NULL;
    return current && current->is_migrating;
}

// While old and new programs run side by side, a flow is written to both tables and read from
// either.
SHARED struct flow *import_flow(struct work *work)
{
    const __u32 *former = bpf_map_lookup_elem(&former_flows, &work->key);
    if (!former)
        return NULL;
    __u32 *words = (__u32 *)&work->new_flow;
    for (__u32 i = 0; i < sizeof(struct flow) / sizeof(*words); i++)
        words[i] = i < former_flow_size / sizeof(*words) ? former[i] : 0;
    work->new_flow.account = work->new_flow.seen = 0;
    bpf_map_update_elem(&flows, &work->key, &work->new_flow, BPF_NOEXIST);
    return bpf_map_lookup_elem(&flows, &work->key);
}

SHARED struct flow *find_flow(struct work *work, const struct packet *packet)
{
    work->side = make_flow_key(&work->key, packet);
    struct flow *flow = bpf_map_lookup_elem(&flows, &work->key);
    if (!flow && is_migrating())
        flow = import_flow(work);
    if (flow)
        return flow;
    // Nothing sweeps the spare ones.
    const struct flow_clock *clock = array_item(&flow_clock, 0);
    flow = clock && clock->has_spare_flows ? bpf_map_lookup_elem(&spare_flows, &work->key) : NULL;
    return flow && clock->tick - flow->seen <= MINUTES(3) ? flow : NULL;
}

INLINE void charge(__u32 account, __s64 change)
{
    struct flow_clock *clock = array_item(&flow_clock, 0);
    __s64 *count = array_item(&flow_accounts, account);
    if (account && clock && count) {
        __sync_fetch_and_add(count, change);
        __sync_fetch_and_add(&clock->flow_count, change);
    }
}

INLINE __s64 flows_of(__u32 account)
{
    const __s64 *count = array_item(&flow_accounts, account);
    return count ? *count : 0;
}

SHARED void forget_flow(const struct flow_key *its_key, struct flow *flow)
{
    // Older kernels take no key from a pointer that VERIFIED_ONCE code was given.
    const struct flow_key copy = *its_key, *key = &copy;
    __u32 account = flow->account;
    tell_flow(flow, key->protocol, TALLY_LAST_CHANCE);
    if (is_migrating())
        bpf_map_delete_elem(&former_flows, key);
    if (flow->flags & FLOW_SPARE)
        bpf_map_delete_elem(&spare_flows, key);
    else if (!bpf_map_delete_elem(&flows, key))
        charge(account, -1);
}

INLINE bool has_lost_link(const struct flow_end *end)
{
    __u32 slot = end->slot;
    const struct slot_holder *holder = bpf_map_lookup_elem(&slots, &slot);
    return end->ifindex &&
           (!holder || holder->ifindex != end->ifindex || holder->owner != end->owner);
}

// A TCP socket of a host-network workload outlives it, until all that it wrote has arrived.
INLINE bool may_outlive(const struct flow_key *key, const struct flow_end *end)
{
    return end->is_on_host && key->protocol == IPPROTO_TCP;
}

enum flow_ends {
    ENDS_PRESENT,
    END_DRAINING,
    END_LOST,
};

SHARED enum flow_ends check_ends(const struct flow_key *key, const struct flow *flow)
{
    bool first = has_lost_link(&flow->ends[0]), second = has_lost_link(&flow->ends[1]);
    if ((first && !may_outlive(key, &flow->ends[0])) ||
        (second && !may_outlive(key, &flow->ends[1])))
        return END_LOST;
    return first || second ? END_DRAINING : ENDS_PRESENT;
}

INLINE __u32 idle_limit(const struct flow_key *key, const struct flow *flow)
{
    if (!flow->answered || flow->reset || (flow->ends[0].fin_sent && flow->ends[1].fin_sent))
        return MINUTES(1);
    if (key->protocol != IPPROTO_TCP && key->protocol != IPPROTO_SCTP)
        return MINUTES(3);
    if (flow->closing || flow->cut || key->protocol == IPPROTO_SCTP)
        return MINUTES(60);
    // An open connection is given up only to make room for its owner's others.
    return flows_of(flow->account) > ACCOUNT_CEILING / 2 ? MINUTES(5 * 24 * 60) : ~0U;
}

struct sweep {
    __u32 tick, kept;
};

INLINE long tell_swept_flow([[maybe_unused]] void *map, const struct flow_key *key,
                            struct flow *flow, [[maybe_unused]] void *context)
{
    if (has_news(flow))
        tell_flow(flow, key->protocol, 0);
    return 0;
}

static long sweep_flow(void *map, const struct flow_key *key, struct flow *flow,
                       struct sweep *sweep)
{
    __u32 idle = sweep->tick - flow->seen;
    enum flow_ends ends = check_ends(key, flow);
    if (ends == END_LOST || idle > (ends == END_DRAINING ? MINUTES(1) : idle_limit(key, flow))) {
        forget_flow(key, flow);
        return 0;
    }
    sweep->kept = true;
    return tell_swept_flow(map, key, flow, NULL);
}

static int on_tick([[maybe_unused]] void *map, [[maybe_unused]] __u32 *key,
                   struct flow_clock *clock)
{
    struct sweep sweep = {++clock->tick, false};
    clock->is_running = false;
    bpf_for_each_map_elem(&flows, sweep_flow, &sweep, 0);
    if (sweep.kept) {
        clock->is_running = true;
        bpf_timer_start(&clock->timer, TICK_SECONDS * 1000000000ULL, 0);
    }
    return 0;
}

// Each program calls it first. It starts the clock, which stops by itself when no flow is left.
INLINE void wind_clock(const struct work *work)
{
    struct flow_clock *clock = array_item(&flow_clock, 0);
    if (!clock || !clock->flow_count ||
        (clock->is_running && clock->program_epoch == work->settings.program_epoch))
        return;
    clock->is_running = true;
    clock->program_epoch = work->settings.program_epoch;
    bpf_timer_init(&clock->timer, &flow_clock, CLOCK_MONOTONIC);
    bpf_timer_set_callback(&clock->timer, on_tick);
    if (bpf_timer_start(&clock->timer, TICK_SECONDS * 1000000000ULL, 0))
        clock->is_running = false;
}

// Returns whether it is the flow's first packet since the last tick.
INLINE bool touch_flow(struct flow *flow)
{
    const struct flow_clock *clock = array_item(&flow_clock, 0);
    if (!clock || flow->seen == clock->tick)
        return false;
    flow->seen = clock->tick;
    return true;
}

INLINE bool is_within_quota(const struct flow *flow, const struct flow_clock *clock)
{
    __s64 count = flows_of(flow->account);
    // Anyone can forge an outsider's first packet, so half is kept for those that get further.
    bool may_be_forged = flow->account >= MAX_SLOTS && !flow->answered;
    __s64 shared = may_be_forged ? SHARED_FLOWS / 2 : SHARED_FLOWS;
    return count < (may_be_forged ? ACCOUNT_CEILING / 2 : ACCOUNT_CEILING) &&
           (count < ACCOUNT_FLOOR || clock->flow_count < shared);
}

// Stores `work->new_flow`, in place of any under its key. Over its quota it is kept among the spare
// flows, where the one that has been silent longest makes room.
SHARED void store_flow(struct work *work)
{
    struct flow_clock *clock = array_item(&flow_clock, 0);
    struct flow *earlier = bpf_map_lookup_elem(&flows, &work->key);
    struct flow *flow = &work->new_flow;
    if (!clock)
        return;
    if (earlier)
        forget_flow(&work->key, earlier);
    flow->seen = clock->tick;
    flow->flags &= ~FLOW_SPARE;
    // No sweep would come to a spare one.
    bool has_room = is_within_quota(flow, clock);
    tell_flow(flow, work->key.protocol, has_room ? TALLY_IF_ROOM : TALLY_LAST_CHANCE);
    if (is_migrating())
        bpf_map_update_elem(&former_flows, &work->key, flow, BPF_ANY);
    long code = has_room ? bpf_map_update_elem(&flows, &work->key, flow, BPF_NOEXIST) : -1;
    if (!code) {
        charge(flow->account, 1);
        if (clock->has_spare_flows)
            bpf_map_delete_elem(&spare_flows, &work->key);
    } else {
        flow->flags |= FLOW_SPARE;
        clock->has_spare_flows = true;
        bpf_map_update_elem(&spare_flows, &work->key, flow, BPF_ANY);
    }
}
