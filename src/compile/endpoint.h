// A link, with what one round of the compiler has worked out for it.
#pragma once

#include "compile/rule_set.h"

struct endpoint {
    const struct link *link;
    struct rights rights;
    const struct rule_set *sets[LINK_SET_COUNT];
    struct link_record record;
};

// Its place in `address_identities`.
static inline int address_rank(const struct ip *address)
{
    return !ip_is_v4(address) + ip_is_link_local_v6(address);
}

// Whether policy lets either of them open some connection to the other.
bool endpoints_may_talk(const struct endpoint *a, const struct endpoint *b);
// Whether the engine's resolver, asked by this workload, would go where the workload may not.
bool endpoint_may_not_forward(const struct endpoint *endpoint);
