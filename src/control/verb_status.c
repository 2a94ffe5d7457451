#include "control/selection.h"
#include "control/verbs.h"
#include "store/store.h"

static void add_engine_problems(const struct call *call, string_list *problems)
{
    const struct inventory *inventory = call->backend->world->inventory;
    VEC_EACH(problem, inventory->problems)
        VEC_PUSH(*problems, xstrdup(*problem));
    if (!call->caught_up)
        VEC_PUSH(*problems, xstrdup(ENGINE_IS_SLOW));
    else if (!inventory->listed && !inventory->problems.count)
        VEC_PUSH(*problems, xstrdup("the engine's containers have not been listed yet"));
}

// A Grant that misses a workload leaves it guarded, so only a policy that does is a problem.
static void add_missed_policies(const struct world *world, const struct workload *workload,
                                string_list *problems)
{
    VEC_EACH(object, world->objects) {
        if ((*object)->kind != KIND_NETWORK_POLICY ||
            !selection_needs_ignored_label(world, *object, workload))
            continue;
        AUTO_FREE char *title = object_title(*object);
        VEC_PUSH(*problems,
                 xasprintf("%s does not select %s/%s, which matches only by a label of its image "
                           "or of a container that shares its network; set the label on %s itself",
                           title, workload->namespace, workload->name, workload->name));
    }
}

static void add_workload_problems(const struct control_backend *backend, string_list *problems)
{
    VEC_EACH(each, backend->world->inventory->workloads) {
        const struct workload *workload = *each;
        const char *reason = workload_unprotected_reason(backend, workload);
        if (reason)
            VEC_PUSH(*problems, xasprintf("%s/%s is unprotected: %s", workload->namespace,
                                          workload->name, reason));
        if (!workload_is_unmanaged(backend->world, workload))
            add_missed_policies(backend->world, workload, problems);
    }
}

static string_list host_gateway_users(const struct inventory *inventory)
{
    string_list names = {0};
    VEC_EACH(workload, inventory->workloads)
        if ((*workload)->host_gateway)
            VEC_PUSH(names, xasprintf("%s/%s", (*workload)->namespace, (*workload)->name));
    return names;
}

enum exit_status verb_status(struct call *call)
{
    const struct control_backend *backend = call->backend;
    const struct world *world = backend->world;
    string_list problems = {0}, limitations = {0};
    string_list host_gateway = host_gateway_users(world->inventory);
    backend->health(backend->context, &problems, &limitations);
    store_problems(*backend->store, &problems);
    add_engine_problems(call, &problems);
    add_workload_problems(backend, &problems);
    bool ready = !problems.count;

    cJSON *row = cJSON_CreateObject();
    cJSON_AddBoolToObject(row, "ready", ready);
    cJSON_AddStringToObject(row, "mode", mode_name(world->mode));
    cJSON_AddStringToObject(row, "datapath", backend->datapath(backend->context));
    cJSON_AddStringToObject(row, "version", BASTION_VERSION);
    cJSON_AddNumberToObject(row, "workloads", world->inventory->workloads.count);
    cJSON_AddNumberToObject(row, "objects", world->objects.count);
    row_take_strings(row, "problems", &problems);
    row_take_strings(row, "limitations", &limitations);
    row_take_strings(row, "hostGateway", &host_gateway);
    reply_row(call->reply, row);
    return ready ? STATUS_YES : STATUS_NO;
}
