// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Counts for the daemon, without source ports. A link may make only so many different keys until
// the daemon next reads them, so that its scan crowds nobody out, nor its own real connections.
#pragma once

#include "bastion/flow_key.h"
#include "state.h"

#define NOISE_KEYS 128
#define KEYS_IN_USE 512

enum tally_need {
    TALLY_IF_ROOM = 1 << 0, // the caller can tell it later
    TALLY_IN_USE = 1 << 1,  // a server has answered
    TALLY_LAST_CHANCE = 1 << 2,
};

// Outsiders draw on a budget of the link that they go to.
INLINE struct tally_budget *budget_of(const struct tally_key *key)
{
    const struct link_record *link = find_link(key->from_ifindex ?: key->to_ifindex);
    const struct settings *current = array_item(&settings, 0);
    __u32 account = link ? link->slot + (key->from_ifindex ? 0 : MAX_SLOTS) : 0;
    struct tally_budget *budget = array_item(&tally_budgets, account);
    if (budget && current && budget->epoch != current->report_epoch) {
        *budget = (struct tally_budget){current->report_epoch};
        bpf_ringbuf_output(&doorbell, &account, sizeof(account), 0);
    }
    return budget;
}

INLINE bool take_budget(const struct tally_key *key, bool is_in_use)
{
    struct tally_budget *budget = budget_of(key);
    if (!budget)
        return false;
    if (is_in_use)
        return budget->in_use < KEYS_IN_USE && ++budget->in_use;
    return budget->noise < NOISE_KEYS && ++budget->noise;
}

// A flow in use keeps all that a rule for it needs.
INLINE void fold_key(struct tally_key *key, bool is_in_use)
{
    if (is_in_use && key->from_ifindex && key->to_ifindex)
        return;
    key->from = key->to = (struct address){};
    key->detail = is_in_use ? TALLY_NO_ADDRESS : TALLY_ONE_LINK;
    if (is_in_use)
        return;
    key->ethertype = key->port = key->protocol = 0;
    if (key->from_ifindex)
        key->to_ifindex = 0;
}

INLINE void add_counts(struct tally *sum, const struct tally *counts)
{
    if (counts->connections)
        __sync_fetch_and_add(&sum->connections, counts->connections);
    if (counts->answered)
        __sync_fetch_and_add(&sum->answered, counts->answered);
    __sync_fetch_and_add(&sum->packets, counts->packets);
    __sync_fetch_and_add(&sum->bytes, counts->bytes);
}

// Returns whether it was counted. It may change the key. `needs` is of enum tally_need.
SHARED bool add_tally(struct tally_key *key, const struct tally *counts, __u32 needs)
{
    struct tally *sum = bpf_map_lookup_elem(&tallies, key);
    if (!sum) {
        if (!take_budget(key, needs & TALLY_IN_USE)) {
            if (needs & TALLY_IF_ROOM)
                return false;
            fold_key(key, needs & TALLY_IN_USE);
        }
        if (!bpf_map_update_elem(&tallies, key, counts, BPF_NOEXIST))
            return true;
        sum = bpf_map_lookup_elem(&tallies, key);
    }
    if (!sum && needs & TALLY_LAST_CHANCE)
        sum = array_item(&lost_tally, 0);
    if (sum)
        add_counts(sum, counts);
    return sum;
}

INLINE void key_from_query(struct tally_key *key, const struct work *work)
{
    const struct query *query = &work->query;
    *key = (struct tally_key){
        .from_ifindex = query->client_ifindex,
        .to_ifindex = query->server_ifindex,
        .ethertype = bpf_ntohs(work->ethertype),
        .port = query->port,
        .protocol = query->protocol,
    };
    if (!query->client_ifindex)
        key->from = query->client;
    if (!query->server_ifindex)
        key->to = query->server;
}

// --- A flow counts its own packets, and tells of them when it opens, is answered, is swept or ends

INLINE struct flow_end *end_at(struct flow *flow, __u32 side)
{
    return side ? &flow->ends[1] : &flow->ends[0];
}

INLINE void count_packet(struct flow *flow, const struct work *work)
{
    __sync_fetch_and_add(&flow->packets, 1);
    __sync_fetch_and_add(&flow->bytes, work->length);
}

INLINE bool has_news(const struct flow *flow)
{
    return !flow->is_second_leg &&
           (flow->packets > 0 || !flow->told_open || flow->answered != flow->told_answer);
}

VERIFIED_ONCE bool tell_flow(struct flow *flow, __u32 protocol, __u32 needs)
{
    if (!flow || !has_news(flow))
        return false;
    struct tally_key key = tally_key_of(flow, protocol);
    bool is_answered = flow->answered;
    // Two CPUs that tell at once leave a debt, which later packets pay off.
    __s64 packets = flow->packets, bytes = flow->bytes;
    const struct tally counts = {!flow->told_open, is_answered && !flow->told_answer,
                                 packets > 0 ? packets : 0, bytes > 0 ? bytes : 0};
    if (!add_tally(&key, &counts, needs | (is_answered ? TALLY_IN_USE : 0)))
        return false;
    flow->told_open = true;
    flow->told_answer = is_answered;
    __sync_fetch_and_add(&flow->packets, -(__s64)counts.packets);
    __sync_fetch_and_add(&flow->bytes, -(__s64)counts.bytes);
    return true;
}
