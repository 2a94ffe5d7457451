// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// How the programs and the daemon alike make a flow's key.
#pragma once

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
