#include "policy/sources.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/table.h"
#include "base/text.h"
#include "policy/bounds.h"

#define STANDARD_INPUT "<stdin>"

struct walk {
    source_visitor *visit;
    void *context;
    struct table seen; // by device and inode
};

struct loading {
    source_list *sources;
    struct error *error;
    size_t total_size;
};

int source_check_size(const char *name, uint64_t size, struct error *error)
{
    if (size <= POLICY_MAX_FILE_SIZE)
        return 0;
    return fail(error, -EFBIG, "%s: too large: the limit for a file is %d MiB", name,
                POLICY_MAX_FILE_SIZE / MEBIBYTE);
}

static int add_descriptor(source_list *sources, int fd, const char *name, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status))
        return fail_errno(error, "cannot read %s", name);
    // The size is only a hint, since a pipe has none and a file may grow.
    int err = source_check_size(name, status.st_size, error);
    if (err)
        return err;
    size_t size = 0, capacity = status.st_size + 2;
    AUTO_FREE char *text = xreallocarray(NULL, capacity, 1);
    for (ssize_t got = 0; (got = read(fd, text + size, capacity - size - 1));) {
        if (got < 0 && errno != EINTR)
            return fail_errno(error, "cannot read %s", name);
        size += got > 0 ? got : 0;
        err = source_check_size(name, size, error);
        if (err)
            return err;
        if (size + 1 == capacity)
            text = xreallocarray(text, capacity *= 2, 1);
    }
    text[size] = '\0';
    VEC_PUSH(*sources, (struct source_file){xstrdup(name), MOVE(text), size});
    return 0;
}

int sources_add_file(source_list *sources, const char *path, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? fail_errno(error, "cannot read %s", path)
                  : add_descriptor(sources, fd, path, error);
}

static bool has_policy_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (text_equal(dot, ".yaml") || text_equal(dot, ".yml") || text_equal(dot, ".json"));
}

// Hides editors' swap and lock files, and the `..data` behind the links of a mounted ConfigMap.
static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool is_first_visit(struct walk *walk, const struct stat *status)
{
    uint64_t key[] = {status->st_dev, status->st_ino};
    if (table_get(&walk->seen, key, sizeof(key)))
        return false;
    table_put(&walk->seen, key, sizeof(key), walk);
    return true;
}

static int walk_folder(struct walk *walk, const char *folder);

static int walk_entry(struct walk *walk, const char *path)
{
    struct stat status;
    if (stat(path, &status)) {
        bool leads_nowhere = errno == ENOENT || errno == ELOOP || errno == ENOTDIR;
        if (leads_nowhere && !has_policy_extension(path))
            return 0;
        return walk->visit(walk->context, path, -errno);
    }
    if (S_ISDIR(status.st_mode))
        return is_first_visit(walk, &status) ? walk_folder(walk, path) : 0;
    // Opening a FIFO would block.
    if (S_ISREG(status.st_mode) && has_policy_extension(path) && is_first_visit(walk, &status))
        return walk->visit(walk->context, path, 0);
    return 0;
}

static int walk_folder(struct walk *walk, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, compare_names), err = 0;
    if (count < 0)
        return walk->visit(walk->context, folder, -errno);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = xasprintf("%s%s%s", folder, slash, entries[i]->d_name);
        err = err ? err : walk_entry(walk, path);
        free(entries[i]);
    }
    free(entries);
    return err;
}

// A link to any of them is a loop, and would lead to files that are not in the folder.
static void rule_out_ancestors(struct walk *walk, const char *folder)
{
    struct stat status;
    if (stat(folder, &status) || !is_first_visit(walk, &status))
        return;
    AUTO_FREE char *parent = xasprintf("%s/..", folder);
    rule_out_ancestors(walk, parent);
}

int sources_walk(const char *folder, source_visitor *visit, void *context)
{
    struct walk walk = {.visit = visit, .context = context};
    rule_out_ancestors(&walk, folder);
    int err = walk_folder(&walk, folder);
    table_clear(&walk.seen, NULL);
    return err;
}

static int load_found(void *context, const char *path, int code)
{
    struct loading *loading = context;
    source_list *sources = loading->sources;
    int err = code ? fail_system(loading->error, code, "cannot read %s", path)
                   : sources_add_file(sources, path, loading->error);
    if (err)
        return err;
    struct source_file *source = &sources->items[sources->count - 1];
    source->is_from_folder = true;
    loading->total_size += source->size;
    if (loading->total_size > POLICY_MAX_TOTAL_SIZE)
        return fail(loading->error, -EFBIG, "%s: too large: the limit for a folder is %d MiB", path,
                    POLICY_MAX_TOTAL_SIZE / MEBIBYTE);
    return 0;
}

int sources_load(source_list *sources, const char *path, struct error *error)
{
    if (text_equal(path, "-"))
        return add_descriptor(sources, STDIN_FILENO, STANDARD_INPUT, error);
    struct stat status;
    if (stat(path, &status) || !S_ISDIR(status.st_mode))
        return sources_add_file(sources, path, error);
    return sources_walk(path, load_found, &(struct loading){sources, error});
}

void sources_free(source_list *sources)
{
    VEC_EACH(source, *sources) {
        free(source->name);
        free(source->text);
    }
    VEC_FREE(*sources);
}
