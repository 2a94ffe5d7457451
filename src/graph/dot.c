#include "graph/formats.h"

static const char *const node_styles[] = {
    [NODE_WORKLOAD] = "",
    [NODE_GONE] = ", style=\"rounded,filled,dashed\"",
    [NODE_OUTSIDE] = ", shape=ellipse",
    [NODE_SET] = ", shape=ellipse",
};

static const char *const edge_styles[EDGE_KIND_COUNT] = {
    [EDGE_LEGITIMATE] = "",
    [EDGE_MISSING] = ", style=dashed, arrowhead=teenormal, penwidth=2, "
                     "color=\"#cf222e\", fontcolor=\"#cf222e\"",
    [EDGE_EXCESS] = ", style=dotted, arrowhead=empty, penwidth=2, "
                    "color=\"#a86400\", fontcolor=\"#a86400\"",
};

// In a label, Graphviz expands both \N and &amp;.
static void add_text(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            buffer_text(out, "\\");
        buffer_add(out, text, 1);
        if (*text == '&')
            buffer_text(out, "amp;");
    }
}

static void begin_group(struct buffer *out, const struct graph_node *first)
{
    buffer_printf(out, "  subgraph cluster_%u {\n    label=\"", first->number);
    add_text(out, first->namespace);
    buffer_text(out, "\";\n");
}

static void add_node(struct buffer *out, const struct graph_node *node)
{
    graph_add_node_id(out, node);
    buffer_text(out, " [label=\"");
    add_text(out, node->name);
    buffer_printf(out, "\"%s];\n", node_styles[node->kind]);
}

static void add_edge(struct buffer *out, const struct graph_edge *edge)
{
    buffer_text(out, "  ");
    graph_add_node_id(out, edge->from);
    buffer_text(out, " -> ");
    graph_add_node_id(out, edge->to);
    buffer_text(out, " [label=\"");
    graph_add_edge_label(out, edge, add_text);
    buffer_text(out, "\"");
    buffer_text(out, edge_styles[edge->kind]);
    buffer_text(out, "];\n");
}

void graph_write_dot(struct buffer *out, const struct graph *graph)
{
    buffer_text(out, "digraph bastion {\n"
                     "  graph [rankdir=LR, fontname=Helvetica, labeljust=l, "
                     "style=\"rounded,filled\", color=\"#d3d9e0\", fillcolor=\"#f3f5f8\"];\n"
                     "  node [fontname=Helvetica, shape=box, style=\"rounded,filled\", "
                     "fillcolor=white];\n"
                     "  edge [fontname=Helvetica, fontsize=10, color=\"#2f7d6d\"];\n");
    graph_add_nodes(out, graph, &(struct node_syntax){begin_group, add_node, "  }\n"});
    VEC_EACH(edge, graph->edges)
        add_edge(out, *edge);
    buffer_text(out, "}\n");
}
