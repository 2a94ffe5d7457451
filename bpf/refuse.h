// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The one way to drop a packet: it is counted, and the daemon is told.
#pragma once

#include "state.h"

// How many different refusals of one link are kept apart until the daemon next reads them.
#define REPORTS_PER_LINK 128

INLINE bool take_report_budget(const struct work *work, __u32 slot)
{
    struct report_budget *budget = array_item(&report_budgets, slot);
    if (!budget)
        return false;
    if (budget->epoch != work->settings.report_epoch)
        *budget = (struct report_budget){work->settings.report_epoch, 0};
    if (budget->used >= REPORTS_PER_LINK)
        return false;
    if (!budget->used++)
        bpf_ringbuf_output(&doorbell, &slot, sizeof(slot), 0);
    return true;
}

INLINE void fold_refusal(struct tally_key *key)
{
    *key = (struct tally_key){
        .from_ifindex = key->from_ifindex,
        .reason = key->reason,
        .enforced = key->enforced,
        .detail = TALLY_ONE_LINK,
    };
}

// Returns whether it was counted.
VERIFIED_ONCE bool report(const struct work *work, enum refusal_reason reason)
{
    if (!work || reason == REFUSED_QUIETLY)
        return false;
    const struct query *query = &work->query;
    struct tally_key refusal, *key = &refusal;
    *key = (struct tally_key){
        .from_ifindex = query->client_ifindex,
        .to_ifindex = query->server_ifindex,
        .ethertype = bpf_ntohs(work->ethertype),
        .port = query->port,
        .protocol = query->protocol,
        .reason = reason,
        .enforced = !work->settings.audit,
    };
    if (!query->client_ifindex)
        key->from = query->client;
    if (!query->server_ifindex)
        key->to = query->server;

    struct tally *count = bpf_map_lookup_elem(&tallies, key);
    if (!count) {
        const struct link_record *sender = find_link(query->client_ifindex);
        const struct tally zero = {};
        if (!take_report_budget(work, sender ? sender->slot : 0))
            fold_refusal(key);
        bpf_map_update_elem(&tallies, key, &zero, BPF_NOEXIST);
        count = bpf_map_lookup_elem(&tallies, key);
        if (!count)
            return false;
    }
    if (work->packet.protocol != IPPROTO_TCP || is_syn(&work->packet))
        __sync_fetch_and_add(&count->connections, 1);
    __sync_fetch_and_add(&count->packets, 1);
    __sync_fetch_and_add(&count->bytes, work->length);
    return true;
}

// In audit mode a refusal is reported on the spot, and the packet goes on as an allowed one.
INLINE enum refusal_reason unless_auditing(struct work *work, enum refusal_reason reason)
{
    if (!reason || !work->settings.audit)
        return reason;
    report(work, reason);
    return ALLOWED;
}

// TC_ACT_UNSPEC lets the link's other programs run.
INLINE int verdict(struct work *work, enum refusal_reason reason)
{
    if (!reason)
        return TC_ACT_UNSPEC;
    report(work, reason);
    return work->settings.audit ? TC_ACT_UNSPEC : TC_ACT_SHOT;
}
