// Builds Ethernet frames. Checksums are left out, since the programs read none.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/ip.h"

// Offsets in a frame.
#define AT_SOURCE_MAC 6
#define AT_ETHERTYPE 12
#define AT_IP 14
#define AT_V4_LENGTH 16
#define AT_V4_SOURCE 26
#define AT_V4_PAYLOAD 34
#define AT_V6_LENGTH 18
#define AT_V6_SOURCE 22
#define AT_V6_PAYLOAD 54
#define AT_ARP_MAC 22
#define AT_ARP_SOURCE 28

// One end of a conversation.
struct party {
    unsigned ifindex; // 0 for an outsider
    struct mac mac;
    struct ip address;
    uint16_t port; // or the id of an echo
    uint32_t sequence;
};

struct frame {
    uint8_t bytes[320];
    size_t size;
};

uint16_t frame_get16(const struct frame *frame, size_t at);
void frame_set16(struct frame *frame, size_t at, unsigned value);
void frame_append(struct frame *frame, const void *data, size_t size);

struct frame frame_tcp(struct party from, struct party to, uint8_t flags);
// A protocol's first packet, and the answer to it. IPPROTO_ICMP is an echo in either IP version.
struct frame frame_opening(struct party client, struct party server, uint8_t protocol);
struct frame frame_answer(struct party client, struct party server, uint8_t protocol);
// An ARP request or a neighbour solicitation.
struct frame frame_question(struct party asker, struct ip wanted);

// `size` is a multiple of 4.
void frame_add_options(struct frame *frame, const void *options, size_t size);
// Puts an IPv6 extension header in front of the others. `size` is a multiple of 8.
void frame_add_extension(struct frame *frame, uint8_t type, size_t size);
// The fragment that holds `size` bytes of the packet's payload, from `offset`.
struct frame frame_fragment(struct frame whole, uint16_t id, size_t offset, size_t size);
