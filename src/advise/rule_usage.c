#include "advise/rule_usage.h"

struct use {
    struct rule_usage *usage;
    const struct connection *connection;
    const struct actor *from, *to;
};

static void free_uses(void *pointer)
{
    AUTO_FREE struct rule_uses *uses = pointer;
    free(uses->peers);
    free(uses->ports);
    free(uses->parts);
}

void rule_usage_free(struct rule_usage *usage)
{
    table_clear(&usage->rules, free_uses);
}

const struct rule_uses *rule_usage_of(const struct rule_usage *usage, const struct rule *rule)
{
    return table_get(&usage->rules, &(uintptr_t){(uintptr_t)rule}, sizeof(uintptr_t));
}

static const struct rule_uses *add_rule(struct rule_usage *usage, const struct rule *rule)
{
    struct rule_uses *uses = NEW(struct rule_uses);
    uses->peers = xcalloc(rule_peer_count(rule), sizeof(*uses->peers));
    uses->ports = xcalloc(rule_port_count(rule), sizeof(*uses->ports));
    uses->parts = xcalloc(rule_peer_count(rule), rule_port_count(rule) * sizeof(*uses->parts));
    table_put(&usage->rules, &(uintptr_t){(uintptr_t)rule}, sizeof(uintptr_t), uses);
    return uses;
}

static void note_port(struct port_uses *uses, uint32_t port)
{
    if (uses->count > FEW_USES)
        return;
    for (uint32_t i = 0; i < uses->count; i++)
        if (uses->ports[i] == port)
            return;
    if (uses->count < FEW_USES)
        uses->ports[uses->count] = port;
    uses->count++;
}

static void note_peer(struct peer_uses *uses, const struct actor *actor,
                      const struct connection_end *end)
{
    if (end->is_many)
        uses->count = FEW_USES + 1;
    if (uses->count > FEW_USES)
        return;
    for (uint32_t i = 0; i < uses->count; i++)
        if (uses->peers[i].actor == actor &&
            (actor || ip_equal(uses->peers[i].address, end->address)))
            return;
    if (uses->count < FEW_USES)
        uses->peers[uses->count] = (struct peer_use){actor, end->address};
    uses->count++;
}

static void note_fit(void *context, enum direction direction, const struct clause *clause,
                     const struct rule_port *port)
{
    const struct use *use = context;
    const struct connection *connection = use->connection;
    const struct rule *rule = clause->rule;
    const struct rule_uses *uses = rule_usage_of(use->usage, rule) ?: add_rule(use->usage, rule);
    size_t peer_at = clause->peer ? clause->peer - rule->peers.items : 0;
    size_t port_at = port ? port - rule->ports.items : 0;

    uses->parts[peer_at * rule_port_count(rule) + port_at] = true;
    note_port(&uses->ports[port_at], (uint32_t)connection->protocol << 16 | connection->port);
    if (direction == INGRESS)
        note_peer(&uses->peers[peer_at], use->from, &connection->from);
    else
        note_peer(&uses->peers[peer_at], use->to, &connection->to);
}

struct verdict rule_usage_add(struct rule_usage *usage, struct judge *judge,
                              const struct connection *connection, const struct actor *from,
                              const struct actor *to)
{
    struct use use = {usage, connection, from, to};
    return judge_connection(judge, connection, &(struct clause_listener){note_fit, &use});
}
