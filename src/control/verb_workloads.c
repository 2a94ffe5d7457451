#include "base/text.h"
#include "control/health.h"
#include "control/selection.h"
#include "control/verbs.h"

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

static void add_marks(cJSON *row, const mark_list *marks, const struct workload *workload)
{
    AUTO(labels_free) label_set labels = {0};
    marks_add_labels(marks, workload, &labels);
    row_add_labels(row, "operatorLabels", &labels);
    cJSON_AddBoolToObject(row, "quarantined", workload->quarantined);

    string_list words = {0};
    if (workload->quarantined)
        VEC_PUSH(words, xstrdup("quarantined"));
    VEC_EACH(label, labels)
        VEC_PUSH(words, xasprintf("%s=%s", label->key, label->value));
    row_take_strings(row, "marks", &words);
}

static cJSON *describe(const struct control_backend *backend, const struct workload *workload)
{
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "namespace", workload->namespace);
    cJSON_AddStringToObject(row, "name", workload->name);
    row_add_optional(row, "service", workload->service);
    cJSON_AddStringToObject(row, "state",
                            workload_state_name(workload_state_of(backend, workload)));
    row_add_optional(row, "reason", workload_unprotected_reason(backend, workload));
    add_addresses(row, workload);
    row_add_labels(row, "labels", &workload->labels);
    row_add_labels(row, "ignoredLabels", &workload->ignored_labels);
    add_marks(row, &backend->marks->list, workload);
    add_selecting(row, "policies", KIND_NETWORK_POLICY, backend->world, workload);
    add_selecting(row, "clusterPolicies", KIND_CLUSTER_POLICY, backend->world, workload);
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
