#include "bpf/frames.h"

#include <assert.h>
#include <net/ethernet.h>

#define AT_V4_ID 18
#define AT_V4_FRAGMENT 20
#define AT_V6_NEXT 20
#define TRANSPORT_SIZE 32

uint16_t frame_get16(const struct frame *frame, size_t at)
{
    return frame->bytes[at] << 8 | frame->bytes[at + 1];
}

void frame_set16(struct frame *frame, size_t at, unsigned value)
{
    frame->bytes[at] = value >> 8;
    frame->bytes[at + 1] = value;
}

void frame_append(struct frame *frame, const void *data, size_t size)
{
    assert(frame->size + size <= sizeof(frame->bytes));
    memcpy(frame->bytes + frame->size, data, size);
    frame->size += size;
}

static bool is_v4(const struct frame *frame)
{
    return frame_get16(frame, AT_ETHERTYPE) == ETHERTYPE_IP;
}

static void state_length(struct frame *frame)
{
    if (is_v4(frame))
        frame_set16(frame, AT_V4_LENGTH, frame->size - AT_IP);
    else
        frame_set16(frame, AT_V6_LENGTH, frame->size - AT_V6_PAYLOAD);
}

static void append_address(struct frame *frame, const struct ip *address)
{
    size_t offset = ip_is_v4(address) ? IP_V4_OFFSET : 0;
    frame_append(frame, address->bytes + offset, sizeof(*address) - offset);
}

static struct frame ethernet(struct mac from, struct mac to, uint16_t type)
{
    struct frame frame = {0};
    frame_append(&frame, &to, sizeof(to));
    frame_append(&frame, &from, sizeof(from));
    frame_append(&frame, &(uint16_t){htons(type)}, sizeof(type));
    return frame;
}

static struct frame ip_packet(struct party from, struct party to, uint8_t protocol,
                              const uint8_t payload[TRANSPORT_SIZE])
{
    bool v4 = ip_is_v4(&from.address);
    struct frame frame = ethernet(from.mac, to.mac, v4 ? ETHERTYPE_IP : ETHERTYPE_IPV6);
    if (v4)
        frame_append(&frame, (uint8_t[12]){0x45, [8] = 64, protocol}, 12);
    else
        frame_append(&frame, (uint8_t[8]){0x60, [6] = protocol, 255}, 8);
    append_address(&frame, &from.address);
    append_address(&frame, &to.address);
    frame_append(&frame, payload, TRANSPORT_SIZE);
    state_length(&frame);
    return frame;
}

struct frame frame_tcp(struct party from, struct party to, uint8_t flags)
{
    uint8_t header[TRANSPORT_SIZE] = {
        from.port >> 8, from.port, to.port >> 8, to.port, [12] = TRANSPORT_SIZE / 4 << 4, flags};
    memcpy(header + 4, (uint32_t[]){htonl(from.sequence), htonl(to.sequence)}, 8);
    return ip_packet(from, to, IPPROTO_TCP, header);
}

static struct frame datagram(struct party from, struct party to, uint8_t protocol)
{
    const uint8_t header[TRANSPORT_SIZE] = {from.port >> 8, from.port, to.port >> 8, to.port};
    return ip_packet(from, to, protocol, header);
}

static struct frame echo(struct party from, struct party to, uint16_t id, bool is_reply)
{
    static const uint8_t types[2][2] = {{128, 129}, {8, 0}};
    bool v4 = ip_is_v4(&from.address);
    const uint8_t header[TRANSPORT_SIZE] = {types[v4][is_reply], [4] = id >> 8, id};
    return ip_packet(from, to, v4 ? IPPROTO_ICMP : IPPROTO_ICMPV6, header);
}

struct frame frame_opening(struct party client, struct party server, uint8_t protocol)
{
    if (protocol == IPPROTO_ICMP)
        return echo(client, server, client.port, false);
    return protocol == IPPROTO_TCP ? frame_tcp(client, server, TH_SYN)
                                   : datagram(client, server, protocol);
}

struct frame frame_answer(struct party client, struct party server, uint8_t protocol)
{
    if (protocol == IPPROTO_ICMP)
        return echo(server, client, client.port, true);
    return protocol == IPPROTO_TCP ? frame_tcp(server, client, TH_SYN | TH_ACK)
                                   : datagram(server, client, protocol);
}

struct frame frame_question(struct party asker, struct ip wanted)
{
    if (!ip_is_v4(&wanted)) {
        const struct party everyone = {.mac = {{0x33, 0x33, [5] = 1}},
                                       .address = {{0xff, 0x02, [15] = 1}}};
        uint8_t solicitation[TRANSPORT_SIZE] = {135, [24] = 1, 1};
        memcpy(solicitation + 8, &wanted, sizeof(wanted));
        memcpy(solicitation + 26, &asker.mac, sizeof(asker.mac));
        return ip_packet(asker, everyone, IPPROTO_ICMPV6, solicitation);
    }
    const struct mac everyone = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}}, unknown = {0};
    struct frame frame = ethernet(asker.mac, everyone, ETHERTYPE_ARP);
    frame_append(&frame, (uint8_t[]){0, 1, 8, 0, 6, 4, 0, 1}, 8);
    frame_append(&frame, &asker.mac, sizeof(asker.mac));
    append_address(&frame, &asker.address);
    frame_append(&frame, &unknown, sizeof(unknown));
    append_address(&frame, &wanted);
    return frame;
}

static uint8_t *open_gap(struct frame *frame, size_t at, size_t size)
{
    assert(frame->size + size <= sizeof(frame->bytes));
    memmove(frame->bytes + at + size, frame->bytes + at, frame->size - at);
    frame->size += size;
    state_length(frame);
    return memset(frame->bytes + at, 0, size);
}

void frame_add_options(struct frame *frame, const void *options, size_t size)
{
    memcpy(open_gap(frame, AT_V4_PAYLOAD, size), options, size);
    frame->bytes[AT_IP] += size / 4;
}

void frame_add_extension(struct frame *frame, uint8_t type, size_t size)
{
    uint8_t *header = open_gap(frame, AT_V6_PAYLOAD, size);
    header[0] = frame->bytes[AT_V6_NEXT];
    header[1] = type == IPPROTO_AH ? size / 4 - 2 : size / 8 - 1;
    frame->bytes[AT_V6_NEXT] = type;
}

struct frame frame_fragment(struct frame whole, uint16_t id, size_t offset, size_t size)
{
    struct frame part = whole;
    part.size = is_v4(&whole) ? AT_V4_PAYLOAD : AT_V6_PAYLOAD;
    frame_append(&part, whole.bytes + part.size + offset, size);
    bool has_more = part.size + offset < whole.size;
    state_length(&part);
    if (is_v4(&whole)) {
        frame_set16(&part, AT_V4_ID, id);
        frame_set16(&part, AT_V4_FRAGMENT, offset / 8 | has_more << 13);
    } else {
        frame_add_extension(&part, IPPROTO_FRAGMENT, 8);
        frame_set16(&part, AT_V6_PAYLOAD + 2, offset | has_more);
        frame_set16(&part, AT_V6_PAYLOAD + 6, id);
    }
    return part;
}
