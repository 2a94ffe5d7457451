// Which peers and ports of each rule the flows have used, and how.
#pragma once

#include "advise/cast.h"

// A rule that is used in more ways than this is taken to be as wide as it has to be.
#define FEW_USES 4

// One more than FEW_USES in `count` stands for many.
struct port_uses {
    uint32_t count, ports[FEW_USES]; // as in a port_span
};

struct peer_uses {
    uint32_t count;
    struct peer_use {
        const struct actor *actor; // or else
        const struct ip *address;
    } peers[FEW_USES];
};

// A rule without peers, or without ports, counts as having one.
struct rule_uses {
    struct peer_uses *peers;
    struct port_uses *ports;
    bool *parts; // for each peer, each port
};

// A zeroed one is empty.
struct rule_usage {
    struct table rules;
};

void rule_usage_free(struct rule_usage *usage);
// Judges the connection, and counts it as a use of all that it fits. An actor may be NULL.
struct verdict rule_usage_add(struct rule_usage *usage, struct judge *judge,
                              const struct connection *connection, const struct actor *from,
                              const struct actor *to);
// NULL for a rule that nothing has used.
const struct rule_uses *rule_usage_of(const struct rule_usage *usage, const struct rule *rule);

static inline uint32_t rule_peer_count(const struct rule *rule)
{
    return rule->peers.count ?: 1;
}

static inline uint32_t rule_port_count(const struct rule *rule)
{
    return rule->ports.count ?: 1;
}

// These two are NULL for the one that stands for all.
static inline const struct peer *rule_peer_at(const struct rule *rule, uint32_t index)
{
    return rule->peers.count ? &rule->peers.items[index] : NULL;
}

static inline const struct rule_port *rule_port_at(const struct rule *rule, uint32_t index)
{
    return rule->ports.count ? &rule->ports.items[index] : NULL;
}
