// What policy and the guards make of a connection. `explain` and `advise` both go by this.
#pragma once

#include "bastion/maps.h"
#include "compile/clauses.h"
#include "compile/rights.h"

// Remembers what it works out, so that many verdicts are cheap. Set `world`, and zero the rest.
struct judge {
    const struct world *world;
    struct table subjects; // by workload
    struct table indexes;  // by policy
    clause_list found;
    // Sorted flows ask about one workload many times in a row.
    const struct workload *last_workload;
    const struct judged_workload *last_judged;
};

struct connection {
    struct connection_end from, to;
    uint8_t protocol;
    uint16_t port;
};

enum host_guard {
    HOST_GUARD_SILENT, // it is not the guard's business
    HOST_GUARD_OWN_RESOLVER,
    HOST_GUARD_NAMED_BY_RULE,
    HOST_GUARD_HOST_GATEWAY,
    HOST_GUARD_GRANTED,
    HOST_GUARD_CLOSES_HOST,
    HOST_GUARD_CLOSES_METADATA,
};

struct verdict {
    // The host guard's or policy's, in the order in which a packet meets them; else ALLOWED.
    // Quarantine is no part of policy, and is left to the caller.
    enum refusal_reason refusal;
    enum host_guard host_guard;
    bool refuses[DIRECTION_COUNT];
    struct clause decided_by[DIRECTION_COUNT]; // the first to accept or deny; zeroed if none
    struct clause passed_by[DIRECTION_COUNT];  // the last to pass it on; likewise
};

// Told of every port of every clause that fits and accepts. `port` is NULL for a rule without
// ports.
struct clause_listener {
    void (*fits)(void *context, enum direction direction, const struct clause *clause,
                 const struct rule_port *port);
    void *context;
};

void judge_free(struct judge *judge);
const struct rights *judge_rights(struct judge *judge, const struct workload *workload);
// Those of the subject's policies that match the other end, on any port, in the order of
// the policies. Valid until the next call.
const clause_list *judge_clauses(struct judge *judge, const struct workload *subject,
                                 enum direction direction, const struct connection_end *other);
// `listener` may be NULL.
struct verdict judge_connection(struct judge *judge, const struct connection *connection,
                                const struct clause_listener *listener);
// What the guard would do if no rule and no Grant made an exception.
enum host_guard host_guard_without_policy(const struct inventory *inventory,
                                          const struct connection *connection);

// Gives an end that has only a workload the address that it would use, if it has any.
void connection_choose_version(struct connection *connection, bool prefers_v4);
// The same, preferring IPv4.
void connection_choose_addresses(struct connection *connection);
