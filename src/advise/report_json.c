#include "advise/report.h"
#include "compile/explain.h"
#include "observe/flow_text.h"

#define MAX_WORKLOADS_NAMED 32
#define TYPICAL_FLOW_SIZE 320

// Adds ,"key":
static inline void add_key(struct buffer *out, const char *key)
{
    buffer_text(out, ",\"");
    buffer_text(out, key);
    buffer_text(out, "\":");
}

static inline void add_string(struct buffer *out, const char *key, const char *text)
{
    add_key(out, key);
    buffer_json_string(out, text);
}

static inline void add_number(struct buffer *out, const char *key, uint64_t number)
{
    add_key(out, key);
    buffer_number(out, number);
}

// Members, with no comma before the first.
static void add_place(struct buffer *out, const struct object *object, unsigned line)
{
    buffer_text(out, "\"policy\":");
    buffer_json_string(out, object->name);
    if (object->namespace)
        add_string(out, "namespace", object->namespace);
    add_string(out, "file", object->file);
    add_number(out, "line", line);
}

static void add_place_as(struct buffer *out, const char *key, const struct object *object,
                         unsigned line)
{
    add_key(out, key);
    buffer_text(out, "{");
    add_place(out, object, line);
    buffer_text(out, "}");
}

static void add_refuser(struct buffer *out, struct judge *judge, const struct advised_flow *flow,
                        enum direction direction)
{
    const struct clause *clause = &flow->decided_by[direction];
    const struct actor *actor = direction == EGRESS ? flow->from : flow->to;
    const struct object *policy =
        nearest_policy(judge_rights(judge, actor->replicas.items[0]), direction);
    if (clause_denies(clause))
        add_place_as(out, "deniedBy", clause->object, clause->rule->line);
    else if (policy)
        add_place_as(out, "isolatedBy", policy, policy->line);
}

static void add_refusal(struct buffer *out, struct judge *judge, const struct advised_flow *flow)
{
    add_string(out, "reason", refusal_word(flow->record.name.reason ?: flow->refusal));
    add_string(out, "hint", advised_flow_reason(flow));
    if (flow->refusal == REFUSED_EGRESS || flow->refusal == REFUSED_INGRESS)
        add_refuser(out, judge, flow, flow->refusal == REFUSED_EGRESS ? EGRESS : INGRESS);
}

void report_add_json_flow(struct buffer *out, struct judge *judge, const struct advised_flow *flow)
{
    buffer_text(out, "{");
    flow_add_json_name(out, &flow->record.name);
    add_number(out, "connections", flow->record.counts.connections);
    add_number(out, "answered", flow->record.counts.answered);
    buffer_text(out, ",\"lastSeen\":\"");
    flow_add_time(out, flow->record.last_seen);
    buffer_text(out, "\"");
    for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
        const struct clause *clause = &flow->decided_by[direction];
        if (clause->object && !clause_denies(clause))
            add_place_as(out, direction_name(direction), clause->object, clause->rule->line);
    }
    if (flow->standing != FLOW_LEGITIMATE)
        add_refusal(out, judge, flow);
    buffer_text(out, "}");
}

static void add_flows(struct buffer *out, struct advice *advice, const char *key,
                      enum standing standing)
{
    const char *separator = "\n";
    buffer_printf(out, ",\n\"%s\":[", key);
    VEC_EACH(flow, advice->flows)
        if (flow->standing == standing) {
            buffer_text(out, separator);
            report_add_json_flow(out, &advice->cast.judge, flow);
            separator = ",\n";
        }
    buffer_text(out, "]");
}

static void add_workloads(struct buffer *out, const char *key, const actor_list *actors)
{
    add_key(out, key);
    buffer_text(out, "[");
    for (uint32_t i = 0; i < actors->count && i < MAX_WORKLOADS_NAMED; i++) {
        buffer_text(out, i ? "," : "");
        buffer_text(out, actors->items[i]->party->json_title);
    }
    buffer_text(out, "]");
}

static void add_rule_port(struct buffer *out, const struct rule_port *port)
{
    add_string(out, "protocol", port && port->protocol ? protocol_name(port->protocol) : FLOW_ANY);
    if (port && port->name) {
        add_string(out, "port", port->name);
        return;
    }
    add_number(out, "port", port ? port->first : 0);
    if (port && port->last != port->first)
        add_number(out, "endPort", port->last);
}

static void add_excess_end(struct buffer *out, const struct excess *excess, bool is_client)
{
    AUTO(buffer_free) struct buffer text = {0};
    report_add_excess_end(&text, excess, is_client);
    buffer_add(&text, "", 1);
    add_string(out, is_client ? "from" : "to", text.bytes);
}

static void add_excess(struct buffer *out, const struct advice *advice)
{
    buffer_text(out, ",\n\"excess\":[");
    VEC_EACH(excess, advice->excess) {
        buffer_text(out, excess == advice->excess.items ? "\n{" : ",\n{");
        add_place(out, excess->clause.object, excess->line);
        add_string(out, "direction", direction_name(excess->direction));
        add_excess_end(out, excess, true);
        add_excess_end(out, excess, false);
        add_rule_port(out, excess->port);
        add_workloads(out, "clients", excess_clients(excess));
        add_workloads(out, "servers", excess_servers(excess));
        buffer_text(out, "}");
    }
    buffer_text(out, "]");
}

static void add_warnings(struct buffer *out, const struct advice *advice)
{
    static const char *const kinds[] = {
        [WARNING_WIDE] = "wide",
        [WARNING_SHADOWED] = "shadowed",
        [WARNING_SELECTS_NOTHING] = "selects-nothing",
        [WARNING_NO_DNS] = "no-dns",
    };
    buffer_text(out, ",\n\"warnings\":[");
    VEC_EACH(warning, advice->warnings) {
        buffer_text(out, warning == advice->warnings.items ? "\n{\"kind\":" : ",\n{\"kind\":");
        buffer_json_string(out, kinds[warning->kind]);
        add_string(out, "text", warning->text);
        if (warning->object) {
            buffer_text(out, ",");
            add_place(out, warning->object, warning->line);
        }
        buffer_text(out, "}");
    }
    buffer_text(out, "]");
}

void report_as_json(struct advice *advice, struct buffer *out)
{
    buffer_grow(out, (size_t)advice->flows.count * TYPICAL_FLOW_SIZE);
    buffer_text(out, "{\"since\":\"");
    flow_add_time(out, advice->history->since);
    buffer_text(out, "\"");
    add_number(out, "watchedSeconds", advice->history->watched_seconds);
    add_string(out, "mode", mode_name(advice->cast.world.mode));
    add_flows(out, advice, "legitimate", FLOW_LEGITIMATE);
    add_flows(out, advice, "missing", FLOW_MISSING);
    add_excess(out, advice);
    add_flows(out, advice, "review", FLOW_FOR_REVIEW);
    add_warnings(out, advice);
    buffer_text(out, "}\n");
}
