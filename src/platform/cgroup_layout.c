#include "platform/cgroup_layout.h"

#include "base/text.h"
#include "platform/cgroup_tree.h"

#define DOCKER_PARENT "/docker"
#define PODMAN_PARENT "/libpod_parent"

char *layout_parent(const struct docker_state *docker, const char *setting)
{
    // Podman writes a slice as a path.
    const char *slash = strrchr(setting, '/');
    if (docker->cgroup_driver == CGROUP_DRIVER_SYSTEMD)
        return cgroup_path_of_slice(slash ? slash + 1 : setting);
    return docker->cgroup_driver == CGROUP_DRIVER_CGROUPFS ? cgroup_clean_path(setting) : NULL;
}

char *layout_engine_parent(const struct docker_state *docker)
{
    bool systemd = docker->cgroup_driver == CGROUP_DRIVER_SYSTEMD;
    if (docker->is_podman)
        return layout_parent(docker, systemd ? "machine.slice" : PODMAN_PARENT);
    if (docker->settings.cgroup_parent)
        return layout_parent(docker, docker->settings.cgroup_parent);
    return layout_parent(docker, systemd ? "system.slice" : DOCKER_PARENT);
}

char *layout_container_path(const struct docker_state *docker, const char *parent,
                            const char *container_id)
{
    bool systemd = docker->cgroup_driver == CGROUP_DRIVER_SYSTEMD;
    const char *prefix = systemd ? "docker-" : "";
    return xasprintf("%s/%s%s%s", parent, docker->is_podman ? "libpod-" : prefix, container_id,
                     systemd ? ".scope" : "");
}

bool layout_is_dedicated(const char *parent)
{
    return text_equal(parent, DOCKER_PARENT) || text_equal(parent, PODMAN_PARENT);
}

bool layout_is_shared(const char *parent)
{
    return !parent[0] || text_ends_with(parent, ".slice");
}

bool layout_is_helper(const char *name)
{
    return text_equal(name, "buildkit") || text_equal(name, "conmon") ||
           text_after(name, "libpod-conmon-");
}

char *layout_helper_path(const char *parent)
{
    if (layout_is_shared(parent))
        return NULL;
    return xasprintf("%s/%s", parent, text_equal(parent, PODMAN_PARENT) ? "conmon" : "buildkit");
}
