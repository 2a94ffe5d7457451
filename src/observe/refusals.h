// What the kernel refused, summed without source ports.
#pragma once

#include <stdbool.h>

#include "base/vec.h"

struct refusal {
    const char *from, *to; // namespace/name, or an address
    const char *protocol;  // such as TCP, ICMPv6 or ARP
    uint16_t port;
    bool enforced;      // false in audit mode, where the packet passed
    bool folded;        // a sum of older records, with REFUSAL_ANY where they differed
    const char *reason; // a guard's name, or another short word
    const char *hint;   // what would lift it; may be empty
    uint64_t connections, packets, bytes;
    int64_t first_seen, last_seen; // Unix time
};

#define REFUSAL_ANY "*"

// Past these bounds, the records that were seen least recently are folded. No count is lost.
#define REFUSALS_PER_SENDER 128
#define REFUSALS_FROM_WORKLOADS 3072
#define REFUSALS_FROM_ADDRESSES 1024

struct refusals;
typedef VEC(const struct refusal *) refusal_list;

struct refusals *refusals_new(void);
void refusals_free(struct refusals *refusals);
// Adds the counts to the record with the same ends, port, reason and hint. Returns that record.
const struct refusal *refusals_add(struct refusals *refusals, const struct refusal *seen);
// Oldest first. The records last until the next `refusals_add`.
refusal_list refusals_list(const struct refusals *refusals);
