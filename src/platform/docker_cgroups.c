#include "platform/docker_cgroups.h"

#include "base/text.h"
#include "platform/cgroup_layout.h"
#include "platform/cgroup_tree.h"

// One pass over the hierarchy.
struct survey {
    struct docker_cgroups *cgroups;
    const struct docker_state *docker;
    char *parent;     // the engine's, or NULL
    bool is_told;     // by the engine's settings
    bool is_guess;    // it is the default, and nothing has confirmed it
    string_list seen; // the folders that are watched already
};

void docker_cgroups_init(struct docker_cgroups *cgroups, const char *mount,
                         struct folder_watch *watch)
{
    *cgroups = (struct docker_cgroups){
        .mount = mount,
        .watch = watch,
        .own_path = mount ? cgroup_of_this_process(mount) : NULL,
    };
}

static void placement_free(void *pointer)
{
    struct placement *placement = pointer;
    free(placement->path);
    free(placement);
}

static void forget_findings(struct docker_cgroups *cgroups)
{
    VEC_EACH(parent, cgroups->parents)
        free(parent->cgroup.path);
    VEC_FREE(cgroups->parents);
    VEC_FREE(cgroups->host_cgroups);
    free(MOVE(cgroups->engine_parent));
    cgroups->holds_only_containers = false;
    cgroups->failure.text[0] = '\0';
}

void docker_cgroups_free(struct docker_cgroups *cgroups)
{
    forget_findings(cgroups);
    table_clear(&cgroups->placements, placement_free);
    folder_watch_free(MOVE(cgroups->watch));
    free(MOVE(cgroups->own_path));
    free(MOVE(cgroups->learned_parent));
}

const struct placement *docker_cgroups_find(const struct docker_cgroups *cgroups,
                                            const char *container_id)
{
    return table_get(&cgroups->placements, container_id, strlen(container_id) + 1);
}

static void choose_engine_parent(struct survey *survey, const struct engine_memory *memory)
{
    const struct docker_state *docker = survey->docker;
    const char *known = survey->cgroups->learned_parent;
    known = known ? known : memory->cgroup_parent;
    free(survey->parent);
    survey->parent = layout_engine_parent(docker);
    survey->is_told = survey->parent && (docker->is_podman || docker->settings.has_flags);
    survey->is_guess = !survey->is_told && !known;
    if (survey->is_told || !known)
        return;
    free(survey->parent);
    survey->parent = xstrdup(known);
}

static void add_host_cgroup(struct docker_cgroups *cgroups, const char *path)
{
    uint64_t id = cgroup_id(cgroups->mount, path);
    VEC_EACH(known, cgroups->host_cgroups)
        if (*known == id)
            return;
    if (id)
        VEC_PUSH(cgroups->host_cgroups, id);
}

// Watches a folder that may hold containers, and notes what else is the host's in it.
static void look_into(struct survey *survey, const char *path)
{
    struct docker_cgroups *cgroups = survey->cgroups;
    if (string_list_has(&survey->seen, path))
        return;
    VEC_PUSH(survey->seen, xstrdup(path));
    AUTO_FREE char *folder = xasprintf("%s%s", cgroups->mount, path);
    int err = folder_watch_add(cgroups->watch, folder);
    if (err)
        fail_system(&cgroups->failure, err, "cannot watch %s for new containers", folder);
    if (!path[0])
        return;
    string_list children = cgroup_children(cgroups->mount, path);
    VEC_EACH(name, children) {
        AUTO_FREE char *child = xasprintf("%s/%s", path, *name);
        if (layout_is_helper(*name) ||
            (cgroups->own_path && cgroup_is_within(cgroups->own_path, child) &&
             cgroup_is_named_for(*name, NULL)))
            add_host_cgroup(cgroups, child);
        uint64_t id = cgroup_is_named_for(*name, NULL) ? cgroup_id(cgroups->mount, child) : 0;
        cgroups->newest = id > cgroups->newest ? id : cgroups->newest;
    }
    string_list_free(&children);
}

static void add_parent(struct docker_cgroups *cgroups, const char *path, bool holds_only_containers)
{
    uint64_t id = path[0] ? cgroup_id(cgroups->mount, path) : 0;
    VEC_EACH(known, cgroups->parents) {
        if (known->cgroup.id == id) {
            known->holds_only_containers |= holds_only_containers;
            return;
        }
    }
    if (id)
        VEC_PUSH(cgroups->parents,
                 (struct cgroup_parent){{xasprintf("%s%s", cgroups->mount, path), id},
                                        holds_only_containers});
}

static bool holds_only_containers(const char *mount, const char *path)
{
    if (layout_is_dedicated(path))
        return true;
    if (layout_is_shared(path) || cgroup_has_processes(mount, path))
        return false;
    bool only = true;
    string_list children = cgroup_children(mount, path);
    VEC_EACH(name, children)
        only &= cgroup_is_named_for(*name, NULL) || layout_is_helper(*name);
    string_list_free(&children);
    return only;
}

static void make_engine_parent(struct docker_cgroups *cgroups, const char *path)
{
    cgroup_make(cgroups->mount, path);
    // So that its first process need not wait for us.
    AUTO_FREE char *helper = layout_helper_path(path);
    if (helper)
        cgroup_make(cgroups->mount, helper);
}

static void add_engine_parent(struct survey *survey, const struct engine_memory *memory)
{
    struct docker_cgroups *cgroups = survey->cgroups;
    if (!survey->parent)
        return;
    if (!survey->is_guess)
        make_engine_parent(cgroups, survey->parent);
    look_into(survey, survey->parent);
    // Early in a boot, the services that share it have not started yet.
    bool was_shared = !survey->docker->listed && memory->cgroup_parent &&
                      text_equal(memory->cgroup_parent, survey->parent) &&
                      !memory->holds_only_containers;
    cgroups->holds_only_containers =
        !was_shared && holds_only_containers(cgroups->mount, survey->parent);
    add_parent(cgroups, survey->parent, cgroups->holds_only_containers);
    if (!survey->is_guess && survey->parent[0])
        cgroups->engine_parent = xstrdup(survey->parent);
}

static bool try_path(const char *mount, struct placement *placement, const char *path)
{
    placement->id = path ? cgroup_id(mount, path) : 0;
    if (placement->id && path != placement->path) {
        free(placement->path);
        placement->path = xstrdup(path);
    }
    return placement->id;
}

static void locate(struct survey *survey, const struct docker_container *container,
                   const char *parent, struct placement *placement)
{
    const char *mount = survey->cgroups->mount;
    AUTO_FREE char *expected =
        parent ? layout_container_path(survey->docker, parent, container->id) : NULL;
    bool had_cgroup = placement->id;
    placement->searched &= container->running;
    if (try_path(mount, placement, expected) || try_path(mount, placement, placement->path))
        return;
    // The cgroup of one that ends is gone before the engine says so.
    placement->searched |= had_cgroup;
    if (!container->running || placement->searched)
        return;
    placement->searched = true;
    AUTO_FREE char *found = cgroup_of_container(mount, container->id);
    try_path(mount, placement, found);
}

// Its sockets are judged where it is, which need not be where it was expected.
static void cover(struct survey *survey, const struct placement *placement)
{
    AUTO_FREE char *parent = cgroup_parent_path(placement->path);
    look_into(survey, parent);
    if (parent[0])
        add_parent(survey->cgroups, parent, false);
    else if (!placement->is_bastion)
        add_parent(survey->cgroups, placement->path, true);
}

static struct placement *placement_of(struct docker_cgroups *cgroups, const char *id)
{
    struct placement *placement = table_get(&cgroups->placements, id, strlen(id) + 1);
    if (!placement) {
        placement = NEW(struct placement);
        table_put(&cgroups->placements, id, strlen(id) + 1, placement);
    }
    return placement;
}

static void place(struct survey *survey, const struct docker_container *container)
{
    struct docker_cgroups *cgroups = survey->cgroups;
    const struct docker_state *docker = survey->docker;
    const struct docker_container *owner = docker_namespace_owner(docker, container);
    bool on_host = owner && text_equal(owner->network_mode, "host");
    bool is_judged = on_host || (owner && docker_is_on_inner_network(docker, owner)) ||
                     (!owner && docker_cgroups_find(cgroups, container->id));
    AUTO_FREE char *own_parent =
        container->cgroup_parent ? layout_parent(docker, container->cgroup_parent) : NULL;
    // Each of Podman's pods has a conmon of its own.
    if (own_parent && (is_judged || (docker->is_podman && container->running)))
        look_into(survey, own_parent);
    if (!is_judged)
        return;
    if (own_parent)
        add_parent(cgroups, own_parent, false);

    struct placement *placement = placement_of(cgroups, container->id);
    placement->on_host |= on_host;
    locate(survey, container, container->cgroup_parent ? own_parent : survey->parent, placement);
    placement->is_bastion =
        placement->id && cgroups->own_path && cgroup_is_within(cgroups->own_path, placement->path);
    if (placement->id)
        cover(survey, placement);
}

// Any container without a parent of its own shows where the engine's is.
static void learn_engine_parent(struct survey *survey)
{
    struct docker_cgroups *cgroups = survey->cgroups;
    TABLE_EACH(entry, &survey->docker->containers) {
        const struct docker_container *container = entry->value;
        if (!container->running || !container->has_host_config || container->cgroup_parent)
            continue;
        struct placement *placement = placement_of(cgroups, container->id);
        locate(survey, container, survey->parent, placement);
        if (placement->id) {
            cgroups->learned_parent = cgroup_parent_path(placement->path);
            return;
        }
    }
}

static void forget_removed(struct docker_cgroups *cgroups, const struct docker_state *docker)
{
    TABLE_EACH(entry, &cgroups->placements)
        if (!docker_find_container(docker, (const char *)entry->key))
            placement_free(table_remove(&cgroups->placements, entry->key, entry->key_size));
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct cgroup_parent *)a)->cgroup.path,
                  ((const struct cgroup_parent *)b)->cgroup.path);
}

static int by_id(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

void docker_cgroups_update(struct docker_cgroups *cgroups, const struct docker_state *docker,
                           const struct engine_memory *memory)
{
    if (!cgroups->mount)
        return;
    forget_findings(cgroups);
    forget_removed(cgroups, docker);
    struct survey survey = {cgroups, docker};
    choose_engine_parent(&survey, memory);
    if (docker->listed && !survey.is_told && !cgroups->learned_parent) {
        learn_engine_parent(&survey);
        choose_engine_parent(&survey, memory);
    }
    add_engine_parent(&survey, memory);
    if (docker->listed)
        TABLE_EACH(entry, &docker->containers)
            place(&survey, entry->value);
    folder_watch_sweep(cgroups->watch);
    VEC_SORT(cgroups->parents, by_path);
    VEC_SORT(cgroups->host_cgroups, by_id);
    string_list_free(&survey.seen);
    free(survey.parent);
}

void docker_cgroups_remove_unused(const struct docker_cgroups *cgroups)
{
    const char *parent = cgroups->engine_parent;
    AUTO_FREE char *helper = parent ? layout_helper_path(parent) : NULL;
    // A slice is systemd's to remove.
    if (!helper)
        return;
    cgroup_remove(cgroups->mount, helper);
    cgroup_remove(cgroups->mount, parent);
}
