// Addresses and prefixes of both IP versions, in one form.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"

// IPv4 is stored mapped, as ::ffff:a.b.c.d.
struct ip {
    alignas(4) uint8_t bytes[16];
};

// `length` counts bits of the mapped form, so an IPv4 /24 has 120. Host bits are zero.
struct cidr {
    struct ip base;
    uint32_t length;
};

struct mac {
    uint8_t bytes[6];
};

typedef VEC(struct ip) ip_list;
typedef VEC(struct cidr) cidr_list;

#define IP_V4_OFFSET 12
#define IP_V4_PREFIX_BITS 96
#define IP_BITS 128

// Returned by value, so that `ip_text(&a).text` can be an argument.
struct address_text {
    char text[64];
};

// `family` is AF_INET or AF_INET6, and `bytes` is in network order.
struct ip ip_from_bytes(int family, const void *bytes);
bool ip_parse(const char *text, struct ip *ip);
struct address_text ip_text(const struct ip *ip);
bool ip_is_v4(const struct ip *ip);
bool ip_is_unspecified(const struct ip *ip);
bool ip_is_loopback(const struct ip *ip);
bool ip_is_link_local_v6(const struct ip *ip);
bool ip_equal(const struct ip *a, const struct ip *b);
bool ip_list_has(const ip_list *list, const struct ip *ip);

struct cidr cidr_make(struct ip ip, unsigned length);
// Needs the slash. Host bits are cleared.
bool cidr_parse(const char *text, struct cidr *cidr);
struct address_text cidr_text(const struct cidr *cidr);
// An IPv6 prefix holds no IPv4 address, not even ::/0.
bool cidr_contains(const struct cidr *cidr, const struct ip *ip);
bool cidr_covers(const struct cidr *outer, const struct cidr *inner);

bool mac_parse(const char *text, struct mac *mac);
struct address_text mac_text(const struct mac *mac);
bool mac_equal(const struct mac *a, const struct mac *b);
