// Puts together what is known of the host and the engine.
#pragma once

#include "model/inventory.h"
#include "platform/docker_cgroups.h"
#include "platform/docker_owners.h"

// A link without an owner is a problem once it is this old.
#define OWNER_PATIENCE_MS 5000

struct inventory_sources {
    const struct host_state *host;
    const struct docker_state *docker;
    const struct owners *owners;
    const struct docker_cgroups *cgroups;
    const struct engine_memory *memory;
};

struct inventory *docker_inventory(const struct inventory_sources *sources, uint64_t now_ns);
