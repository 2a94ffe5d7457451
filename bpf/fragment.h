// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A fragment after the first has no ports. It shares the verdict of its first.
#pragma once

#include "state.h"

#define FRAGMENT_SECONDS 60

INLINE struct fragment_key fragment_key(const struct work *work)
{
    const struct packet *packet = &work->packet;
    return (struct fragment_key){packet->source, packet->target, packet->fragment_id,
                                 work->ifindex};
}

SHARED void remember_head(const struct work *work, enum refusal_reason reason)
{
    struct fragment_key key = fragment_key(work);
    struct fragment head = {now_seconds(), reason};
    bpf_map_update_elem(&fragments, &key, &head, BPF_ANY);
}

// NULL if the tail has overtaken it. Such a tail passes where policy allows some port, and is never
// reassembled unless its head passes too.
SHARED const struct fragment *find_head(const struct work *work)
{
    struct fragment_key key = fragment_key(work);
    const struct fragment *head = bpf_map_lookup_elem(&fragments, &key);
    return head && now_seconds() - head->seen <= FRAGMENT_SECONDS ? head : NULL;
}
