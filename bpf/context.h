// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What the shared code asks of a packet, whether XDP holds it or a hook that has a socket buffer.
#pragma once

#include "common.h"

#ifdef FOR_XDP

typedef struct xdp_md context;

#define MAX_HEADER_OFFSET 0x3fff

// Like the helper, which XDP has only from Linux 5.18. `size` must be a constant.
INLINE long load_bytes(context *ctx, __u64 offset, void *to, __u32 size)
{
    __asm__ volatile("" : "+r"(offset));
    if (offset > MAX_HEADER_OFFSET)
        return -1;
    const __u8 *from = (const __u8 *)(long)FRESH(ctx->data) + offset;
    if (from + size > (const __u8 *)(long)FRESH(ctx->data_end))
        return -1;
    __builtin_memcpy(to, from, size);
    return 0;
}

INLINE __u32 context_length(const context *ctx)
{
    return (long)FRESH(ctx->data_end) - (long)FRESH(ctx->data);
}

INLINE __be16 context_ethertype(context *ctx)
{
    __be16 type = 0;
    load_bytes(ctx, 2 * ETH_ALEN, &type, sizeof(type));
    return type;
}

// A tag that the sender left to the device is out of XDP's sight.
INLINE __u16 context_vlan([[maybe_unused]] const context *ctx)
{
    return 0;
}

#else

typedef struct __sk_buff context;

#define load_bytes bpf_skb_load_bytes

INLINE __u32 context_length(const context *ctx)
{
    return ctx->len;
}

INLINE __be16 context_ethertype(const context *ctx)
{
    return ctx->protocol;
}

INLINE __u16 context_vlan(const context *ctx)
{
    return ctx->vlan_present ? 0x1000 | ctx->vlan_tci : 0;
}

#endif
