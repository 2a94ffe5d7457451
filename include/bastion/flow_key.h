// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// How the programs and the daemon alike make a flow's keys.
#pragma once

#include <linux/if_ether.h>

#include "bastion/maps.h"

// Returns the source's end.
static inline __attribute__((always_inline)) __u32 order_flow_key(struct flow_key *key,
                                                                  const struct address *source,
                                                                  __u16 source_port,
                                                                  const struct address *target,
                                                                  __u16 target_port, __u8 protocol)
{
    __u32 side = source_port > target_port;
    for (int i = 0; i < 4; i++)
        if (source->words[i] != target->words[i])
            side = source->words[i] > target->words[i];
    if (side)
        *key = (struct flow_key){{*target, *source}, {target_port, source_port}, protocol};
    else
        *key = (struct flow_key){{*source, *target}, {source_port, target_port}, protocol};
    return side;
}

// The one that it is counted under.
static inline __attribute__((always_inline)) struct tally_key tally_key_of(const struct flow *flow,
                                                                           __u8 protocol)
{
    const struct flow_end *client = flow->client ? &flow->ends[1] : &flow->ends[0];
    const struct flow_end *server = !flow->client ? &flow->ends[1] : &flow->ends[0];
    struct tally_key key = {
        .from_ifindex = client->ifindex,
        .to_ifindex = server->ifindex,
        .ethertype = ETH_P_IP,
        .port = flow->port,
        .protocol = protocol,
        .reason = flow->generation ? flow->audited : NOT_JUDGED,
    };
    if (!key.from_ifindex)
        key.from = client->address;
    if (!key.to_ifindex)
        key.to = server->address;
    return key;
}
