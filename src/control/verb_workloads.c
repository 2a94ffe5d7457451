#include "base/text.h"
#include "control/selection.h"
#include "control/verbs.h"

static void add_labels(cJSON *row, const char *key, const label_set *labels)
{
    cJSON *object = cJSON_AddObjectToObject(row, key);
    VEC_EACH(label, *labels)
        cJSON_AddStringToObject(object, label->key, label->value);
}

static void add_addresses(cJSON *row, const struct workload *workload)
{
    cJSON *array = cJSON_AddArrayToObject(row, "addresses");
    VEC_EACH(link, workload->links)
        VEC_EACH(address, (*link)->addresses)
            if (!ip_is_link_local_v6(address))
                cJSON_AddItemToArray(array, cJSON_CreateString(ip_text(address).text));
}

static void add_selecting(cJSON *row, const char *key, enum object_kind kind,
                          const struct world *world, const struct workload *workload)
{
    cJSON *array = cJSON_AddArrayToObject(row, key);
    VEC_EACH(object, world->objects)
        if ((*object)->kind == kind && world_selects(world, *object, workload))
            cJSON_AddItemToArray(array, cJSON_CreateString((*object)->name));
}

static cJSON *describe(const struct control_backend *backend, const struct workload *workload)
{
    const char *reason = workload_unprotected_reason(backend, workload);
    const char *state = reason ? "unprotected" : "protected";
    if (workload_is_unmanaged(backend->world, workload))
        state = "unmanaged";

    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "namespace", workload->namespace);
    cJSON_AddStringToObject(row, "name", workload->name);
    cJSON_AddStringToObject(row, "state", state);
    row_add_optional(row, "reason", reason);
    add_addresses(row, workload);
    add_labels(row, "labels", &workload->labels);
    add_labels(row, "ignoredLabels", &workload->ignored_labels);
    add_selecting(row, "policies", KIND_NETWORK_POLICY, backend->world, workload);
    add_selecting(row, "grants", KIND_GRANT, backend->world, workload);
    return row;
}

enum exit_status verb_workloads(struct call *call)
{
    const char *namespace = call->request->namespace;
    if (!call->caught_up)
        reply_warning(call->reply, ENGINE_IS_SLOW);
    VEC_EACH(workload, call->backend->world->inventory->workloads)
        if (!namespace || text_equal(namespace, (*workload)->namespace))
            reply_row(call->reply, describe(call->backend, *workload));
    return STATUS_YES;
}
