#include "store/store.h"

#include "base/draft.h"
#include "base/log.h"
#include "policy/bounds.h"
#include "policy/reader.h"
#include "store/catalog.h"
#include "store/state.h"

struct store {
    char *policy_dir, *applied_path, *last_good_path;
    struct store_enforcer enforcer;
    file_list files;
    bool files_unsaved;
    object_list applied;
    // These follow from the two lists above. A file's object hides an applied one of its name.
    object_list from_files, in_force;
};

static void index_objects(struct store *store)
{
    const object_list none = {0};
    object_list_free(&store->from_files);
    VEC_EACH(file, store->files)
        catalog_add_others(&store->from_files, &file->objects, &none);
    catalog_sort(&store->from_files);

    object_list_free(&store->in_force);
    catalog_add_others(&store->in_force, &store->from_files, &none);
    catalog_add_others(&store->in_force, &store->applied, &store->from_files);
    catalog_sort(&store->in_force);
}

static int enforce(struct store *store, struct error *error)
{
    return store->enforcer.enforce(store->enforcer.context, &store->in_force, error);
}

// A failure is no error, as the folder must work on a read-only root.
static void save_last_good(struct store *store)
{
    if (!store->files_unsaved)
        return;
    AUTO_FREE char *text = state_print_files(&store->files);
    AUTO(draft_discard) struct draft draft = {0};
    struct error error;
    if (draft_write(&draft, store->last_good_path, text, &error) || draft_commit(&draft, &error))
        log_warn("no last good copy of the policy folder is kept: %s", error.text);
    else
        store->files_unsaved = false;
}

static int open_folder(struct store *store, struct error *error)
{
    AUTO(folder_free) file_list stored = {0};
    struct error cause;
    int err = state_load_files(store->last_good_path, &stored, &cause);
    if (err == STATE_TOO_NEW)
        return fail(error, err, "%s", cause.text);
    if (err) {
        log_warn("going without the last good copy of the policy folder: %s", cause.text);
        folder_free(&stored);
    }
    folder_read(store->policy_dir, &stored, true, &store->files);
    store->files_unsaved = err || !folder_equal(&stored, &store->files);
    save_last_good(store);
    return 0;
}

int store_open(struct store **store, const char *policy_dir, const char *state_dir,
               struct store_enforcer enforcer, struct error *error)
{
    struct store *opened = NEW(struct store);
    opened->policy_dir = xstrdup(policy_dir);
    opened->applied_path = xasprintf("%s/applied.json", state_dir);
    opened->last_good_path = xasprintf("%s/last-good.json", state_dir);
    opened->enforcer = enforcer;
    // Going on without what was applied would lift it.
    int err = state_load_applied(opened->applied_path, &opened->applied, error);
    if (err == -EBADMSG)
        error_set(error, "%s; restore it, or remove it and apply its objects again", error->text);
    err = err ? err : open_folder(opened, error);
    if (err) {
        store_free(opened);
        return err;
    }
    index_objects(opened);
    *store = opened;
    return 0;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    free(store->policy_dir);
    free(store->applied_path);
    free(store->last_good_path);
    folder_free(&store->files);
    object_list_free(&store->applied);
    object_list_free(&store->from_files);
    object_list_free(&store->in_force);
    free(store);
}

const object_list *store_objects(const struct store *store)
{
    return &store->in_force;
}

bool store_is_applied(const struct store *store, const struct object *object)
{
    return catalog_find(&store->applied, catalog_name(object)) == object;
}

bool store_is_complete(const struct store *store)
{
    VEC_EACH(file, store->files)
        if (file->unknown)
            return false;
    return true;
}

static char *describe_broken(const struct policy_file *file)
{
    const char *effect = file->unknown         ? "new containers stay closed until it is mended"
                         : file->objects.count ? "its last good version stays in force"
                                               : "nothing in it is in force";
    return xasprintf("%s (%s)", file->problem, effect);
}

void store_problems(const struct store *store, string_list *problems)
{
    VEC_EACH(file, store->files)
        if (file->problem)
            VEC_PUSH(*problems, describe_broken(file));
    VEC_EACH(applied, store->applied) {
        const struct object *filed = catalog_find(&store->from_files, catalog_name(*applied));
        if (!filed || policy_same_content(filed, *applied))
            continue;
        AUTO_FREE char *title = object_title(filed);
        VEC_PUSH(*problems, xasprintf("%s:%u: %s overrides a different one that was applied; "
                                      "`bastionctl delete` removes the applied one",
                                      filed->file, filed->line, title));
    }
}

static void swap_applied(struct store *store, object_list *other)
{
    object_list held = store->applied;
    store->applied = *other;
    *other = held;
    index_objects(store);
}

static int draft_applied(const struct store *store, const object_list *applied, struct draft *draft,
                         struct error *error)
{
    if (catalog_equal(applied, &store->applied))
        return 0;
    AUTO_FREE char *text = state_print_applied(applied);
    return draft_write(draft, store->applied_path, text, error);
}

// The disk gets its say before the kernel, and its commit comes last: a restart then finds only
// what has been in force.
static int replace_applied(struct store *store, object_list *applied, struct error *error)
{
    AUTO(draft_discard) struct draft draft = {0};
    int err = draft_applied(store, applied, &draft, error);
    if (err)
        return err;
    swap_applied(store, applied);
    int refused = enforce(store, error);
    err = refused ? refused : draft_commit(&draft, error);
    if (!err)
        return 0;
    swap_applied(store, applied);
    struct error undoing;
    if (!refused && enforce(store, &undoing))
        error_set(error, "%s, and the change could not be undone: %s", error->text, undoing.text);
    return err;
}

static int fail_in_file(struct error *error, const struct object *filed, const char *remedy)
{
    AUTO_FREE char *title = object_title(filed);
    return fail(error, -EPERM, "%s comes from %s:%u; %s and run `bastionctl reload`", title,
                filed->file, filed->line, remedy);
}

static int check_room(const object_list *applied, struct error *error)
{
    size_t size = 0;
    VEC_EACH(object, *applied)
        size += strlen((*object)->document);
    if (applied->count <= POLICY_MAX_OBJECTS && size <= POLICY_MAX_TOTAL_SIZE)
        return 0;
    return fail(error, -E2BIG,
                "too large: the limit for all that is applied is %d objects and %d MiB",
                POLICY_MAX_OBJECTS, POLICY_MAX_TOTAL_SIZE / MEBIBYTE);
}

static enum store_change change_from(const struct object *current, const struct object *object)
{
    if (!current)
        return STORE_CREATED;
    return policy_same_content(current, object) ? STORE_UNCHANGED : STORE_CONFIGURED;
}

int store_apply(struct store *store, const object_list *objects, bool dry_run,
                enum store_change *changes, struct error *error)
{
    for (uint32_t i = 0; i < objects->count; i++) {
        struct object_name name = catalog_name(objects->items[i]);
        changes[i] = change_from(catalog_find(&store->in_force, name), objects->items[i]);
        const struct object *filed = catalog_find(&store->from_files, name);
        if (filed && changes[i] != STORE_UNCHANGED)
            return fail_in_file(error, filed, "change it there");
    }
    AUTO(object_list_free) object_list given = {0};
    catalog_add_others(&given, objects, &store->from_files);
    catalog_keep_twins(&given, &store->applied);
    catalog_sort(&given);

    AUTO(object_list_free) object_list applied = {0};
    catalog_add_others(&applied, &store->applied, &given);
    catalog_add_others(&applied, &given, &(object_list){0});
    catalog_sort(&applied);
    int err = check_room(&applied, error);
    return err || dry_run ? err : replace_applied(store, &applied, error);
}

static int find_applied(const struct store *store, struct object_name name, object_list *found,
                        struct error *error)
{
    if (!policy_kind_is_namespaced(name.kind))
        name.namespace = NULL;
    else if (!name.namespace)
        name.namespace = DEFAULT_NAMESPACE;
    struct object *applied = catalog_find(&store->applied, name);
    if (applied) {
        VEC_PUSH(*found, object_ref(applied));
        return 0;
    }
    const struct object *filed = catalog_find(&store->from_files, name);
    if (filed)
        return fail_in_file(error, filed, "remove it there");
    return fail(error, -ENOENT, "%s \"%s\" not found%s%s", object_kind_name(name.kind), name.name,
                name.namespace ? " in the namespace " : "", name.namespace ? name.namespace : "");
}

int store_delete(struct store *store, const struct object_name *names, size_t count,
                 struct error *error)
{
    AUTO(object_list_free) object_list doomed = {0};
    for (size_t i = 0; i < count; i++) {
        int err = find_applied(store, names[i], &doomed, error);
        if (err)
            return err;
    }
    catalog_sort(&doomed);
    AUTO(object_list_free) object_list applied = {0};
    catalog_add_others(&applied, &store->applied, &doomed);
    return replace_applied(store, &applied, error);
}

static void swap_files(struct store *store, file_list *other)
{
    file_list held = store->files;
    store->files = *other;
    *other = held;
    index_objects(store);
}

static int fail_if_broken(const file_list *files, struct error *error)
{
    unsigned broken = 0;
    VEC_EACH(file, *files) {
        if (file->problem && !broken++) {
            AUTO_FREE char *description = describe_broken(file);
            error_set(error, "%s", description);
        }
    }
    if (broken > 1)
        error_set(error, "%s; `bastionctl status` lists all %u broken files", error->text, broken);
    return broken ? -EINVAL : 0;
}

int store_reload(struct store *store, struct error *error)
{
    AUTO(folder_free) file_list files = {0};
    folder_read(store->policy_dir, &store->files, false, &files);
    bool changed = !folder_equal(&files, &store->files);
    swap_files(store, &files);
    int err = enforce(store, error);
    if (err) {
        swap_files(store, &files);
        return err;
    }
    store->files_unsaved |= changed;
    save_last_good(store);
    return fail_if_broken(&store->files, error);
}
