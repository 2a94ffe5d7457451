#include "base/log.h"
#include "base/text.h"
#include "control/marking.h"
#include "store/store.h"

struct edit {
    label_set added, removed; // the second has only keys
};

static void edit_free(struct edit *edit)
{
    labels_free(&edit->added);
    labels_free(&edit->removed);
}

static int parse_word(const char *word, struct edit *edit, struct error *error)
{
    const char *equals = strchr(word, '=');
    if (!equals && !text_ends_with(word, "-"))
        return fail(error, -EINVAL, "'%.300s' is neither KEY=VALUE nor KEY-", word);
    AUTO_FREE char *key = xstrndup(word, equals ? (size_t)(equals - word) : strlen(word) - 1);
    const char *value = equals ? equals + 1 : "";
    int err = mark_check_label(key, value, error);
    if (err)
        return err;
    if (labels_get(&edit->added, key) || labels_get(&edit->removed, key))
        return fail(error, -EINVAL, "%s is given twice", key);
    labels_set(equals ? &edit->added : &edit->removed, key, value);
    return 0;
}

// The mark lacks the key. To succeed while a workload keeps that label would mislead.
static int check_absent(struct call *call, const struct mark *mark, const char *key)
{
    const mark_list *marks = &call->backend->marks->list;
    VEC_EACH(each, call->backend->world->inventory->workloads) {
        const struct workload *workload = *each;
        if (!mark_covers(mark, workload) || !labels_get(&workload->labels, key))
            continue;
        const char *other_name =
            text_equal(mark->name, workload->name) ? workload->service : workload->name;
        const struct mark *other = mark_find(marks, mark->namespace, other_name);
        if (other && labels_get(&other->labels, key))
            return fail(&call->error, -EPERM, "%s was set on %s/%s; remove it there", key,
                        other->namespace, other->name);
        return fail(&call->error, -EPERM,
                    "%s is a label of the container %s/%s itself, so it can only be overridden, "
                    "with %s=VALUE",
                    key, workload->namespace, workload->name, key);
    }
    AUTO_FREE char *text = xasprintf("%s/%s has no label %s", mark->namespace, mark->name, key);
    reply_warning(call->reply, text);
    return 0;
}

static int parse_edit(struct call *call, const struct mark *mark, struct edit *edit)
{
    int err = 0;
    for (unsigned i = 1; i < call->request->argument_count && !err; i++)
        err = parse_word(call->request->arguments[i], edit, &call->error);
    VEC_EACH(label, edit->removed)
        if (!err && !labels_get(&mark->labels, label->key))
            err = check_absent(call, mark, label->key);
    return err;
}

static label_set edited(const label_set *labels, const struct edit *edit)
{
    label_set result = {0};
    VEC_EACH(label, *labels)
        if (!labels_get(&edit->removed, label->key))
            labels_set(&result, label->key, label->value);
    labels_set_all(&result, &edit->added);
    return result;
}

enum exit_status verb_label(struct call *call)
{
    const struct request *request = call->request;
    if (request->argument_count < 2)
        return fail(&call->error, STATUS_BAD_INPUT, "label needs WORKLOAD, and KEY=VALUE or KEY-");
    AUTO(mark_free) struct mark mark = {0};
    AUTO(edit_free) struct edit edit = {0};
    if (marking_find(call, request->arguments[0], &mark) || parse_edit(call, &mark, &edit))
        return STATUS_BAD_INPUT;

    AUTO(labels_free) label_set labels = edited(&mark.labels, &edit);
    int err =
        mark_store_label(call->backend->marks, mark.namespace, mark.name, &labels, &call->error);
    if (err)
        return err == -E2BIG ? STATUS_BAD_INPUT : STATUS_NO;
    for (unsigned i = 1; i < request->argument_count; i++)
        log_info("label %s/%s %s", mark.namespace, mark.name, request->arguments[i]);
    if (!store_is_complete(*call->backend->store))
        reply_warning(call->reply, "a policy file is broken, and this may take effect only once "
                                   "it is mended; see 'bastionctl status'");
    marking_reply(call, &mark);
    return STATUS_YES;
}
