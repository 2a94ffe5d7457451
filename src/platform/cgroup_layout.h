// Where Docker and Podman put cgroups, under each driver. Paths are as in cgroup_tree.h, and belong
// to the caller.
#pragma once

#include "platform/docker_state.h"

// These two return NULL while the driver is unknown, and for a path that is relative to the
// runtime's own cgroup.
char *layout_engine_parent(const struct docker_state *docker);
char *layout_parent(const struct docker_state *docker, const char *setting);
char *layout_container_path(const struct docker_state *docker, const char *parent,
                            const char *container_id);

// An engine's default, which nothing else uses.
bool layout_is_dedicated(const char *parent);
// The root or a slice, where a service may start at any time.
bool layout_is_shared(const char *parent);
// Whether a cgroup beside containers' holds the engine's own processes: builds, or conmon.
bool layout_is_helper(const char *name);
// The one that the engine keeps under its parent, or NULL if that is shared.
char *layout_helper_path(const char *parent);
