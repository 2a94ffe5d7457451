// The recorded flows, held against the policy of now: what it allows, lacks and need not allow.
#pragma once

#include "advise/advised_flow.h"

// One peer and one port of a rule, which no flow has used.
struct excess {
    struct clause clause;
    const struct rule_port *port; // NULL for a rule without ports
    enum direction direction;
    unsigned line; // of the part to remove: the port, the peer or the whole rule
    // Whom the policy selects, and whom the peer matches. Either may be empty.
    const actor_list *subjects, *peers;
};

enum warning_kind {
    WARNING_WIDE,
    WARNING_SHADOWED,
    WARNING_SELECTS_NOTHING,
    WARNING_NO_DNS,
};

struct warning {
    enum warning_kind kind;
    const struct object *object; // NULL if strict mode is the cause
    unsigned line;
    char *text; // holds users' text as it is
};

// It borrows from the world and the history, and must not be moved.
struct advice {
    struct cast cast;
    const struct history *history;
    const char *namespace;
    advised_flows flows; // sorted by client, server, protocol, port and address
    uint32_t counts[STANDING_COUNT];
    VEC(struct excess) excess; // in the order of the policies and their rules
    VEC(struct warning) warnings;
    enum dns_need *dns_needs; // by actor
};

// `namespace`, unless NULL, keeps only the flows with an end there, and the policies there.
void advice_init(struct advice *advice, const struct world *world, const struct history *history,
                 const char *namespace);
// Only the cast, the flows and the needs of DNS, which no policy bears on. All are for review.
void advice_init_unjudged(struct advice *advice, const struct world *world,
                          const struct history *history, const char *namespace);
void advice_free(struct advice *advice);

// Whether that namespace is one that it is about.
static inline bool advice_covers(const struct advice *advice, const char *namespace)
{
    return !advice->namespace || strcmp(advice->namespace, namespace) == 0;
}

static inline const actor_list *excess_clients(const struct excess *excess)
{
    return excess->direction == EGRESS ? excess->subjects : excess->peers;
}

static inline const actor_list *excess_servers(const struct excess *excess)
{
    return excess->direction == EGRESS ? excess->peers : excess->subjects;
}
