// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A test run can neither set nor read `tc_index`, so this carries it in and out in `mark`.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char relay_license[] SEC("license") = "Dual BSD/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
    __uint(max_entries, 8);
} programs SEC(".maps");

// A tail call from a function returns to that function's caller.
static __noinline int call(struct __sk_buff *skb)
{
    bpf_tail_call(skb, &programs, skb->cb[0]);
    // No verdict; hidden, or the compiler would take it for the only result.
    volatile int missing = -2;
    return missing;
}

SEC("tc")
int relay(struct __sk_buff *skb)
{
    skb->tc_index = skb->mark;
    int verdict = call(skb);
    skb->mark = skb->tc_index;
    return verdict;
}
