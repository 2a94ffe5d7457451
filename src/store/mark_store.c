#include "store/mark_store.h"

#include "base/draft.h"
#include "base/log.h"
#include "store/state.h"

#define MARKS_FILE "marks.json"

static int draft_marks(struct mark_store *store, const char *path, struct draft *draft,
                       struct error *error)
{
    AUTO_FREE char *text = state_print_marks(&store->list, ++store->serial);
    return draft_write(draft, path, text, error);
}

static int save_at(struct mark_store *store, const char *path, struct error *error)
{
    AUTO(draft_discard) struct draft draft = {0};
    return draft_marks(store, path, &draft, error) ?: draft_commit(&draft, error);
}

static void forget_fallback(struct mark_store *store)
{
    unlink(store->fallback_path);
    free(MOVE(store->limitation));
}

static void save_where_possible(struct mark_store *store)
{
    struct error error, second;
    if (!save_at(store, store->path, &error)) {
        forget_fallback(store);
        return;
    }
    const char *end =
        save_at(store, store->fallback_path, &second) ? "a restart of the daemon" : "a reboot";
    free(store->limitation);
    store->limitation = xasprintf("changes of quarantine won't outlast %s: %s", end, error.text);
    log_warn("%s", store->limitation);
}

static int load(const char *path, mark_list *marks, uint32_t *serial, struct error *error)
{
    int err = state_load_marks(path, marks, serial, error);
    if (err == -EBADMSG)
        error_set(error, "%s; restore it, or remove it and set labels and quarantines again",
                  error->text);
    return err;
}

int mark_store_open(struct mark_store *store, const char *state_dir, const char *run_dir,
                    struct mark_enforcer enforcer, struct error *error)
{
    // The two folders may be one.
    *store = (struct mark_store){.enforcer = enforcer,
                                 .path = xasprintf("%s/" MARKS_FILE, state_dir),
                                 .fallback_path = xasprintf("%s/unsaved-" MARKS_FILE, run_dir)};
    AUTO(mark_list_free) mark_list unsaved = {0};
    uint32_t unsaved_serial = 0;
    int err = load(store->path, &store->list, &store->serial, error)
                  ?: load(store->fallback_path, &unsaved, &unsaved_serial, error);
    if (err || unsaved_serial <= store->serial)
        return err;
    mark_list_free(&store->list);
    store->list = unsaved;
    store->serial = unsaved_serial;
    unsaved = (mark_list){0};
    save_where_possible(store);
    return 0;
}

void mark_store_close(struct mark_store *store)
{
    mark_list_free(&store->list);
    free(MOVE(store->limitation));
    free(MOVE(store->path));
    free(MOVE(store->fallback_path));
}

static int enforce(const struct mark_store *store, struct error *error)
{
    return store->enforcer.enforce(store->enforcer.context, error);
}

static int check_room(const struct mark_store *store, const struct mark *mark, struct error *error)
{
    if (mark->labels.count > MAX_MARK_LABELS)
        return fail(error, -E2BIG, "too many labels: the limit is %d for one name",
                    MAX_MARK_LABELS);
    if (mark->labels.count && store->list.count >= MAX_MARKED_NAMES &&
        !mark_find(&store->list, mark->namespace, mark->name))
        return fail(error, -E2BIG,
                    "too many names have labels: the limit is %d; 'bastionctl status' lists them",
                    MAX_MARKED_NAMES);
    return 0;
}

// In the same order as `apply`: the disk, the kernel, and then the commit.
int mark_store_label(struct mark_store *store, const char *namespace, const char *name,
                     const label_set *labels, struct error *error)
{
    AUTO(mark_free) struct mark mark = mark_copy_of(&store->list, namespace, name);
    labels_free(&mark.labels);
    labels_set_all(&mark.labels, labels);
    int err = check_room(store, &mark, error);
    if (err)
        return err;

    AUTO(draft_discard) struct draft draft = {0};
    mark_swap(&store->list, &mark);
    int unwritten = draft_marks(store, store->path, &draft, error);
    err = unwritten ?: enforce(store, error) ?: draft_commit(&draft, error);
    if (!err) {
        forget_fallback(store);
        return 0;
    }
    mark_swap(&store->list, &mark);
    struct error undoing;
    if (!unwritten && enforce(store, &undoing))
        log_error("%s", undoing.text);
    return err;
}

// The kernel comes first, so that a slow disk holds nothing up.
int mark_store_quarantine(struct mark_store *store, const char *namespace, const char *name,
                          bool quarantined, struct error *error)
{
    AUTO(mark_free) struct mark mark = mark_copy_of(&store->list, namespace, name);
    bool is_change = mark.quarantined != quarantined;
    mark.quarantined = quarantined;
    mark_swap(&store->list, &mark);
    int err = enforce(store, error);
    if (is_change || store->limitation)
        save_where_possible(store);
    return err;
}
