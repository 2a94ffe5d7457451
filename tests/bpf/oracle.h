// Policy as the APIs' text has it, step by step. It shares no code with the compiler.
#pragma once

#include "bpf/cluster.h"

struct attempt {
    const struct pod *client, *server; // NULL for an outsider
    struct ip from, to;
    uint8_t protocol;
    uint16_t port;
};

bool oracle_allows(const struct cluster *cluster, const struct attempt *attempt);
