// Everyone that advice can be about: the services that run, and those that the history remembers.
#pragma once

#include "base/buffer.h"
#include "compile/verdict.h"
#include "observe/history.h"

struct actor {
    struct party *party;          // for its titles; the cast's own if no row names it
    const char *namespace, *name; // the service's
    // Never empty: if none runs, one stands in with the labels that it last had.
    VEC(const struct workload *) replicas;
    uint32_t index; // in the cast
    bool is_running, owns_party;
};

typedef VEC(const struct actor *) actor_list;

// It borrows from the world and the history, so it lasts only until either changes.
struct cast {
    VEC(struct actor *) actors; // sorted by namespace and name
    struct world world;         // also knows the namespaces of those that have gone
    struct judge judge;

    struct table by_party, selections, addresses;
    struct buffer key;
};

void cast_init(struct cast *cast, const struct world *world, const struct history *history);
void cast_free(struct cast *cast);
// NULL for NULL.
const struct actor *cast_actor(const struct cast *cast, const struct party *party);
// Those of which the subject matches a replica, in order. The cast keeps the list.
const actor_list *cast_select(struct cast *cast, const struct subject *subject);
// Likewise for a peer of a rule, by labels or by address. NULL stands for every peer.
const actor_list *cast_match(struct cast *cast, const struct peer *peer);
// Whether a running workload has it, other than as the host's.
bool cast_has_address(const struct cast *cast, const struct ip *address);
