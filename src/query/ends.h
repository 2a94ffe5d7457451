// What the user means by an end of a connection: an address, a workload, its replicas or a Service.
#pragma once

#include "base/error.h"
#include "model/service.h"
#include "model/world.h"

struct query_scope {
    const struct world *world;
    const service_list *services; // NULL in the daemon
    const char *namespace;        // of a name that is given without one; may be NULL
};

// One of those that an end stands for.
struct candidate {
    const struct workload *workload; // NULL for an address outside
    uint16_t port;                   // of a destination
};

struct named_end {
    char *title;
    VEC(struct candidate) candidates;
    bool is_address;
    struct ip address;
    const struct service *service;  // that it was reached by
    const struct service *namesake; // that has the name of these workloads
};

// `port` is 0 for the source, which can't be a Service.
int named_end_find(const struct query_scope *scope, const char *text, uint8_t protocol,
                   uint16_t port, struct named_end *end, struct error *error);
void named_end_free(struct named_end *end);
