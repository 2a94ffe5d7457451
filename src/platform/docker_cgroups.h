// Finds the cgroups in which the engine runs containers. A container's own appears before its first
// instruction, while the engine says nothing, so the folders are watched.
#pragma once

#include "model/inventory.h"
#include "platform/docker_state.h"
#include "platform/engine_memory.h"
#include "platform/folder_watch.h"

// Kept for a container whose sockets Bastion has to judge.
struct placement {
    char *path;  // where its cgroup is or last was; NULL if it was never found
    uint64_t id; // 0 while it has none
    // It outlasts the container whose namespace this one shares.
    bool on_host;
    bool is_bastion; // this daemon runs in it
    bool searched;   // the whole hierarchy was, during this run of it
};

// The cgroup of a container goes before the engine says that it has ended. Takes NULL.
static inline bool placement_has_ended(const struct placement *placement)
{
    return placement && placement->path && !placement->id;
}

struct docker_cgroups {
    const char *mount; // NULL without a v2 hierarchy
    struct folder_watch *watch;
    char *own_path;       // of this process, or NULL
    char *learned_parent; // where a container turned up, if the engine's settings do not tell

    // The engine's, unless that is unknown or only a guess.
    char *engine_parent;
    bool holds_only_containers;
    VEC(struct cgroup_parent) parents; // sorted by path
    VEC(uint64_t) host_cgroups;        // sorted
    uint64_t newest;                   // the highest id that a container's cgroup has had
    struct table placements;           // by container id
    struct error failure;              // or ""
};

// Takes over `watch`.
void docker_cgroups_init(struct docker_cgroups *cgroups, const char *mount,
                         struct folder_watch *watch);
void docker_cgroups_free(struct docker_cgroups *cgroups);

// Makes the engine's parent if it is missing.
void docker_cgroups_update(struct docker_cgroups *cgroups, const struct docker_state *docker,
                           const struct engine_memory *memory);
// Removes what that made, unless it is in use.
void docker_cgroups_remove_unused(const struct docker_cgroups *cgroups);

// NULL if there is none.
const struct placement *docker_cgroups_find(const struct docker_cgroups *cgroups,
                                            const char *container_id);
