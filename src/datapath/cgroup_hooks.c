#include "datapath/cgroup_hooks.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"
#include "datapath/pins.h"

static const struct {
    enum program program;
    enum bpf_attach_type type;
    const char *name;
} kinds[] = {
    {PROGRAM_SOCKET_IN, BPF_CGROUP_INET_INGRESS, "in"},
    {PROGRAM_SOCKET_OUT, BPF_CGROUP_INET_EGRESS, "out"},
    {PROGRAM_SOCKET, BPF_CGROUP_INET_SOCK_CREATE, "socket"},
};

struct parent {
    int links[ARRAY_SIZE(kinds)];
    struct cgroup_cover cover;
    bool is_wanted;
};

static void free_parent(void *value)
{
    struct parent *parent = value;
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        close_fd(&parent->links[i]);
    free(parent);
}

void cgroup_hooks_free(struct cgroup_hooks *hooks)
{
    table_clear(&hooks->parents, free_parent);
}

// 0 for a link that someone has detached.
static unsigned program_of(int link)
{
    struct bpf_link_info info = {0};
    uint32_t size = sizeof(info);
    bool is_attached =
        link >= 0 && !bpf_obj_get_info_by_fd(link, &info, &size) && info.cgroup.cgroup_id;
    return is_attached ? info.prog_id : 0;
}

static int ensure(const struct kernel *kernel, const struct cgroup *cgroup, struct parent *parent,
                  size_t kind, bool take_over)
{
    int program = kernel->programs[kinds[kind].program], *link = &parent->links[kind];
    AUTO_FREE char *pin = xasprintf("%s/" PINS_OF_CGROUPS "/%" PRIu64 "-%s", kernel->pin_dir,
                                    cgroup->id, kinds[kind].name);
    if (*link < 0)
        *link = bpf_obj_get(pin);
    unsigned attached = program_of(*link);
    if (attached)
        return take_over && attached != kernel->program_ids[kinds[kind].program]
                   ? bpf_link_update(*link, program, NULL)
                   : 0;
    close_fd(link);
    unlink(pin);
    AUTO_CLOSE int folder = open(cgroup->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -errno;
    AUTO_CLOSE int made = bpf_link_create(program, folder, kinds[kind].type, NULL);
    int code = made < 0 ? made : bpf_obj_pin(made, pin);
    if (!code)
        *link = MOVE_FD(made);
    parent->cover.is_new = true;
    return code;
}

static void remove_unwanted(struct cgroup_hooks *hooks)
{
    TABLE_EACH(entry, &hooks->parents)
        if (!((struct parent *)entry->value)->is_wanted)
            free_parent(table_remove(&hooks->parents, entry->key, entry->key_size));
    AUTO(globfree) glob_t pins = pins_list(hooks->kernel->pin_dir, PINS_OF_CGROUPS "/*");
    for (size_t i = 0; i < pins.gl_pathc; i++) {
        uint64_t id = strtoull(strrchr(pins.gl_pathv[i], '/') + 1, NULL, 10);
        if (!table_get(&hooks->parents, &id, sizeof(id)))
            unlink(pins.gl_pathv[i]);
    }
}

void cgroup_hooks_update(struct cgroup_hooks *hooks, const struct inventory *inventory,
                         bool take_over)
{
    if (!hooks->kernel->has_cgroups)
        return;
    TABLE_EACH(entry, &hooks->parents)
        ((struct parent *)entry->value)->is_wanted = false;
    VEC_EACH(wanted, inventory->cgroup_parents) {
        const struct cgroup *cgroup = &wanted->cgroup;
        struct parent *parent = table_get(&hooks->parents, &cgroup->id, sizeof(cgroup->id));
        if (!parent) {
            parent = NEW(struct parent);
            memset(parent->links, -1, sizeof(parent->links));
            table_put(&hooks->parents, &cgroup->id, sizeof(cgroup->id), parent);
        }
        parent->is_wanted = true;
        parent->cover = (struct cgroup_cover){0};
        for (size_t kind = 0; kind < ARRAY_SIZE(kinds) && !parent->cover.failure; kind++)
            parent->cover.failure = ensure(hooks->kernel, cgroup, parent, kind, take_over);
    }
    if (take_over)
        remove_unwanted(hooks);
}

bool cgroup_hooks_are_intact(const struct cgroup_hooks *hooks)
{
    TABLE_EACH(entry, &hooks->parents) {
        const struct parent *parent = entry->value;
        for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
            if (parent->is_wanted && !parent->cover.failure && !program_of(parent->links[i]))
                return false;
    }
    return true;
}

bool cgroup_hooks_have_failures(const struct cgroup_hooks *hooks)
{
    TABLE_EACH(entry, &hooks->parents)
        if (((const struct parent *)entry->value)->cover.failure)
            return true;
    return false;
}

struct cgroup_cover cgroup_hooks_cover(const struct cgroup_hooks *hooks,
                                       const struct inventory *inventory,
                                       const struct cgroup *cgroup)
{
    struct cgroup_cover cover = {hooks->kernel->has_cgroups ? -ENOENT : -EOPNOTSUPP};
    VEC_EACH(each, inventory->cgroup_parents) {
        const char *below = text_after(cgroup->path, each->cgroup.path);
        const struct parent *parent =
            table_get(&hooks->parents, &each->cgroup.id, sizeof(each->cgroup.id));
        if (parent && below && (!*below || *below == '/') && (cover.failure || cover.is_new))
            cover = parent->cover;
    }
    return cover;
}
