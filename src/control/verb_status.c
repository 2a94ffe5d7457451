#include "control/health.h"
#include "control/marking.h"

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
    health_check(backend, call->caught_up, &problems, &limitations);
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
    cJSON *marks = cJSON_AddArrayToObject(row, "marks");
    VEC_EACH(mark, backend->marks->list)
        cJSON_AddItemToArray(marks, marking_describe(world, mark));
    reply_row(call->reply, row);
    return ready ? STATUS_YES : STATUS_NO;
}
