#include "platform/cgroup_tree.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/text.h"
#include "platform/small_file.h"

#define ID_LENGTH 64
#define MAX_SEARCH_DEPTH 8
#define SLICE ".slice"

const char *cgroup_mount(void)
{
    static const char *const places[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    struct statfs system;
    for (size_t i = 0; i < ARRAY_SIZE(places); i++)
        if (statfs(places[i], &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC)
            return places[i];
    return NULL;
}

static bool read_status(const char *mount, const char *path, struct stat *status)
{
    AUTO_FREE char *folder = xasprintf("%s%s", mount, path);
    return stat(folder, status) == 0 && S_ISDIR(status->st_mode);
}

uint64_t cgroup_id(const char *mount, const char *path)
{
    struct stat status;
    return read_status(mount, path, &status) ? status.st_ino : 0;
}

string_list cgroup_children(const char *mount, const char *path)
{
    string_list names = {0};
    AUTO_FREE char *folder = xasprintf("%s%s", mount, path);
    DIR *entries = opendir(folder);
    if (!entries)
        return names;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (entry->d_type == DT_DIR && !text_equal(entry->d_name, ".") &&
            !text_equal(entry->d_name, ".."))
            VEC_PUSH(names, xstrdup(entry->d_name));
    closedir(entries);
    string_list_sort(&names);
    return names;
}

// One a line. Those of another pid namespace show as 0.
static char *processes_of(const char *mount, const char *path)
{
    AUTO_FREE char *file = xasprintf("%s%s/cgroup.procs", mount, path);
    return small_file_text(file, NULL);
}

bool cgroup_has_processes(const char *mount, const char *path)
{
    AUTO_FREE char *processes = processes_of(mount, path);
    return processes[0];
}

void cgroup_make(const char *mount, const char *path)
{
    if (!path[0] || cgroup_id(mount, path))
        return;
    AUTO_FREE char *parent = cgroup_parent_path(path);
    AUTO_FREE char *folder = xasprintf("%s%s", mount, path);
    cgroup_make(mount, parent);
    mkdir(folder, 0755);
}

void cgroup_remove(const char *mount, const char *path)
{
    AUTO_FREE char *folder = xasprintf("%s%s", mount, path);
    rmdir(folder);
}

struct search {
    const char *mount;
    const char *container_id; // NULL to look for this process
};

static bool holds_this_process(const char *mount, const char *path)
{
    AUTO_FREE char *processes = processes_of(mount, path);
    for (char *rest = processes, *line; (line = strsep(&rest, "\n"));)
        if (strtol(line, NULL, 10) == getpid())
            return true;
    return false;
}

// Users and containers can name the cgroups below their own as they like.
static bool is_beyond_trust(const char *mount, const char *path, const char *name)
{
    struct stat status;
    return cgroup_is_named_for(name, NULL) || !read_status(mount, path, &status) ||
           status.st_uid != geteuid();
}

static char *search_below(const struct search *search, const char *path, unsigned depth)
{
    char *found = NULL;
    string_list children = cgroup_children(search->mount, path);
    VEC_EACH(name, children) {
        AUTO_FREE char *child = xasprintf("%s/%s", path, *name);
        if (search->container_id ? cgroup_is_named_for(*name, search->container_id)
                                 : holds_this_process(search->mount, child))
            found = MOVE(child);
        else if (depth < MAX_SEARCH_DEPTH &&
                 !(search->container_id && is_beyond_trust(search->mount, child, *name)))
            found = search_below(search, child, depth + 1);
        if (found)
            break;
    }
    string_list_free(&children);
    return found;
}

char *cgroup_of_container(const char *mount, const char *container_id)
{
    return search_below(&(struct search){mount, container_id}, "", 1);
}

char *cgroup_of_this_process(const char *mount)
{
    AUTO_FREE char *lines = small_file_text("/proc/self/cgroup", NULL);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        const char *claimed = text_after(line, "0::");
        AUTO_FREE char *path = claimed ? cgroup_clean_path(claimed) : NULL;
        if (path && holds_this_process(mount, path))
            return MOVE(path);
    }
    // In a cgroup namespace, that path starts elsewhere than the mount does.
    return search_below(&(struct search){mount}, "", 1);
}

static void descend(char **path, const char *name, size_t length, const char *suffix)
{
    AUTO_FREE char *above = *path;
    *path = xasprintf("%s/%.*s%s", above, (int)length, name, suffix);
}

char *cgroup_clean_path(const char *text)
{
    if (text[0] != '/')
        return NULL;
    AUTO_FREE char *copy = xstrdup(text), *path = xstrdup("");
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        if (text_equal(name, ".") || text_equal(name, ".."))
            return NULL;
        if (name[0])
            descend(&path, name, strlen(name), "");
    }
    return MOVE(path);
}

char *cgroup_path_of_slice(const char *slice)
{
    if (!text_ends_with(slice, SLICE) || strchr(slice, '/'))
        return NULL;
    char *path = xstrdup("");
    if (text_equal(slice, "-" SLICE))
        return path;
    size_t stem = strlen(slice) - strlen(SLICE);
    for (size_t length = 1; length <= stem; length++)
        if (length == stem || slice[length] == '-')
            descend(&path, slice, length, SLICE);
    return path;
}

char *cgroup_parent_path(const char *path)
{
    const char *slash = strrchr(path, '/');
    return xstrndup(path, slash ? slash - path : 0);
}

bool cgroup_is_within(const char *path, const char *ancestor)
{
    const char *rest = text_after(path, ancestor);
    return rest && (!*rest || *rest == '/');
}

bool cgroup_is_named_for(const char *name, const char *container_id)
{
    static const char *const prefixes[] = {"", "docker-", "libpod-", "libpod-payload-"};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        const char *id = text_after(name, prefixes[i]);
        if (id && strspn(id, "0123456789abcdef") == ID_LENGTH &&
            (!id[ID_LENGTH] || text_equal(id + ID_LENGTH, ".scope")))
            return !container_id || text_after(id, container_id);
    }
    return false;
}
