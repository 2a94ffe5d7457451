// The connection to the engine: agrees on a version, hears events, lists, and starts over after
// any break. The state stays as it was while the engine is away.
#pragma once

#include "base/loop.h"
#include "platform/docker_state.h"

struct docker;

// `changed` must not call back.
int docker_new(struct docker **docker, struct loop *loop, const char *socket_path,
               void (*changed)(void *context), void *context, struct error *error);
void docker_free(struct docker *docker);

const struct docker_state *docker_state(const struct docker *docker);
// Lists the engine afresh, or tries at once to connect.
void docker_look(struct docker *docker);
// Since when the latest look has been under way.
uint64_t docker_look_ns(const struct docker *docker);
void docker_list_networks(struct docker *docker);
void docker_read_endpoints(struct docker *docker, const char *network_id);
void docker_read_container(struct docker *docker, const char *container_id);
// Returns true if no answer is awaited. The first time after a listing, that completes it.
bool docker_settle(struct docker *docker);
void docker_report_problems(const struct docker *docker, string_list *problems);
