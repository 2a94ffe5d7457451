#include "base/text.h"
#include "compile/explain.h"
#include "control/verbs.h"

// `namespace` may be NULL, if the name is in only one.
static int find_named(const struct inventory *inventory, const char *namespace, const char *name,
                      const struct workload **found, struct error *error)
{
    *found = NULL;
    VEC_EACH(each, inventory->workloads) {
        const struct workload *workload = *each;
        if (!text_equal(workload->name, name) ||
            (namespace && !text_equal(workload->namespace, namespace)))
            continue;
        if (*found)
            return fail(error, -EINVAL, "'%s' may be %s/%s or %s/%s: name the namespace too", name,
                        (*found)->namespace, name, workload->namespace, name);
        *found = workload;
    }
    if (!*found)
        return fail(error, -ENOENT, "no workload '%s%s%s' is running; see 'bastionctl workloads'",
                    namespace ? namespace : "", namespace ? "/" : "", name);
    return 0;
}

// `address` is where the end keeps its address, if it has one.
static int parse_end(struct call *call, const char *text, struct explain_end *end,
                     struct ip *address)
{
    const struct inventory *inventory = call->backend->world->inventory;
    if (ip_parse(text, address)) {
        *end = (struct explain_end){inventory_find_address(inventory, address), address};
        return 0;
    }
    const char *slash = strrchr(text, '/');
    if (!slash)
        return find_named(inventory, call->request->namespace, text, &end->workload, &call->error);
    AUTO_FREE char *namespace = xstrndup(text, slash - text);
    return find_named(inventory, namespace, slash + 1, &end->workload, &call->error);
}

static int parse_port(const char *text, uint8_t *protocol, uint16_t *port, struct error *error)
{
    const char *slash = strchrnul(text, '/');
    AUTO_FREE char *digits = xstrndup(text, slash - text);
    unsigned long number = 0;
    if (!text_to_number(digits, UINT16_MAX, &number) || !number)
        return fail(error, -EINVAL, "port '%s' is not a number from 1 to 65535", digits);
    *port = number;
    *protocol = *slash ? protocol_from_name(slash + 1) : IPPROTO_TCP;
    if (!*protocol)
        return fail(error, -EINVAL, "protocol '%s' is not tcp, udp or sctp", slash + 1);
    return 0;
}

static void add_end(cJSON *row, const char *key, struct explain_end end)
{
    AUTO_FREE char *text = end.workload
                               ? xasprintf("%s/%s", end.workload->namespace, end.workload->name)
                               : xstrdup(ip_text(end.address).text);
    cJSON_AddStringToObject(row, key, text);
}

enum exit_status verb_explain(struct call *call)
{
    const char *const *arguments = call->request->arguments;
    if (call->request->argument_count != 3)
        return fail(&call->error, STATUS_BAD_INPUT, "explain needs FROM, TO and PORT");
    if (!call->caught_up)
        reply_warning(call->reply, ENGINE_IS_SLOW);

    struct explain_end from = {0}, to = {0};
    struct ip from_address, to_address;
    uint8_t protocol = 0;
    uint16_t port = 0;
    if (parse_end(call, arguments[0], &from, &from_address) ||
        parse_end(call, arguments[1], &to, &to_address) ||
        parse_port(arguments[2], &protocol, &port, &call->error))
        return STATUS_BAD_INPUT;
    if (from.address && to.address && ip_is_v4(from.address) != ip_is_v4(to.address))
        return fail(&call->error, STATUS_BAD_INPUT, "%s and %s are of different IP versions",
                    arguments[0], arguments[1]);

    string_list reasons = {0};
    bool allowed = explain(call->backend->world, from, to, protocol, port, &reasons);
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "verdict", allowed ? "allow" : "deny");
    add_end(row, "from", from);
    add_end(row, "to", to);
    cJSON_AddStringToObject(row, "protocol", protocol_name(protocol));
    cJSON_AddNumberToObject(row, "port", port);
    row_take_strings(row, "reasons", &reasons);
    reply_row(call->reply, row);
    return allowed ? STATUS_YES : STATUS_NO;
}
