// The verbs that read and change the store: apply, delete, get and reload.
#include "advise/rehearsal.h"
#include "base/text.h"
#include "control/selection.h"
#include "control/verbs.h"
#include "store/store.h"

// A broken file, an object of the folder and too many objects are for the user to mend.
static enum exit_status status_of_store(int err)
{
    if (err == -EINVAL || err == -EPERM || err == -E2BIG)
        return STATUS_BAD_INPUT;
    return err ? STATUS_NO : STATUS_YES;
}

static struct object_name name_of(const struct object *object)
{
    return (struct object_name){object->kind, object->namespace, object->name};
}

static cJSON *describe_name(struct object_name name)
{
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "kind", object_kind_name(name.kind));
    row_add_optional(row, "namespace", name.namespace);
    cJSON_AddStringToObject(row, "name", name.name);
    return row;
}

// The one row of `apply` and `delete`. `*entries` is its array of objects.
static cJSON *new_report(const struct call *call, unsigned skipped, cJSON **entries)
{
    cJSON *report = cJSON_CreateObject();
    *entries = cJSON_AddArrayToObject(report, "objects");
    cJSON_AddNumberToObject(report, "skipped", skipped);
    cJSON_AddBoolToObject(report, "dryRun", call->request->dry_run);
    return report;
}

static int read_files(struct call *call, struct reading *reading)
{
    int err = policy_read(&call->request->files, call->request->namespace, reading, &call->error);
    // Most likely a command before it in a pipeline has failed.
    if (!err && !reading->objects.count && !reading->skipped)
        return fail(&call->error, -EINVAL, "the input holds no objects");
    return err;
}

static void reading_free(struct reading *reading)
{
    object_list_free(&reading->objects);
}

static int parse_kind(const char *text, enum object_kind *kind, struct error *error)
{
    if (policy_kind_from_name(text, kind))
        return 0;
    error_set(error, "unknown kind '%s'; the kinds are", text);
    for (int known = 0; known < KIND_COUNT; known++)
        error_set(error, "%s%s %s", error->text, known ? "," : "", object_kind_name(known));
    return -EINVAL;
}

static void add_selection(cJSON *entry, const struct world *world, const struct object *object)
{
    if (!object_subject(object))
        return;
    unsigned count = selection_count(world, object);
    AUTO_FREE char *hint = count ? NULL : selection_hint(world, object);
    cJSON_AddNumberToObject(entry, "selects", count);
    row_add_optional(entry, "hint", hint);
}

static void report_applied(struct call *call, const struct reading *reading,
                           const enum store_change *changes)
{
    static const char *const change_names[] = {
        [STORE_CREATED] = "created",
        [STORE_CONFIGURED] = "configured",
        [STORE_UNCHANGED] = "unchanged",
    };
    // A dry run leaves the daemon's world as it was.
    struct world preview;
    selection_preview(&preview, call->backend->world, &reading->objects);

    cJSON *entries = NULL, *report = new_report(call, reading->skipped, &entries);
    VEC_EACH(object, reading->objects) {
        cJSON *entry = describe_name(name_of(*object));
        cJSON_AddStringToObject(entry, "change", change_names[*changes++]);
        add_selection(entry, &preview, *object);
        cJSON_AddItemToArray(entries, entry);
    }
    if (call->request->dry_run)
        rehearse(report, call->backend->world, &preview, call_history(call));
    reply_row(call->reply, report);
    selection_preview_free(&preview);
}

enum exit_status verb_apply(struct call *call)
{
    AUTO(reading_free) struct reading reading = {0};
    if (read_files(call, &reading))
        return STATUS_BAD_INPUT;

    AUTO_FREE enum store_change *changes = xcalloc(reading.objects.count, sizeof(*changes));
    int err = store_apply(*call->backend->store, &reading.objects, call->request->dry_run, changes,
                          &call->error);
    if (err)
        return status_of_store(err);
    if (!call->caught_up)
        reply_warning(call->reply, ENGINE_IS_SLOW);
    report_applied(call, &reading, changes);
    return STATUS_YES;
}

static int delete_names(struct call *call, const struct object_name *names, size_t count,
                        unsigned skipped)
{
    int err = store_delete(*call->backend->store, names, count, &call->error);
    if (err)
        return err;

    cJSON *entries = NULL, *report = new_report(call, skipped, &entries);
    for (size_t i = 0; i < count; i++) {
        cJSON *entry = describe_name(names[i]);
        cJSON_AddStringToObject(entry, "change", "deleted");
        cJSON_AddItemToArray(entries, entry);
    }
    reply_row(call->reply, report);
    return 0;
}

static enum exit_status delete_from_files(struct call *call)
{
    AUTO(reading_free) struct reading reading = {0};
    if (read_files(call, &reading))
        return STATUS_BAD_INPUT;
    AUTO_FREE struct object_name *names = xcalloc(reading.objects.count, sizeof(*names));
    for (uint32_t i = 0; i < reading.objects.count; i++)
        names[i] = name_of(reading.objects.items[i]);
    return status_of_store(delete_names(call, names, reading.objects.count, reading.skipped));
}

static void hint_at_namespace(struct call *call, struct object_name missing)
{
    VEC_EACH(each, *store_objects(*call->backend->store)) {
        const struct object *object = *each;
        if (object->kind == missing.kind && text_equal(object->name, missing.name)) {
            error_set(&call->error, "%s; did you mean -n %s?", call->error.text, object->namespace);
            return;
        }
    }
}

static enum exit_status delete_by_name(struct call *call)
{
    const struct request *request = call->request;
    struct object_name name = {.name = request->arguments[1]};
    if (parse_kind(request->arguments[0], &name.kind, &call->error))
        return STATUS_BAD_INPUT;
    if (policy_kind_is_namespaced(name.kind))
        name.namespace = request->namespace ? request->namespace : DEFAULT_NAMESPACE;

    int err = delete_names(call, &name, 1, 0);
    if (err == -ENOENT && name.namespace)
        hint_at_namespace(call, name);
    return status_of_store(err);
}

enum exit_status verb_delete(struct call *call)
{
    if (call->request->dry_run)
        return fail(&call->error, STATUS_BAD_INPUT, "delete has no dry run");
    if (call->request->argument_count == 0)
        return delete_from_files(call);
    if (call->request->argument_count == 2 && !call->request->files.count)
        return delete_by_name(call);
    return fail(&call->error, STATUS_BAD_INPUT, "delete needs either files, or KIND and NAME");
}

static cJSON *summarise(const struct control_backend *backend, const struct object *object)
{
    cJSON *row = describe_name(name_of(object));
    if (object_subject(object))
        cJSON_AddNumberToObject(row, "selects", selection_count(backend->world, object));
    AUTO_FREE char *source = store_is_applied(*backend->store, object)
                                 ? xstrdup("apply")
                                 : xasprintf("%s:%u", object->file, object->line);
    cJSON_AddStringToObject(row, "source", source);
    return row;
}

static cJSON *whole(const struct object *object)
{
    AUTO_FREE char *text = policy_object_text(object);
    return cJSON_CreateRaw(text);
}

// A cluster-wide object is in every namespace, and no namespace stands for all of them.
static bool is_in_scope(const struct object *object, const char *namespace)
{
    return !namespace || !object->namespace || text_equal(object->namespace, namespace);
}

enum exit_status verb_get(struct call *call)
{
    const struct request *request = call->request;
    const char *kind_name = request->arguments[0], *name = request->arguments[1];
    enum object_kind kind = KIND_COUNT;
    if (kind_name && parse_kind(kind_name, &kind, &call->error))
        return STATUS_BAD_INPUT;

    bool found = false;
    VEC_EACH(each, *store_objects(*call->backend->store)) {
        const struct object *object = *each;
        if ((kind_name && object->kind != kind) || (name && !text_equal(object->name, name)) ||
            !is_in_scope(object, request->namespace))
            continue;
        found = true;
        reply_row(call->reply, request->json ? whole(object) : summarise(call->backend, object));
    }
    if (name && !found)
        return fail(&call->error, STATUS_NO, "no %s '%s'", object_kind_name(kind), name);
    return STATUS_YES;
}

enum exit_status verb_reload(struct call *call)
{
    int err = store_reload(*call->backend->store, &call->error);
    if (err)
        return status_of_store(err);
    cJSON *row = cJSON_CreateObject();
    cJSON_AddNumberToObject(row, "objects", store_objects(*call->backend->store)->count);
    reply_row(call->reply, row);
    return STATUS_YES;
}
