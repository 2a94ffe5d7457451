#include <time.h>

#include "base/text.h"
#include "control/verbs.h"

static void add_time(cJSON *row, const char *key, int64_t unix_time)
{
    char text[64] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){unix_time}, &parts) && strftime(text, sizeof(text), "%FT%TZ", &parts))
        cJSON_AddStringToObject(row, key, text);
}

static bool is_in_namespace(const char *end, const char *namespace)
{
    const char *rest = text_after(end, namespace);
    return rest && *rest == '/';
}

void flows_describe(struct reply *reply, const struct request *request,
                    const struct refusal *refusal)
{
    if (request->namespace && !is_in_namespace(refusal->from, request->namespace) &&
        !is_in_namespace(refusal->to, request->namespace))
        return;

    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "from", refusal->from);
    cJSON_AddStringToObject(row, "to", refusal->to);
    cJSON_AddStringToObject(row, "protocol", refusal->protocol);
    cJSON_AddNumberToObject(row, "port", refusal->port);
    cJSON_AddStringToObject(row, "verdict", refusal->enforced ? "deny" : "would-deny");
    cJSON_AddStringToObject(row, "reason", refusal->reason);
    cJSON_AddStringToObject(row, "hint",
                            refusal->folded ? "the sum of older records, folded to bound memory"
                                            : refusal->hint);
    cJSON_AddNumberToObject(row, "connections", (double)refusal->connections);
    cJSON_AddNumberToObject(row, "packets", (double)refusal->packets);
    cJSON_AddNumberToObject(row, "bytes", (double)refusal->bytes);
    add_time(row, "firstSeen", refusal->first_seen);
    add_time(row, "lastSeen", refusal->last_seen);
    cJSON_AddBoolToObject(row, "folded", refusal->folded);
    reply_row(reply, row);
}

enum exit_status verb_flows(struct call *call)
{
    // Asked for by name, so that a later client that wants every flow is not given just these.
    if (call->request->argument_count != 1 || !text_equal(call->request->arguments[0], "denied"))
        return fail(&call->error, STATUS_BAD_INPUT, "only refused flows are recorded");

    refusal_list list = refusals_list(call->backend->refusals(call->backend->context));
    VEC_EACH(refusal, list)
        flows_describe(call->reply, call->request, *refusal);
    VEC_FREE(list);
    return STATUS_YES;
}
