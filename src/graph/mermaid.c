#include <ctype.h>

#include "base/text.h"
#include "graph/formats.h"

static const struct {
    const char *arrow, *style;
} edge_looks[EDGE_KIND_COUNT] = {
    [EDGE_LEGITIMATE] = {" -->|\"", NULL},
    [EDGE_MISSING] = {" ==x|\"", "stroke:#cf222e"},
    [EDGE_EXCESS] = {" -.-o|\"", "stroke:#a86400,stroke-width:2px"},
};

// Even between quotes Mermaid finds HTML, Markdown, directives and `direction TB`.
static bool is_harmless(const char *text, const char *at)
{
    if (*at == ' ')
        return at > text && isalnum((unsigned char)at[-1]) && islower((unsigned char)at[1]);
    return isalnum((unsigned char)*at) || (at > text && strchr("./-", *at));
}

static void add_text(struct buffer *out, const char *text)
{
    if (!*text)
        text = " "; // an empty label is a syntax error
    for (const char *at = text; *at;) {
        if (is_harmless(text, at))
            buffer_add(out, at++, 1);
        else
            buffer_printf(out, "#%u;", text_next_character(&at));
    }
}

static void begin_group(struct buffer *out, const struct graph_node *first)
{
    buffer_printf(out, "  subgraph g%u[\"", first->number);
    add_text(out, first->namespace);
    buffer_text(out, "\"]\n");
}

static void add_node(struct buffer *out, const struct graph_node *node)
{
    bool is_round = node->kind == NODE_OUTSIDE || node->kind == NODE_SET;
    graph_add_node_id(out, node);
    buffer_text(out, is_round ? "([\"" : "[\"");
    add_text(out, node->name);
    buffer_text(out, is_round ? "\"])\n" : "\"]\n");
    if (node->kind == NODE_GONE)
        buffer_printf(out, "    style n%u stroke-dasharray:4 3\n", node->number);
}

static void add_edge(struct buffer *out, const struct graph_edge *edge, uint32_t number)
{
    buffer_text(out, "  ");
    graph_add_node_id(out, edge->from);
    buffer_text(out, edge_looks[edge->kind].arrow);
    graph_add_edge_label(out, edge, add_text);
    buffer_text(out, "\"| ");
    graph_add_node_id(out, edge->to);
    buffer_text(out, "\n");
    if (edge_looks[edge->kind].style)
        buffer_printf(out, "  linkStyle %u %s\n", number, edge_looks[edge->kind].style);
}

void graph_write_mermaid(struct buffer *out, const struct graph *graph)
{
    buffer_text(out, "flowchart LR\n");
    graph_add_nodes(out, graph, &(struct node_syntax){begin_group, add_node, "  end\n"});
    for (uint32_t i = 0; i < graph->edges.count; i++)
        add_edge(out, graph->edges.items[i], i);
}
