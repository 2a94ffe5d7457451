// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The maps, and the working memory of one packet.
#pragma once

#include "packet.h"

#define MAP(name, map_type, key_type, value_type, size, flags)                                     \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_##map_type);                                                     \
        __type(key, key_type);                                                                     \
        __type(value, value_type);                                                                 \
        __uint(max_entries, size);                                                                 \
        __uint(map_flags, flags);                                                                  \
    } name SEC(".maps") __weak

// The connection that is being judged, or that a refusal is about.
struct query {
    struct address client, server;
    __u32 client_ifindex, server_ifindex;
    __u16 port;
    __u8 protocol;
    __u8 flags;             // enum flow_flag
    __u8 client_is_unknown; // its address was replaced on the way
    __u8 audited;           // why it would be refused, but for audit mode
    __u8 is_second_leg;
    __u8 is_for_group; // and `server` is one of its receivers
};

// What ARP or neighbour discovery says.
struct neighbour {
    struct address claimed, wanted;
    __u8 mac[ETH_ALEN];
};

// It lives in a map, which spares the stack, and spares the verifier from tracking its fields.
struct work {
    __u32 borrowers;
    __u32 ifindex; // of the link whose hook this is
    __u32 length;
    __be16 ethertype;
    __u16 vlan; // 0 without a tag
    struct ethhdr ethernet;
    struct packet packet, quoted;
    struct neighbour neighbour;
    struct query query;
    struct flow_key key;
    __u32 side; // the sender's end of `key`

    struct settings settings;
    struct flow new_flow;

    struct name_key name;
};

struct flow_clock {
    struct bpf_timer timer;
    __u32 tick;
    __u16 is_running, has_spare_flows;
    __s64 flow_count;
    __u32 program_epoch; // of the program whose code the timer runs
};

struct tally_budget {
    __u32 epoch;
    __u16 noise, in_use;
};

struct ticket_key {
    __u32 ifindex, period;
    __u16 port, protocol;
};

struct ticket {
    __s64 count;
    // The last client, under whose name the proxy's second leg is counted.
    struct address client;
    __u32 client_ifindex, audited;
};

struct reply_key {
    struct address peer;
    __u16 peer_port, port;
};

struct fragment_key {
    struct address source, target;
    __u32 id, ifindex;
};

struct fragment {
    __u32 seen, reason;
};

// The way that the first fragment of a datagram took.
struct fragment_route {
    __u32 seen;
    __u32 ifindex; // 0 for the platform
    __u8 source_mac[ETH_ALEN];
    __u8 awaits_head;
};

// The first is for hooks that nothing interrupts. The others are borrowed.
#define WORK_AREAS 8

// Set by the daemon before it loads the programs.
const volatile __u32 former_flow_size __weak; // 0 unless the flow table has a new format
const volatile bool has_cgroups __weak;

// Written by the daemon.
MAP(settings, ARRAY, __u32, struct settings, 1, 0);
MAP(host_addresses, LPM_TRIE, struct block_key, __u32, 65536, BPF_F_NO_PREALLOC);
MAP(links, HASH, __u32, struct link_record, MAX_SLOTS, BPF_F_NO_PREALLOC);
MAP(slots, HASH, __u32, struct slot_holder, MAX_SLOTS, BPF_F_NO_PREALLOC);
MAP(claims, HASH, struct claim_key, struct claim, 8 * MAX_SLOTS, BPF_F_NO_PREALLOC);
MAP(peer_rules, HASH, struct peer_key, __u32, MAX_PEER_ENTRIES, BPF_F_NO_PREALLOC);
MAP(block_rules, LPM_TRIE, struct block_key, struct block, MAX_RULE_ENTRIES, BPF_F_NO_PREALLOC);
MAP(port_rules, LPM_TRIE, struct port_key, ruling, MAX_RULE_ENTRIES, BPF_F_NO_PREALLOC);
MAP(published_ports, HASH, struct published_key, struct published, 131072, BPF_F_NO_PREALLOC);
MAP(names, HASH, struct name_key, __u32, 8 * MAX_SLOTS, BPF_F_NO_PREALLOC);
MAP(cgroups, HASH, __u64, __u32, 2 * MAX_SLOTS, BPF_F_NO_PREALLOC);
MAP(older_sockets, HASH, struct older_socket_key, __u32, MAX_OLDER_SOCKETS, BPF_F_NO_PREALLOC);
MAP(calls, PROG_ARRAY, __u32, __u32, MAX_CALLS, 0);
// Holds a socket of the daemon while that admits new containers. The kernel takes it out as it
// closes.
MAP(daemon_socket, SOCKMAP, __u32, __u32, 1, 0);
MAP(xdp_ports, DEVMAP_HASH, __u32, __u32, MAX_SLOTS, 0);

// Written by the programs.
MAP(work_area, PERCPU_ARRAY, __u32, struct work, WORK_AREAS, 0);
MAP(flows, HASH, struct flow_key, struct flow, MAX_FLOWS, BPF_F_NO_PREALLOC);
MAP(former_flows, HASH, struct flow_key, struct flow, 1, BPF_F_NO_PREALLOC);
MAP(spare_flows, LRU_HASH, struct flow_key, struct flow, 8192, 0);
MAP(flow_clock, ARRAY, __u32, struct flow_clock, 1, 0);
MAP(flow_accounts, ARRAY, __u32, __s64, 2 * MAX_SLOTS, 0);
MAP(fragments, LRU_HASH, struct fragment_key, struct fragment, 4096, 0);
MAP(fragment_routes, LRU_HASH, struct fragment_key, struct fragment_route, 1024, 0);
MAP(sockets, SK_STORAGE, int, struct socket_tag, 0, BPF_F_NO_PREALLOC | BPF_F_CLONE);
MAP(tickets, LRU_HASH, struct ticket_key, struct ticket, 4096, 0);
MAP(awaited_replies, LRU_HASH, struct reply_key, __u32, 4096, 0);
MAP(tallies, HASH, struct tally_key, struct tally, MAX_TALLIES, BPF_F_NO_PREALLOC);
MAP(tally_budgets, ARRAY, __u32, struct tally_budget, 2 * MAX_SLOTS, 0);
MAP(lost_tally, ARRAY, __u32, struct tally, 1, 0);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536); // the largest page size
} doorbell SEC(".maps") __weak;

INLINE void *array_item(void *map, __u32 index)
{
    return bpf_map_lookup_elem(map, &index);
}

INLINE struct link_record *find_link(__u32 ifindex)
{
    return ifindex ? bpf_map_lookup_elem(&links, &ifindex) : NULL;
}

INLINE bool is_on_host(const struct link_record *link)
{
    return link && link->flags & LINK_ON_HOST;
}

// Quarantine holds in every mode, so this also ends audit mode for the packet.
INLINE bool is_quarantined(struct work *work, const struct link_record *link)
{
    if (!link || !(link->flags & LINK_QUARANTINED))
        return false;
    work->settings.audit = false;
    return true;
}

INLINE struct work *begin_work(struct work *work, context *ctx, __u32 ifindex)
{
    const struct settings *current = array_item(&settings, 0);
    if (!work || !current)
        return NULL;
    work->settings = *current;
    work->ifindex = ifindex;
    work->length = context_length(ctx);
    work->ethertype = context_ethertype(ctx);
    work->vlan = context_vlan(ctx);
    return work;
}

INLINE struct work *own_work(context *ctx, __u32 ifindex)
{
    return begin_work(array_item(&work_area, 0), ctx, ifindex);
}

// For a hook that an interrupt or another task may cut short on this CPU. Whoever finds itself the
// only borrower has the area.
SHARED struct work *borrow_work(void)
{
    for (__u32 i = 1; i < WORK_AREAS; i++) {
        struct work *work = array_item(&work_area, i);
        if (!work)
            break;
        __sync_fetch_and_add(&work->borrowers, 1);
        if (FRESH(work->borrowers) == 1)
            return work;
        __sync_fetch_and_add(&work->borrowers, -1);
    }
    return NULL;
}

INLINE void return_work(struct work *work)
{
    __sync_fetch_and_add(&work->borrowers, -1);
}

INLINE const struct link_policy *policy_of(const struct link_record *link, const struct work *work)
{
    return policy_in_force(link, work->settings.generation);
}

INLINE void query_from_packet(struct work *work)
{
    const struct packet *packet = &work->packet;
    work->query = (struct query){
        .client = packet->source,
        .server = packet->target,
        .protocol = packet->protocol,
        .port = has_ports(packet->protocol) ? packet->target_port : 0,
    };
}
