// Keeps a `struct docker_state` up to date during one connection to the engine. An event only
// says what to read again, so a missed or repeated one does no lasting harm.
#pragma once

#include "platform/docker_state.h"
#include "platform/fetcher.h"

struct docker_mirror;

struct docker_mirror *docker_mirror_new(struct loop *loop, struct http *http, const char *api_root,
                                        struct docker_state *state, void (*changed)(void *context),
                                        void *context);
void docker_mirror_free(struct docker_mirror *mirror);

// Lists containers and networks, and reads those that differ from the state.
void docker_mirror_list(struct docker_mirror *mirror);
void docker_mirror_take_event(struct docker_mirror *mirror, const cJSON *event);
// These three do nothing if they are being read already.
void docker_mirror_list_networks(struct docker_mirror *mirror);
void docker_mirror_read_endpoints(struct docker_mirror *mirror, const char *network_id);
void docker_mirror_read_container(struct docker_mirror *mirror, const char *container_id);

// Both lists have come since the mirror was made.
bool docker_mirror_has_lists(const struct docker_mirror *mirror);
const struct fetcher *docker_mirror_fetcher(const struct docker_mirror *mirror);
