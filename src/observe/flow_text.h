// Puts a row of the history into words.
#pragma once

#include "base/buffer.h"
#include "observe/history.h"

#define FLOW_NAMELESS "a workload that ended before the daemon could name it"
#define FLOW_ANY "*"

// "allow", "deny" or "would-deny".
const char *flow_verdict(const struct flow_name *name);
// A guard's name, "policy" or "quarantine"; empty for ALLOWED.
const char *refusal_word(enum refusal_reason reason);
// What would lift a refusal, or what else there is to say of the row. May be empty.
const char *flow_hint(const struct flow_record *record);
// Such as TCP, ICMPv6, ARP or FLOW_ANY.
struct address_text flow_protocol(const struct flow_name *name);

enum flow_role {
    FLOW_FROM = FOLDED_FROM,
    FLOW_TO = FOLDED_TO,
};

static inline const struct flow_peer *flow_peer(const struct flow_name *name, enum flow_role role)
{
    return role == FLOW_FROM ? &name->from : &name->to;
}

// Adds namespace/name, an address or FLOW_ANY, fit for a terminal. Returns its width there.
int flow_add_peer(struct buffer *out, const struct flow_name *name, enum flow_role role);
// Adds the JSON members from, to, protocol and port, with no braces.
void flow_add_json_name(struct buffer *out, const struct flow_name *name);
// Adds the members connections, answered, packets, bytes, firstSeen and lastSeen, each after a
// comma.
void flow_add_json_counts(struct buffer *out, const struct flow_record *record);
// As RFC 3339 has it, in UTC.
void flow_add_time(struct buffer *out, uint32_t unix_time);
