// The recorded flows, held against the policy of now: what it allows, lacks and need not allow.
#pragma once

#include "observe/cast.h"

enum standing {
    FLOW_LEGITIMATE, // in use, and allowed
    FLOW_MISSING,    // in use or refused under enforcement, and not allowed
    FLOW_FOR_REVIEW,
    STANDING_COUNT,
};

// Why no rule should be made from a flow.
enum doubt {
    DOUBT_NONE,
    DOUBT_GUARD, // a spoof or inject guard, or quarantine, caught it
    DOUBT_SUMMED,
    DOUBT_DISCOVERY,
    DOUBT_OUTSIDE_NAME,
    DOUBT_MULTICAST,
    DOUBT_NO_PORTS,
    DOUBT_WORKLOAD_ADDRESS,
    DOUBT_REFUSED, // under enforcement, so nobody could answer
    DOUBT_UNANSWERED,
};

// The sum of the rows that differ only in their verdict.
struct advised_flow {
    struct flow_record record;     // its reason means something only with DOUBT_GUARD
    const struct actor *from, *to; // NULL for an address
    const struct ip *outside;      // that address; for a folded end, one that is typical of it
    struct clause allowed_by[DIRECTION_COUNT]; // zeroed where that end is open, or refuses
    enum refusal_reason refusal;               // as of now, for at least one replica
    enum standing standing;
    enum doubt doubt;
};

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

typedef VEC(struct advised_flow) advised_flows;

// It borrows from the world and the history, and must not be moved.
struct advice {
    struct cast cast;
    const struct history *history;
    const char *namespace;
    advised_flows flows; // sorted by client, server, protocol, port and address
    uint32_t counts[STANDING_COUNT];
    VEC(struct excess) excess; // in the order of the policies and their rules
    VEC(struct warning) warnings;
    bool *needs_dns; // by actor: it has reached outside addresses, presumably by name
};

// `namespace`, unless NULL, keeps only the flows with an end there, and the policies there.
void advice_init(struct advice *advice, const struct world *world, const struct history *history,
                 const char *namespace);
void advice_free(struct advice *advice);

// Why it is missing or needs review, in a few words; empty for a legitimate one.
const char *advised_flow_reason(const struct advised_flow *flow);

static inline const actor_list *excess_clients(const struct excess *excess)
{
    return excess->direction == EGRESS ? excess->subjects : excess->peers;
}

static inline const actor_list *excess_servers(const struct excess *excess)
{
    return excess->direction == EGRESS ? excess->peers : excess->subjects;
}
