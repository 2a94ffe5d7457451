#include "graph/from_advice.h"

#include "advise/rule_text.h"
#include "base/text.h"
#include "graph/outsiders.h"

// An unused rule between more pairs than this is drawn to a node that stands for all of one side.
#define MOST_PAIRS 24

struct part {
    const struct graph_node *node;       // NULL until it is needed
    VEC(const struct object *) policies; // that select it
};

struct builder {
    struct graph *graph;
    struct advice *advice;
    struct part *parts; // by actor
    struct outsiders clients, servers;
    struct table rule_numbers, sets;
};

static const char *const direction_names[DIRECTION_COUNT] = {"ingress", "egress"};

static char *actor_note(const struct actor *actor)
{
    if (!actor->is_running)
        return xstrdup("Not running. These are its last labels.");
    uint32_t quarantined = 0;
    VEC_EACH(replica, actor->replicas)
        quarantined += (*replica)->quarantined;
    if (actor->replicas.count == 1)
        return xstrdup(quarantined ? "In quarantine." : "Running.");
    if (quarantined)
        return xasprintf("%u replicas, %u in quarantine. The labels are those of one.",
                         actor->replicas.count, quarantined);
    return xasprintf("%u replicas. The labels are those of one.", actor->replicas.count);
}

static const struct graph_node *actor_node(struct builder *builder, const struct actor *actor)
{
    struct part *part = &builder->parts[actor->index];
    if (!part->node) {
        AUTO_FREE char *note = actor_note(actor);
        struct graph_node *node =
            graph_add_node(builder->graph, actor->is_running ? NODE_WORKLOAD : NODE_GONE,
                           actor->namespace, actor->name, note);
        graph_add_labels(node, &actor->replicas.items[0]->labels);
        part->node = node;
    }
    return part->node;
}

// `role` is a constant that joins the title to the direction.
static uint32_t rule_number(struct builder *builder, const struct object *object,
                            enum direction direction, const char *role, unsigned line)
{
    const uint64_t key[] = {object->serial, direction, (uintptr_t)role, line};
    const uint32_t *known = table_get(&builder->rule_numbers, key, sizeof(key));
    if (known)
        return *known;
    AUTO_FREE char *name = object_title(object);
    AUTO_FREE char *title = xasprintf("%s %s %s", name, role, direction_names[direction == EGRESS]);
    uint32_t number = graph_add_rule(builder->graph, title, object->file, line);
    table_put_copy(&builder->rule_numbers, key, sizeof(key), &number, sizeof(number));
    return number;
}

// The policies that isolate a workload are where a missing rule would go.
static void cite_isolation(struct builder *builder, struct graph_edge *edge,
                           const struct actor *actor, enum direction direction)
{
    VEC_EACH(policy, builder->parts[actor->index].policies)
        if ((*policy)->policy.isolates[direction])
            graph_cite_rule(
                edge, rule_number(builder, *policy, direction, "isolates for", (*policy)->line));
}

static void find_policies(struct builder *builder)
{
    struct cast *cast = &builder->advice->cast;
    VEC_EACH(object, cast->world.objects) {
        if ((*object)->kind != KIND_NETWORK_POLICY)
            continue;
        const actor_list *selected = cast_select(cast, &(*object)->policy.subject);
        VEC_EACH(actor, *selected)
            VEC_PUSH(builder->parts[(*actor)->index].policies, *object);
    }
}

static void add_flow_port(struct builder *builder, struct graph_edge *edge,
                          const struct advised_flow *flow)
{
    AUTO(buffer_free) struct buffer name = {0};
    buffer_text(&name, flow_protocol(&flow->record.name).text);
    if (flow->record.name.port) {
        buffer_text(&name, "/");
        buffer_number(&name, flow->record.name.port);
    }
    AUTO_FREE char *text = buffer_take(&name);
    graph_add_port(builder->graph, edge, text, flow->record.counts.connections,
                   advised_flow_reason(flow));
}

static void add_flow(struct builder *builder, const struct advised_flow *flow)
{
    const struct graph_node *from =
        flow->from ? actor_node(builder, flow->from) : outsiders_node(&builder->clients, flow);
    const struct graph_node *to =
        flow->to ? actor_node(builder, flow->to) : outsiders_node(&builder->servers, flow);
    bool is_missing = flow->standing == FLOW_MISSING;
    struct graph_edge *edge =
        graph_edge(builder->graph, from, to, is_missing ? EDGE_MISSING : EDGE_LEGITIMATE);
    add_flow_port(builder, edge, flow);
    for (enum direction direction = INGRESS; direction < DIRECTION_COUNT; direction++) {
        const struct clause *clause = &flow->decided_by[direction];
        const struct actor *subject = direction == INGRESS ? flow->to : flow->from;
        if (clause->object)
            graph_cite_rule(edge, rule_number(builder, clause->object, direction,
                                              clause_denies(clause) ? "denies" : "allows",
                                              clause->rule->line));
        else if (is_missing && subject)
            cite_isolation(builder, edge, subject, direction);
    }
}

static void add_flows(struct builder *builder)
{
    VEC_EACH(flow, builder->advice->flows) {
        if (flow->standing != FLOW_FOR_REVIEW && !flow->from)
            outsiders_count(&builder->clients, flow);
        if (flow->standing != FLOW_FOR_REVIEW && !flow->to)
            outsiders_count(&builder->servers, flow);
    }
    outsiders_add_nodes(&builder->clients, builder->graph);
    outsiders_add_nodes(&builder->servers, builder->graph);
    VEC_EACH(flow, builder->advice->flows)
        if (flow->standing != FLOW_FOR_REVIEW)
            add_flow(builder, flow);
}

// Clients and servers get separate nodes, so that each can be drawn on its own side.
static const struct graph_node *named_node(struct builder *builder, enum flow_role role,
                                           enum node_kind kind, const char *name, const char *note)
{
    AUTO_FREE char *key = xasprintf("name %d %s", role, name);
    struct graph_node *node = table_get(&builder->sets, key, strlen(key));
    if (!node) {
        node = graph_add_node(builder->graph, kind, NULL, name, note);
        table_put(&builder->sets, key, strlen(key), node);
    }
    return node;
}

static const struct graph_node *crowd_node(struct builder *builder, enum flow_role role,
                                           const actor_list *actors)
{
    AUTO(buffer_free) struct buffer key = {0};
    buffer_number(&key, role);
    buffer_add(&key, actors->items, VEC_BYTES(*actors));
    struct graph_node *node = table_get(&builder->sets, key.bytes, key.size);
    if (node)
        return node;
    const char *first = actors->items[0]->namespace;
    bool is_local = text_equal(first, actors->items[actors->count - 1]->namespace);
    AUTO_FREE char *name = xasprintf("%u workloads", actors->count);
    node = graph_add_node(builder->graph, NODE_SET, is_local ? first : NULL, name,
                          "All that an unused rule matches.");
    VEC_EACH(actor, *actors)
        graph_add_member(node, (*actor)->party->title);
    table_put(&builder->sets, key.bytes, key.size, node);
    return node;
}

typedef VEC(const struct graph_node *) node_list;

// The caller frees the list.
static node_list excess_ends(struct builder *builder, const struct excess *excess,
                             enum flow_role role)
{
    const actor_list *actors = role == FLOW_FROM ? excess_clients(excess) : excess_servers(excess);
    const struct peer *peer = excess->clause.peer;
    bool is_peer = (role == FLOW_FROM) == (excess->direction == INGRESS);
    uint64_t peers = peer && !peer->is_block ? excess->peers->count : 0;
    uint64_t pairs = (peers ? peers : 1) * (excess->subjects->count ? excess->subjects->count : 1);
    node_list ends = {0};
    if (is_peer && !peer)
        VEC_PUSH(ends, named_node(builder, role, NODE_SET, "anyone", "Any workload or address."));
    else if (is_peer && peer->is_block)
        VEC_PUSH(ends, named_node(builder, role, NODE_OUTSIDE, cidr_text(&peer->block).text,
                                  "An ipBlock. Its rule may except parts."));
    else if (!actors->count)
        VEC_PUSH(ends, named_node(builder, role, NODE_SET, "no workload",
                                  "A selector that matches nothing."));
    else if (actors->count > 1 && pairs > MOST_PAIRS)
        VEC_PUSH(ends, crowd_node(builder, role, actors));
    else
        VEC_EACH(actor, *actors)
            VEC_PUSH(ends, actor_node(builder, *actor));
    return ends;
}

static void add_excess(struct builder *builder, const struct excess *excess)
{
    node_list clients = excess_ends(builder, excess, FLOW_FROM);
    node_list servers = excess_ends(builder, excess, FLOW_TO);
    struct buffer text = {0};
    rule_add_port_text(&text, excess->port);
    AUTO_FREE char *port = buffer_take(&text);
    uint32_t rule =
        rule_number(builder, excess->clause.object, excess->direction, "allows", excess->line);
    bool is_one_pair = clients.count == 1 && servers.count == 1;
    VEC_EACH(from, clients)
        VEC_EACH(to, servers) {
            if (*from == *to && !is_one_pair)
                continue;
            struct graph_edge *edge = graph_edge(builder->graph, *from, *to, EDGE_EXCESS);
            graph_add_port(builder->graph, edge, port, 0, "");
            graph_cite_rule(edge, rule);
        }
    VEC_FREE(clients);
    VEC_FREE(servers);
}

static char *caption_of(const struct advice *advice)
{
    struct buffer text = {0};
    buffer_text(&text, "Watched since ");
    flow_add_time(&text, advice->history->since);
    buffer_printf(&text, ".\nThe mode is %s.", mode_name(advice->cast.world.mode));
    if (advice->counts[FLOW_FOR_REVIEW])
        buffer_printf(&text, "\nFlows for review are not drawn; 'bastionctl advise' lists %u.",
                      advice->counts[FLOW_FOR_REVIEW]);
    return buffer_take(&text);
}

void graph_from_advice(struct graph *graph, struct advice *advice)
{
    uint32_t actor_count = advice->cast.actors.count;
    AUTO_FREE struct part *parts = xcalloc(actor_count + 1, sizeof(*parts));
    struct builder builder = {graph, advice, parts, {FLOW_FROM}, {FLOW_TO}};
    graph->caption = caption_of(advice);
    VEC_EACH(actor, advice->cast.actors)
        if ((*actor)->is_running &&
            (!advice->namespace || text_equal((*actor)->namespace, advice->namespace)))
            actor_node(&builder, *actor);
    find_policies(&builder);
    add_flows(&builder);
    VEC_EACH(excess, advice->excess)
        add_excess(&builder, excess);

    for (uint32_t i = 0; i < actor_count; i++)
        VEC_FREE(parts[i].policies);
    outsiders_free(&builder.clients);
    outsiders_free(&builder.servers);
    table_clear(&builder.rule_numbers, free);
    table_clear(&builder.sets, NULL);
}
