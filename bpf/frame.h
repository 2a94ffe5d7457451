// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Parses an Ethernet frame. ARP and neighbour discovery come out in one form.
#pragma once

#include "stamp.h"

#define MAX_NEIGHBOUR_OPTIONS 4
#define OPTION_SOURCE_MAC 1
#define OPTION_TARGET_MAC 2

#define ARP_REQUEST 1
#define ARP_REPLY 2

struct arp {
    __be16 hardware, protocol;
    __u8 mac_size, address_size;
    __be16 operation;
    __u8 sender_mac[ETH_ALEN];
    __be32 sender;
    __u8 target_mac[ETH_ALEN];
    __be32 target;
} __attribute__((packed, aligned(2)));

struct neighbour_option {
    __u8 type, words;
    __u8 mac[ETH_ALEN];
} __attribute__((aligned(2)));

struct neighbour_header {
    __u8 type, code;
    __u16 checksum;
    __be32 flags;
    struct address subject;
};

SHARED bool parse_arp(struct __sk_buff *skb, struct work *work)
{
    struct packet *packet = &work->packet;
    struct arp arp;
    *packet = (struct packet){};
    if (bpf_skb_load_bytes(skb, ETH_HLEN, &arp, sizeof(arp)) ||
        arp.protocol != bpf_htons(ETH_P_IP) || arp.mac_size != ETH_ALEN || arp.address_size != 4)
        return false;
    packet->source = work->neighbour.claimed = map_v4(arp.sender);
    packet->target = work->neighbour.wanted = map_v4(arp.target);
    copy_mac(work->neighbour.mac, arp.sender_mac);
    bool asks = arp.operation == bpf_htons(ARP_REQUEST) && arp.sender != arp.target;
    packet->kind = asks ? PACKET_QUESTION : PACKET_STATEMENT;
    return true;
}

SHARED bool parse_discovery(struct __sk_buff *skb, struct work *work)
{
    const struct packet *packet = &work->packet;
    struct neighbour_header header;
    if (!load_transport(skb, packet, &header, sizeof(header)) || is_v4(&header.subject))
        return false;
    work->neighbour.wanted = header.subject;
    work->neighbour.claimed = packet->kind == PACKET_QUESTION ? packet->source : header.subject;
    copy_mac(work->neighbour.mac, work->ethernet.h_source);

    bool has_mac = false;
    __u32 offset = packet->transport + sizeof(header);
    for (int i = 0; i < MAX_NEIGHBOUR_OPTIONS && offset < packet->end; i++) {
        struct neighbour_option option;
        if (bpf_skb_load_bytes(skb, offset, &option, sizeof(option)))
            return false;
        if (option.type == OPTION_SOURCE_MAC || option.type == OPTION_TARGET_MAC) {
            if (has_mac)
                return false;
            has_mac = true;
            copy_mac(work->neighbour.mac, option.mac);
        }
        offset += option.words * 8;
    }
    return offset >= packet->end;
}

INLINE bool is_about_neighbours(const struct packet *packet)
{
    return packet->kind == PACKET_QUESTION || packet->kind == PACKET_STATEMENT;
}

INLINE bool parse_frame(struct __sk_buff *skb, struct work *work)
{
    if (bpf_skb_load_bytes(skb, 0, &work->ethernet, ETH_HLEN))
        return false;
    if (work->ethertype == bpf_htons(ETH_P_ARP))
        return parse_arp(skb, work);
    return parse_ip(skb, work->ethertype, ETH_HLEN, &work->packet, false) &&
           (!is_about_neighbours(&work->packet) || parse_discovery(skb, work));
}

// Delivers a frame inside the namespace at the far end of a link.
INLINE int deliver(struct __sk_buff *skb, __u32 ifindex)
{
    skb->tc_index = STAMP_DELIVERED;
    // The host's end took the frame for someone else's.
    bpf_skb_change_type(skb, PACKET_HOST);
    return (int)bpf_redirect_peer(ifindex, 0);
}
