// Tells the engine's bridges from others', and so sorts the host's links.
#pragma once

#include "model/inventory.h"
#include "platform/docker_state.h"
#include "platform/engine_memory.h"
#include "platform/host.h"

// Fills `bridges`, `uplinks` and `foreign_ports`.
void docker_sort_host_links(struct inventory *inventory, const struct host_state *host,
                            const struct docker_state *docker, const struct engine_memory *memory);
// Whether a veth is on a bridge that may belong to a network that the engine has not told of yet.
bool docker_has_undecided_port(const struct host_state *host, const struct docker_state *docker);
// The names to remember, sorted.
string_list docker_custom_bridges(const struct docker_state *docker);
