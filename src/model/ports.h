// Sets of (protocol, port) pairs.
#pragma once

#include <netinet/in.h>

#include "base/vec.h"

// A run of `protocol << 16 | port`, both ends included. A protocol without ports uses port 0.
struct port_span {
    uint32_t first, last;
};

#define PORT_SPAN(protocol, first, last)                                                           \
    ((struct port_span){(uint32_t)(protocol) << 16 | (first), (uint32_t)(protocol) << 16 | (last)})
// Also the protocols that have no ports.
#define PORT_SPAN_ALL ((struct port_span){0, 0xffffff})

// Push spans in any order, then normalise before any other call.
typedef VEC(struct port_span) port_set;

void ports_normalise(port_set *set);
bool ports_contain(const port_set *set, uint8_t protocol, uint16_t port);
bool ports_overlap(const port_set *a, const port_set *b);
// The caller frees it.
port_set ports_common(const port_set *a, const port_set *b);
// Those of `a` that `b` lacks. The caller frees it.
port_set ports_without(const port_set *a, const port_set *b);

// "TCP", "UDP", "SCTP", "ICMP" or "ICMPv6"; NULL for the others.
const char *protocol_name(uint8_t protocol);
// TCP, UDP or SCTP, in either case; 0 for anything else.
uint8_t protocol_from_name(const char *name);
// From 1 to 65535.
bool port_parse_number(const char *text, uint16_t *port);
// "8080", "8080/tcp" or "53/udp".
bool port_parse(const char *text, uint8_t *protocol, uint16_t *port);
