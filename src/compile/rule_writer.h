// Where compiled rules go as they are made. They mean nothing until a link names their set.
#pragma once

#include "base/ip.h"
#include "bastion/maps.h"

enum rule_map {
    PEER_RULES,
    BLOCK_RULES,
    PORT_RULES,
    RULE_MAP_COUNT,
};

struct rule_writer {
    void *context;
    int (*put)(void *context, enum rule_map map, const void *key, const void *value);
    int failure;      // the first; nothing is written after it
    unsigned garbage; // a bit for each map that holds entries which are no longer needed
};

static inline void write_rule(struct rule_writer *writer, enum rule_map map, const void *key,
                              const void *value)
{
    if (!writer->failure)
        writer->failure = writer->put(writer->context, map, key, value);
}

static inline struct address to_address(const struct ip *ip)
{
    struct address address;
    memcpy(&address, ip, sizeof(address));
    return address;
}

static inline struct ip from_address(const struct address *address)
{
    struct ip ip;
    memcpy(&ip, address, sizeof(ip));
    return ip;
}

static inline struct block_key cidr_key(uint32_t set, const struct cidr *cidr)
{
    return (struct block_key){BLOCK_KEY_FIXED_BITS + cidr->length, set,
                              ip_is_v4(&cidr->base) ? BLOCK_V4 : BLOCK_V6, to_address(&cidr->base)};
}
