#include "graph/graph.h"

#include "base/text.h"

// Graphviz refuses a string of more than 16 KiB, and escapes make a text up to 15 times as long.
#define MOST_CHARACTERS 500
#define LABELLED_PORTS 3

static char *tamed(const char *text)
{
    const char *end = text;
    for (int i = 0; *end && i < MOST_CHARACTERS; i++)
        text_next_character(&end);
    if (!*end)
        return text_printable(text);
    AUTO_FREE char *start = xasprintf("%.*s...", (int)(end - text), text);
    return text_printable(start);
}

static void node_free(struct graph_node *node)
{
    free(node->namespace);
    free(node->name);
    free(node->note);
    string_list_free(&node->labels);
    string_list_free(&node->members);
    free(node);
}

static void edge_free(struct graph_edge *edge)
{
    VEC_EACH(port, edge->ports)
        free(port->name);
    VEC_FREE(edge->ports);
    VEC_FREE(edge->rules);
    free(edge);
}

void graph_free(struct graph *graph)
{
    VEC_EACH(node, graph->nodes)
        node_free(*node);
    VEC_EACH(edge, graph->edges)
        edge_free(*edge);
    VEC_EACH(rule, graph->rules) {
        free(rule->title);
        free(rule->file);
    }
    VEC_FREE(graph->nodes);
    VEC_FREE(graph->edges);
    VEC_FREE(graph->rules);
    table_clear(&graph->edges_by_ends, NULL);
    table_clear(&graph->unlisted_ports, NULL);
    free(MOVE(graph->caption));
}

struct graph_node *graph_add_node(struct graph *graph, enum node_kind kind, const char *namespace,
                                  const char *name, const char *note)
{
    struct graph_node *node = NEW(struct graph_node);
    *node = (struct graph_node){kind, graph->nodes.count, namespace ? tamed(namespace) : NULL,
                                tamed(name), tamed(note)};
    VEC_PUSH(graph->nodes, node);
    return node;
}

void graph_add_labels(struct graph_node *node, const label_set *labels)
{
    VEC_EACH(label, *labels) {
        AUTO_FREE char *text = xasprintf("%s=%s", label->key, label->value);
        VEC_PUSH(node->labels, tamed(text));
    }
}

void graph_add_member(struct graph_node *node, const char *name)
{
    if (node->members.count < GRAPH_MOST_LISTED)
        VEC_PUSH(node->members, tamed(name));
    else
        node->more_members++;
}

uint32_t graph_add_rule(struct graph *graph, const char *title, const char *file, unsigned line)
{
    VEC_PUSH(graph->rules, (struct graph_rule){tamed(title), tamed(file), line});
    return graph->rules.count - 1;
}

struct graph_edge *graph_edge(struct graph *graph, const struct graph_node *from,
                              const struct graph_node *to, enum edge_kind kind)
{
    const uint32_t key[] = {from->number, to->number, kind};
    struct graph_edge *edge = table_get(&graph->edges_by_ends, key, sizeof(key));
    if (edge)
        return edge;
    edge = NEW(struct graph_edge);
    *edge = (struct graph_edge){from, to, kind};
    table_put(&graph->edges_by_ends, key, sizeof(key), edge);
    VEC_PUSH(graph->edges, edge);
    return edge;
}

static void count_unlisted_port(struct graph *graph, struct graph_edge *edge, const char *name)
{
    AUTO(buffer_free) struct buffer key = {0};
    buffer_add(&key, &(uintptr_t){(uintptr_t)edge}, sizeof(uintptr_t));
    buffer_text(&key, name);
    size_t known = graph->unlisted_ports.count;
    table_put(&graph->unlisted_ports, key.bytes, key.size, edge);
    edge->more_ports += graph->unlisted_ports.count - known;
}

void graph_add_port(struct graph *graph, struct graph_edge *edge, const char *name,
                    uint64_t connections, const char *note)
{
    AUTO_FREE char *printable = tamed(name);
    VEC_EACH(port, edge->ports)
        if (text_equal(port->name, printable)) {
            port->connections += connections;
            return;
        }
    if (edge->ports.count < GRAPH_MOST_LISTED)
        VEC_PUSH(edge->ports, (struct graph_port){MOVE(printable), connections, note});
    else
        count_unlisted_port(graph, edge, printable);
}

void graph_cite_rule(struct graph_edge *edge, uint32_t rule)
{
    VEC_EACH(cited, edge->rules)
        if (*cited == rule)
            return;
    VEC_PUSH(edge->rules, rule);
}

const char *edge_kind_name(enum edge_kind kind)
{
    static const char *const names[EDGE_KIND_COUNT] = {
        [EDGE_LEGITIMATE] = "legitimate",
        [EDGE_MISSING] = "missing",
        [EDGE_EXCESS] = "excess",
    };
    return names[kind];
}

void graph_add_node_id(struct buffer *out, const struct graph_node *node)
{
    buffer_text(out, "n");
    buffer_number(out, node->number);
}

void graph_add_edge_label(struct buffer *out, const struct graph_edge *edge,
                          void (*add_text)(struct buffer *out, const char *text))
{
    if (edge->kind != EDGE_LEGITIMATE) {
        buffer_text(out, edge_kind_name(edge->kind));
        buffer_text(out, ": ");
    }
    for (uint32_t i = 0; i < edge->ports.count && i < LABELLED_PORTS; i++) {
        buffer_text(out, i ? ", " : "");
        add_text(out, edge->ports.items[i].name);
    }
    if (edge->ports.count > LABELLED_PORTS)
        buffer_printf(out, " and %u more", edge->ports.count + edge->more_ports - LABELLED_PORTS);
}

static int compare_namespaces(const struct graph_node *a, const struct graph_node *b)
{
    if (a->namespace && b->namespace)
        return strcmp(a->namespace, b->namespace);
    return !!a->namespace - !!b->namespace;
}

static int compare_nodes(const void *left, const void *right)
{
    const struct graph_node *a = *(const void *const *)left, *b = *(const void *const *)right;
    int order = compare_namespaces(a, b);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

void graph_add_nodes(struct buffer *out, const struct graph *graph,
                     const struct node_syntax *syntax)
{
    VEC(const struct graph_node *) nodes = {0};
    VEC_EACH(node, graph->nodes)
        VEC_PUSH(nodes, *node);
    VEC_SORT(nodes, compare_nodes);
    for (uint32_t i = 0; i < nodes.count; i++) {
        const struct graph_node *node = nodes.items[i];
        if (node->namespace && (!i || compare_namespaces(nodes.items[i - 1], node)))
            syntax->begin_group(out, node);
        buffer_text(out, node->namespace ? "    " : "  ");
        syntax->add_node(out, node);
        if (node->namespace &&
            (i + 1 == nodes.count || compare_namespaces(node, nodes.items[i + 1])))
            buffer_text(out, syntax->group_end);
    }
    VEC_FREE(nodes);
}
