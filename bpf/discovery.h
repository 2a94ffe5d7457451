// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The `discovery` guard: Bastion answers ARP and neighbour discovery in place of the workloads.
#pragma once

#include "frame.h"
#include "refuse.h"
#include "spoof.h"

#define NEIGHBOUR_ADVERTISEMENT 136
#define ADVERTISEMENT_ROUTER 0x80000000
#define ADVERTISEMENT_SOLICITED 0x40000000
#define ADVERTISEMENT_OVERRIDE 0x20000000

struct advertisement {
    __be32 version;
    __be16 length;
    __u8 protocol, hop_limit;
    struct address source, target;
    struct neighbour_header header;
    struct neighbour_option option;
};

INLINE bool may_discover(const struct link_record *a, const struct link_record *b)
{
    const struct link_record *newer = a->version > b->version ? a : b;
    __u32 slot = (newer == a ? b->slot : a->slot) & (MAX_SLOTS - 1);
    return newer->visible[slot / 8] >> slot % 8 & 1;
}

SHARED struct link_record *find_neighbour(const struct link_record *link,
                                          const struct address *address)
{
    const struct claim *claim = find_address_claim(address, link->bridge);
    return claim && claim->bridge == link->bridge ? find_link(claim->ifindex) : NULL;
}

SHARED long write_arp_reply(struct __sk_buff *skb, const struct work *work,
                            const struct link_record *owner)
{
    struct arp reply = {
        .hardware = bpf_htons(1),
        .protocol = bpf_htons(ETH_P_IP),
        .mac_size = ETH_ALEN,
        .address_size = 4,
        .operation = bpf_htons(ARP_REPLY),
        .sender = work->neighbour.wanted.words[3],
        .target = work->neighbour.claimed.words[3],
    };
    copy_mac(reply.sender_mac, owner->mac);
    copy_mac(reply.target_mac, work->neighbour.mac);
    return bpf_skb_store_bytes(skb, ETH_HLEN, &reply, sizeof(reply), 0);
}

SHARED long write_advertisement(struct __sk_buff *skb, const struct work *work,
                                const struct link_record *owner)
{
    const __u32 size = sizeof(struct neighbour_header) + sizeof(struct neighbour_option);
    __u32 flags = ADVERTISEMENT_SOLICITED | ADVERTISEMENT_OVERRIDE |
                  (owner->flags & LINK_ROUTER ? ADVERTISEMENT_ROUTER : 0);
    struct advertisement reply = {
        .version = bpf_htonl(6 << 28),
        .length = bpf_htons(size),
        .protocol = IPPROTO_ICMPV6,
        .hop_limit = 255,
        .source = work->neighbour.wanted,
        .target = work->packet.source,
        .header = {NEIGHBOUR_ADVERTISEMENT, 0, 0, bpf_htonl(flags), work->neighbour.wanted},
        .option = {OPTION_TARGET_MAC, 1},
    };
    copy_mac(reply.option.mac, owner->mac);
    __u32 sum = bpf_csum_diff(NULL, 0, reply.source.words, 2 * sizeof(struct address) + size,
                              bpf_htonl(size + IPPROTO_ICMPV6));
    sum = (sum & 0xffff) + (sum >> 16);
    reply.header.checksum = ~(sum + (sum >> 16));
    return bpf_skb_change_tail(skb, ETH_HLEN + sizeof(reply), 0) ||
           bpf_skb_store_bytes(skb, ETH_HLEN, &reply, sizeof(reply), 0);
}

INLINE int answer(struct __sk_buff *skb, struct work *work, const struct link_record *owner)
{
    struct ethhdr *ethernet = &work->ethernet;
    bool is_arp = work->ethertype == bpf_htons(ETH_P_ARP);
    // Duplicate address detection, for an address that the asker could never use.
    if (!is_arp && is_unspecified(&work->packet.source))
        return TC_ACT_SHOT;
    copy_mac(ethernet->h_dest, ethernet->h_source);
    copy_mac(ethernet->h_source, owner->mac);
    if (bpf_skb_store_bytes(skb, 0, ethernet, ETH_HLEN, 0) ||
        (is_arp ? write_arp_reply(skb, work, owner) : write_advertisement(skb, work, owner)))
        return TC_ACT_SHOT;
    if (owner->flags & LINK_INNER)
        return (int)bpf_redirect(skb->ifindex, BPF_F_INGRESS);
    return deliver(skb, skb->ifindex);
}

// A question about the gateway, an outsider or a granted address goes on to the bridge.
INLINE int handle_question(struct __sk_buff *skb, struct work *work,
                           const struct link_record *asker)
{
    const struct link_record *owner = find_neighbour(asker, &work->neighbour.wanted);
    if (!owner || owner->ifindex == asker->ifindex)
        return TC_ACT_UNSPEC;
    work->query.server_ifindex = owner->ifindex;
    if (!may_discover(asker, owner))
        return verdict(work, REFUSED_DISCOVERY);
    if (work->settings.audit || owner->flags & LINK_UNMANAGED)
        return TC_ACT_UNSPEC;
    return answer(skb, work, owner);
}

// Whether a question or statement that the bridge offers is for this link's ears.
SHARED enum refusal_reason filter_neighbour_talk(const struct work *work,
                                                 const struct link_record *sender,
                                                 const struct link_record *receiver)
{
    const struct neighbour *said = &work->neighbour;
    if (receiver->flags & LINK_UNMANAGED)
        return ALLOWED;
    const struct link_record *owner = find_neighbour(receiver, &said->claimed);
    if (owner && !sender && !same_mac(said->mac, owner->mac))
        return REFUSED_INJECT;
    if (work->packet.kind == PACKET_QUESTION)
        return may_use_address(receiver, &said->wanted) ? ALLOWED : REFUSED_QUIETLY;
    if (!owner || (sender && sender->flags & LINK_UNMANAGED))
        return ALLOWED;
    // What is left is true. The daemon announces a new workload; an inner link does so itself.
    return (!sender || sender->flags & LINK_INNER) && owner->ifindex != receiver->ifindex &&
                   may_discover(receiver, owner)
               ? ALLOWED
               : REFUSED_QUIETLY;
}
