// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What every part of the programs needs.
#pragma once

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/pkt_cls.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "bastion/maps.h"

#define INLINE static __always_inline __attribute__((unused))
// One copy of the code, with a stack frame of its own. Older kernels allow only 8 nested frames.
#define SHARED static __noinline __attribute__((unused))
// The same, and verified once, not on each path that leads to it. Its pointers may be NULL.
#define VERIFIED_ONCE __weak __noinline

// Reads it again, though the compiler believes that nothing has changed it.
#define FRESH(field) (*(const volatile typeof(field) *)&(field))

#define copy_mac(to, from) __builtin_memcpy(to, from, ETH_ALEN)

INLINE bool same_mac(const __u8 *left, const __u8 *right)
{
    const __u16 *a = (const void *)left, *b = (const void *)right;
    return !((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]));
}

INLINE bool is_group_mac(const __u8 *mac)
{
    return mac[0] & 1;
}

INLINE struct address map_v4(__be32 address)
{
    return (struct address){{0, 0, bpf_htonl(0xffff), address}};
}

INLINE bool is_v4(const struct address *address)
{
    return !(address->words[0] | address->words[1] | (address->words[2] ^ bpf_htonl(0xffff)));
}

INLINE bool same_address(const struct address *a, const struct address *b)
{
    return !((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]) |
             (a->words[2] ^ b->words[2]) | (a->words[3] ^ b->words[3]));
}

INLINE bool is_unspecified(const struct address *address)
{
    return !(address->words[0] | address->words[1] | address->words[3]) &&
           (!address->words[2] || is_v4(address));
}

INLINE bool is_link_local(const struct address *address)
{
    return (address->words[0] & bpf_htonl(0xffc00000)) == bpf_htonl(0xfe800000);
}

INLINE bool is_loopback(const struct address *address)
{
    const struct address loopback = {{0, 0, 0, bpf_htonl(1)}};
    return is_v4(address) ? bpf_ntohl(address->words[3]) >> 24 == 127
                          : same_address(address, &loopback);
}

// Multicast, or the broadcast address of no particular subnet.
INLINE bool is_group(const struct address *address)
{
    if (is_v4(address))
        return bpf_ntohl(address->words[3]) >> 28 == 0xe || address->words[3] == 0xffffffff ||
               !address->words[3];
    return bpf_ntohl(address->words[0]) >> 24 == 0xff;
}

INLINE __u32 now_seconds(void)
{
    return bpf_ktime_get_coarse_ns() / 1000000000;
}
