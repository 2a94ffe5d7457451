// Asks the engine about the links that nothing is known of yet.
#pragma once

#include "platform/docker.h"
#include "platform/docker_owners.h"

#define NEVER UINT64_MAX

// Returns when to think of it again, or NEVER.
uint64_t docker_ask_about_links(struct docker *docker, const struct host_state *host,
                                const struct owners *owners, uint64_t now_ns);
