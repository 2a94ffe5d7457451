// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What some of a set's rules make of one port. A peer is looked up by its labels, by its address
// and as anyone; each finding keeps its rule's rank, so the three can be joined in any order.
#pragma once

#include <linux/types.h>

enum ruling_action {
    RULING_SILENT,
    RULING_PASS,
    RULING_DENY,
    RULING_ACCEPT,
};

#define RULING_ACTION_BITS 2
#define RULING_ACTION_MASK ((1U << RULING_ACTION_BITS) - 1)

// Each half is `rank << RULING_ACTION_BITS | action`, and the higher rank wins. The upper half is
// the Admin tier's. The lower is for all that comes after, where nothing is left to pass to.
typedef __u64 ruling;

#define NO_RULING 0ULL
// Nothing overrules it. A set with only NetworkPolicy has no other.
#define FINAL_ACCEPT (~0ULL)

#define RULING_INLINE static inline __attribute__((always_inline, unused))

RULING_INLINE ruling ruling_join(ruling a, ruling b)
{
    __u32 lower = (__u32)a > (__u32)b ? a : b;
    return (a > b ? a : b) >> 32 << 32 | lower;
}

RULING_INLINE int ruling_allows(ruling found)
{
    __u32 admin = found >> 32 & RULING_ACTION_MASK;
    return (admin >= RULING_DENY ? admin : found & RULING_ACTION_MASK) == RULING_ACCEPT;
}
