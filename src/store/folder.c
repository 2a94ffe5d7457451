#include "store/folder.h"

#include "base/table.h"
#include "base/text.h"
#include "policy/bounds.h"
#include "policy/sources.h"
#include "store/catalog.h"

struct scan {
    const char *path;
    file_list *files;
    struct table earlier; // path to policy_file
    struct table claims;  // title to the object that has the name
    size_t total_size, total_objects;
};

static const struct policy_file *find_earlier(const struct scan *scan, const char *path)
{
    return table_get(&scan->earlier, path, strlen(path));
}

static int read_file(struct scan *scan, struct policy_file *file, struct error *error)
{
    AUTO(sources_free) source_list sources = {0};
    struct reading reading = {0};
    int err = sources_add_file(&sources, file->path, error);
    err = err ? err : policy_read(&sources, NULL, &reading, error);
    if (err)
        return err;
    file->objects = reading.objects;
    catalog_sort(&file->objects);

    size_t size = scan->total_size + sources.items[0].size;
    size_t objects = scan->total_objects + file->objects.count;
    if (size > POLICY_MAX_TOTAL_SIZE || objects > POLICY_MAX_OBJECTS)
        return fail(error, -EFBIG, "%s: too large: the limit for a folder is %d objects and %d MiB",
                    file->path, POLICY_MAX_OBJECTS, POLICY_MAX_TOTAL_SIZE / MEBIBYTE);
    scan->total_size = size;
    scan->total_objects = objects;
    return 0;
}

static const struct object *find_claim(const struct scan *scan, const struct object *object)
{
    AUTO_FREE char *title = object_title(object);
    return table_get(&scan->claims, title, strlen(title));
}

// The table holds a reference, since the object's file may yet turn out to be broken.
static void claim(struct scan *scan, struct object *object)
{
    AUTO_FREE char *title = object_title(object);
    if (!table_get(&scan->claims, title, strlen(title)))
        table_put(&scan->claims, title, strlen(title), object_ref(object));
}

static void release_claim(void *object)
{
    object_unref(object);
}

// Names stay with the file that had them, so that the newcomer is the one to blame for a duplicate.
static void claim_earlier_names(struct scan *scan, struct policy_file *file)
{
    const struct policy_file *earlier = find_earlier(scan, file->path);
    if (!earlier)
        return;
    catalog_keep_twins(&file->objects, &earlier->objects);
    VEC_EACH(object, file->objects)
        if (catalog_find(&earlier->objects, catalog_name(*object)))
            claim(scan, *object);
}

static int add_file(void *context, const char *path, int code)
{
    struct scan *scan = context;
    if (code == -ENOENT && text_equal(path, scan->path))
        return 0;
    struct policy_file file = {.path = xstrdup(path)};
    struct error error;
    if (code ? fail_system(&error, code, "cannot read %s", path) : read_file(scan, &file, &error))
        file.problem = xstrdup(error.text);
    else
        claim_earlier_names(scan, &file);
    VEC_PUSH(*scan->files, file);
    return 0;
}

static void claim_new_names(struct scan *scan, struct policy_file *file)
{
    VEC_EACH(object, file->objects) {
        const struct object *rival = find_claim(scan, *object);
        if (rival && rival != *object) {
            AUTO_FREE char *title = object_title(*object);
            file->problem = xasprintf("%s:%u: duplicate %s, first at %s:%u", file->path,
                                      (*object)->line, title, rival->file, rival->line);
            return;
        }
    }
    VEC_EACH(object, file->objects)
        claim(scan, *object);
}

// Keeps what `earlier` held, but for the objects that have moved to another file.
static void inherit(struct scan *scan, struct policy_file *file, const struct policy_file *earlier)
{
    file->unknown |= earlier->unknown;
    VEC_EACH(object, earlier->objects) {
        const struct object *rival = find_claim(scan, *object);
        if (!rival || text_equal(rival->file, file->path)) {
            claim(scan, *object);
            VEC_PUSH(file->objects, object_ref(*object));
        }
    }
}

// Leaves in `scan->earlier` only the files that are gone.
static void fall_back_to_last_good(struct scan *scan, bool starting)
{
    struct policy_file *newcomer = NULL;
    VEC_EACH(file, *scan->files) {
        const struct policy_file *earlier =
            table_remove(&scan->earlier, file->path, strlen(file->path));
        if (!file->problem)
            continue;
        object_list_free(&file->objects);
        if (earlier) {
            inherit(scan, file, earlier);
        } else {
            // A running daemon knows that the file's last good version was none at all.
            file->unknown = starting;
            newcomer = newcomer ? newcomer : file;
        }
    }
    if (!newcomer)
        return;
    // It may be one of those under a new name, or a folder that can no longer be listed.
    TABLE_EACH(gone, &scan->earlier)
        inherit(scan, newcomer, gone->value);
    catalog_sort(&newcomer->objects);
}

void folder_read(const char *path, const file_list *earlier, bool starting, file_list *files)
{
    struct scan scan = {.path = path, .files = files};
    VEC_EACH(file, *earlier)
        table_put(&scan.earlier, file->path, strlen(file->path), file);
    sources_walk(path, add_file, &scan);
    VEC_EACH(file, *files)
        if (!file->problem)
            claim_new_names(&scan, file);
    fall_back_to_last_good(&scan, starting);
    table_clear(&scan.earlier, NULL);
    table_clear(&scan.claims, release_claim);
}

bool folder_equal(const file_list *a, const file_list *b)
{
    if (a->count != b->count)
        return false;
    for (uint32_t i = 0; i < a->count; i++) {
        const struct policy_file *left = &a->items[i], *right = &b->items[i];
        if (!text_equal(left->path, right->path) || left->unknown != right->unknown ||
            !catalog_equal(&left->objects, &right->objects))
            return false;
    }
    return true;
}

void folder_free(file_list *files)
{
    VEC_EACH(file, *files) {
        free(file->path);
        object_list_free(&file->objects);
        free(file->problem);
    }
    VEC_FREE(*files);
}
