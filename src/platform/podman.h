// Where Podman's answers differ from Docker's. Its Docker-like view of a network names no bridge,
// and shows each member of a pod as an endpoint, so its own view is read and the endpoints are
// taken from the containers.
#pragma once

#include "platform/docker_state.h"

#define PODMAN_API_ROOT "/v4.0.0"
#define PODMAN_NETWORK_LIST "/libpod/networks/json"

// From /version.
bool podman_is_the_engine(const cJSON *version);
// An element of PODMAN_NETWORK_LIST. NULL if it lacks the essentials.
struct docker_network *podman_parse_network(const cJSON *object);
// Replaces the endpoints of every network.
void podman_derive_endpoints(struct docker_state *state);
// Whether containers in this mode are on Podman's networks, or on none at all.
bool podman_is_plain_mode(const char *network_mode);
