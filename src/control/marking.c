#include "control/marking.h"

#include "base/text.h"

static void add_candidate(string_list *namespaces, const char *wanted, const char *namespace)
{
    if ((!wanted || text_equal(wanted, namespace)) && !string_list_has(namespaces, namespace))
        VEC_PUSH(*namespaces, xstrdup(namespace));
}

// `wanted` is NULL for any namespace.
static string_list namespaces_with(const struct control_backend *backend, const char *wanted,
                                   const char *name)
{
    string_list namespaces = {0};
    VEC_EACH(workload, backend->world->inventory->workloads)
        if (mark_covers(&(struct mark){(*workload)->namespace, (char *)name}, *workload))
            add_candidate(&namespaces, wanted, (*workload)->namespace);
    VEC_EACH(mark, backend->marks->list)
        if (text_equal(mark->name, name))
            add_candidate(&namespaces, wanted, mark->namespace);
    return namespaces;
}

int marking_find(struct call *call, const char *text, struct mark *mark)
{
    if (!call->caught_up)
        reply_warning(call->reply, ENGINE_IS_SLOW);
    const char *slash = strrchr(text, '/'), *name = slash ? slash + 1 : text;
    AUTO_FREE char *written = slash ? xstrndup(text, slash - text) : NULL;
    const char *wanted = written ?: call->request->namespace;
    AUTO(string_list_free) string_list found = namespaces_with(call->backend, wanted, name);
    if (!found.count)
        return fail(&call->error, -ENOENT,
                    "no workload or service '%s%s%s' is running; see 'bastionctl workloads'",
                    wanted ?: "", wanted ? "/" : "", name);
    if (found.count > 1)
        return fail(&call->error, -EINVAL, "'%s' may be %s/%s or %s/%s: name the namespace too",
                    name, found.items[0], name, found.items[1], name);
    *mark = mark_copy_of(&call->backend->marks->list, found.items[0], name);
    return 0;
}

cJSON *marking_describe(const struct world *world, const struct mark *mark)
{
    string_list running = {0};
    VEC_EACH(workload, world->inventory->workloads)
        if (mark_covers(mark, *workload))
            VEC_PUSH(running, xstrdup((*workload)->name));

    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "namespace", mark->namespace);
    cJSON_AddStringToObject(row, "name", mark->name);
    cJSON_AddBoolToObject(row, "quarantined", mark->quarantined);
    row_add_labels(row, "labels", &mark->labels);
    row_take_strings(row, "running", &running);
    return row;
}

void marking_reply(struct call *call, const struct mark *named)
{
    AUTO(mark_free)
    struct mark now = mark_copy_of(&call->backend->marks->list, named->namespace, named->name);
    reply_row(call->reply, marking_describe(call->backend->world, &now));
}
