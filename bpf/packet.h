// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Parses an IP packet. Headers are copied out, so they may lie anywhere in the buffer.
#pragma once

#include <linux/ip.h>
#include <linux/ipv6.h>

#include "context.h"

#define MAX_EXTENSION_HEADERS 6
#define MAX_IP_OPTIONS 8

#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04
#define TCP_ACK 0x10
#define TCP_URG 0x20

enum packet_kind {
    PACKET_FLOW,      // belongs to a connection
    PACKET_ERROR,     // ICMP that quotes another packet
    PACKET_MESSAGE,   // other ICMP
    PACKET_TAIL,      // a fragment after the first
    PACKET_QUESTION,  // an ARP request or neighbour solicitation
    PACKET_STATEMENT, // an ARP reply, a gratuitous request or a neighbour advertisement
    PACKET_REPORT,    // of multicast membership, or a router solicitation
    PACKET_ROUTER,    // an advertisement, redirect or membership query
};

struct packet {
    struct address source, target;
    __u32 transport, end; // offsets
    __u32 fragment_id;
    __u32 sequence, acknowledgement;
    __u16 source_port, target_port;
    __u8 protocol, kind;
    __u8 is_fragment, is_source_routed;
    __u8 tcp_flags, header_size, is_echo_reply;
};

struct tcp_header {
    __be16 source, target;
    __be32 sequence, acknowledgement;
    __u8 words, flags;
};

struct icmp_header {
    __u8 type, code;
    __be16 checksum, id, sequence;
};

struct extension_header {
    __u8 next, length;
    __be16 fragment_offset;
    __be32 fragment_id;
};

INLINE bool is_syn(const struct packet *packet)
{
    return (packet->tcp_flags & (TCP_SYN | TCP_ACK)) == TCP_SYN;
}

INLINE bool is_link_upkeep(const struct packet *packet)
{
    return packet->kind >= PACKET_QUESTION;
}

INLINE bool has_ports(__u8 protocol)
{
    return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP || protocol == IPPROTO_SCTP;
}

// True too for options that can't be read to their end.
SHARED bool options_route(context *ctx, __u32 offset, __u32 end)
{
    for (int i = 0; i < MAX_IP_OPTIONS && offset < end; i++) {
        __u8 option[2];
        if (load_bytes(ctx, offset, option, sizeof(option)) || option[0] == IPOPT_LSRR ||
            option[0] == IPOPT_SSRR)
            return true;
        if (option[0] == IPOPT_END)
            return false;
        offset += option[0] == IPOPT_NOOP ? 1 : option[1];
    }
    return offset < end;
}

INLINE bool parse_v4(context *ctx, __u32 offset, struct packet *packet)
{
    struct iphdr header;
    if (load_bytes(ctx, offset, &header, sizeof(header)) || header.version != 4 || header.ihl < 5)
        return false;
    packet->source = map_v4(header.saddr);
    packet->target = map_v4(header.daddr);
    packet->protocol = header.protocol;
    packet->transport = offset + header.ihl * 4;
    // An offloaded packet of more than 64 KB says 0.
    packet->end = header.tot_len ? offset + bpf_ntohs(header.tot_len) : context_length(ctx);
    if (header.frag_off & bpf_htons(0x3fff)) {
        packet->is_fragment = true;
        packet->fragment_id = header.id | (__u32)header.protocol << 16;
        if (header.frag_off & bpf_htons(0x1fff))
            packet->kind = PACKET_TAIL;
    }
    if (header.ihl > 5)
        packet->is_source_routed = options_route(ctx, offset + sizeof(header), packet->transport);
    return true;
}

INLINE bool is_extension(__u8 protocol)
{
    return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
           protocol == IPPROTO_FRAGMENT || protocol == IPPROTO_DSTOPTS || protocol == IPPROTO_AH;
}

SHARED bool skip_extensions(context *ctx, struct packet *packet)
{
    for (int i = 0; i < MAX_EXTENSION_HEADERS && is_extension(packet->protocol); i++) {
        struct extension_header header;
        if (load_bytes(ctx, packet->transport, &header, sizeof(header)))
            return false;
        __u8 current = packet->protocol;
        packet->protocol = header.next;
        if (current == IPPROTO_ROUTING)
            packet->is_source_routed = true;
        if (current != IPPROTO_FRAGMENT) {
            packet->transport +=
                current == IPPROTO_AH ? (header.length + 2) * 4 : (header.length + 1) * 8;
            continue;
        }
        if (packet->is_fragment)
            return false;
        packet->is_fragment = true;
        packet->fragment_id = header.fragment_id;
        packet->transport += sizeof(header);
        if (header.fragment_offset & bpf_htons(0xfff8)) {
            packet->kind = PACKET_TAIL;
            return true;
        }
    }
    return !is_extension(packet->protocol);
}

INLINE bool parse_v6(context *ctx, __u32 offset, struct packet *packet)
{
    struct ipv6hdr header;
    if (load_bytes(ctx, offset, &header, sizeof(header)) || header.version != 6)
        return false;
    packet->source = *(struct address *)&header.saddr;
    packet->target = *(struct address *)&header.daddr;
    packet->protocol = header.nexthdr;
    packet->transport = offset + sizeof(header);
    packet->end = header.payload_len ? packet->transport + bpf_ntohs(header.payload_len)
                                     : context_length(ctx);
    // A mapped address would be taken for IPv4.
    if (is_v4(&packet->source) || is_v4(&packet->target))
        return false;
    return !is_extension(packet->protocol) || skip_extensions(ctx, packet);
}

INLINE enum packet_kind icmp_kind(__u8 type)
{
    switch (type) {
    case 0: // echo reply
    case 8: // echo request
        return PACKET_FLOW;
    case 3:  // unreachable
    case 11: // time exceeded
    case 12: // parameter problem
        return PACKET_ERROR;
    case 5: // redirect
    case 9: // router advertisement
        return PACKET_ROUTER;
    default:
        return PACKET_MESSAGE;
    }
}

INLINE enum packet_kind icmp6_kind(__u8 type)
{
    switch (type) {
    case 1 ... 4:
        return PACKET_ERROR;
    case 128: // echo request
    case 129: // echo reply
        return PACKET_FLOW;
    case 131: // listener report
    case 132: // listener done
    case 133: // router solicitation
    case 143: // listener report, version 2
        return PACKET_REPORT;
    case 130: // listener query
    case 134: // router advertisement
    case 137: // redirect
        return PACKET_ROUTER;
    case 135:
        return PACKET_QUESTION;
    case 136:
        return PACKET_STATEMENT;
    default:
        return PACKET_MESSAGE;
    }
}

// The header must lie inside the packet's stated length, or a later fragment could supply it.
INLINE bool load_transport(context *ctx, const struct packet *packet, void *header, __u32 size)
{
    return packet->transport + size <= packet->end &&
           !load_bytes(ctx, packet->transport, header, size);
}

SHARED bool parse_control(context *ctx, struct packet *packet)
{
    struct icmp_header header;
    if (!load_transport(ctx, packet, &header, sizeof(header)))
        return false;
    if (packet->protocol == IPPROTO_IGMP) {
        packet->kind = header.type == 0x11 ? PACKET_ROUTER : PACKET_REPORT;
        return true;
    }
    packet->kind =
        packet->protocol == IPPROTO_ICMP ? icmp_kind(header.type) : icmp6_kind(header.type);
    if (packet->kind == PACKET_FLOW) {
        packet->source_port = packet->target_port = bpf_ntohs(header.id);
        packet->is_echo_reply = header.type == 0 || header.type == 129;
    }
    return !packet->is_fragment || !is_link_upkeep(packet);
}

// An ICMP error may quote as little as eight bytes of the transport header.
INLINE bool parse_transport(context *ctx, struct packet *packet, bool quoted)
{
    struct tcp_header header;
    if (packet->protocol == IPPROTO_TCP && !quoted) {
        if (!load_transport(ctx, packet, &header, sizeof(header)))
            return false;
        packet->tcp_flags = header.flags;
        packet->header_size = (header.words >> 4) * 4;
        packet->sequence = header.sequence;
        packet->acknowledgement = header.acknowledgement;
    } else if (has_ports(packet->protocol)) {
        packet->header_size = 8;
        if (!load_transport(ctx, packet, &header, 8))
            return false;
    } else if (is_v4(&packet->source)
                   ? packet->protocol == IPPROTO_ICMP || packet->protocol == IPPROTO_IGMP
                   : packet->protocol == IPPROTO_ICMPV6) {
        return parse_control(ctx, packet);
    } else {
        return true;
    }
    packet->source_port = bpf_ntohs(header.source);
    packet->target_port = bpf_ntohs(header.target);
    return true;
}

SHARED bool parse_ip(context *ctx, __be16 ethertype, __u32 offset, struct packet *packet,
                     bool quoted)
{
    *packet = (struct packet){};
    if (ethertype == bpf_htons(ETH_P_IP)) {
        if (!parse_v4(ctx, offset, packet))
            return false;
    } else if (ethertype != bpf_htons(ETH_P_IPV6) || !parse_v6(ctx, offset, packet)) {
        return false;
    }
    return packet->kind == PACKET_TAIL || parse_transport(ctx, packet, quoted);
}
