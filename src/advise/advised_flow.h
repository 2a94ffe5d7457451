// A flow of the history, apart from its recorded verdict, and what policy would now make of it.
#pragma once

#include "advise/cast.h"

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
    DOUBT_NAMELESS,
    DOUBT_DISCOVERY,
    DOUBT_OUTSIDE_NAME,
    DOUBT_MULTICAST,
    DOUBT_NO_PORTS,
    DOUBT_WORKLOAD_ADDRESS,
    DOUBT_REFUSED, // under enforcement, so nobody could answer
    DOUBT_SCAN,    // one of many ports that its client was refused
    DOUBT_UNANSWERED,
};

// The sum of the rows that differ only in their verdict.
struct advised_flow {
    struct flow_record record;     // its reason means something only with DOUBT_GUARD
    const struct actor *from, *to; // NULL for an address
    const struct ip *outside;      // that address; for a folded end, one that is typical of it
    struct clause decided_by[DIRECTION_COUNT]; // zeroed where no rule accepts or denies
    enum refusal_reason refusal;               // as of now, for at least one replica
    enum standing standing;
    enum doubt doubt;
    bool meets_host_guard;
};

typedef VEC(struct advised_flow) advised_flows;
typedef VEC(const struct advised_flow *) flow_refs;

// Sorted by client, server, protocol, port and address. They have their doubts, but no verdicts.
// `namespace`, unless NULL, keeps only those with an end there.
advised_flows advised_flows_of(const struct cast *cast, const struct history *history,
                               const char *namespace);
// Whether it says enough of a connection for policy to judge it, and no guard has caught it.
bool advised_flow_can_be_judged(const struct advised_flow *flow);
// UDP that passed and got no answer, as a log or a metric does.
bool advised_flow_may_be_one_way(const struct advised_flow *flow);
// It takes this many connections for each replica of either end to have its turn.
uint32_t advised_flow_turns(const struct advised_flow *flow);
struct connection advised_flow_connection(const struct advised_flow *flow, uint32_t turn);
// Why it is missing or needs review, in a few words; empty for a legitimate one.
const char *advised_flow_reason(const struct advised_flow *flow);

// The engine's resolver may ask from the host's namespace, where no flow is seen. So an actor's
// need of DNS is inferred from its other flows.
enum dns_need {
    DNS_UNNEEDED,
    DNS_WANTED, // it has tried an outside name or address, and was refused
    DNS_NEEDED, // it has used one
};

// One for each actor. The caller frees them.
enum dns_need *dns_needs_of(const struct cast *cast, const advised_flows *flows);
struct connection dns_connection(const struct workload *client, const struct resolver *resolver,
                                 uint8_t protocol);
// Removes the refused questions for outside names of those that may now ask.
void advised_flows_drop_settled(advised_flows *flows, struct judge *judge);
// On the first of its servers that it may not ask; zeroed if there is none.
struct verdict judge_resolvers(struct judge *judge, const struct workload *client);
// Whether policy lets it ask each of its servers.
bool may_ask_resolvers(struct judge *judge, const struct workload *client);
