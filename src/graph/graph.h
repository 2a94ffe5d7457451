// Who talks to whom and what policy makes of it, in a form that is ready to draw.
// Its texts are printable and of bounded length. Each format must still escape its own syntax.
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "model/labels.h"

// Of the ports of an edge and the members of a node. The rest are only counted.
#define GRAPH_MOST_LISTED 32

enum node_kind {
    NODE_WORKLOAD,
    NODE_GONE,    // a workload that only the history knows
    NODE_OUTSIDE, // an address, a block, or many addresses
    NODE_SET,     // what a rule names, where that is not a few workloads
};

struct graph_node {
    enum node_kind kind;
    uint32_t number;
    char *namespace; // NULL for one that is in none
    char *name, *note;
    string_list labels; // key=value
    string_list members;
    uint32_t more_members;
};

enum edge_kind {
    EDGE_LEGITIMATE,
    EDGE_MISSING,
    EDGE_EXCESS,
    EDGE_KIND_COUNT,
};

struct graph_port {
    char *name;
    uint64_t connections;
    const char *note;
};

struct graph_rule {
    char *title, *file;
    unsigned line;
};

struct graph_edge {
    const struct graph_node *from, *to;
    enum edge_kind kind;
    VEC(struct graph_port) ports;
    uint32_t more_ports;
    VEC(uint32_t) rules;
};

// A zeroed one is empty.
struct graph {
    char *caption; // may be NULL
    VEC(struct graph_node *) nodes;
    VEC(struct graph_edge *) edges;
    VEC(struct graph_rule) rules;

    struct table edges_by_ends, unlisted_ports;
};

void graph_free(struct graph *graph);

// These take users' text as it is, and copy it.
struct graph_node *graph_add_node(struct graph *graph, enum node_kind kind, const char *namespace,
                                  const char *name, const char *note);
void graph_add_labels(struct graph_node *node, const label_set *labels);
void graph_add_member(struct graph_node *node, const char *name);
// Returns its number.
uint32_t graph_add_rule(struct graph *graph, const char *title, const char *file, unsigned line);

// Finds or adds it.
struct graph_edge *graph_edge(struct graph *graph, const struct graph_node *from,
                              const struct graph_node *to, enum edge_kind kind);
// Ports of one name are summed. `note` must be a constant, and may be empty.
void graph_add_port(struct graph *graph, struct graph_edge *edge, const char *name,
                    uint64_t connections, const char *note);
void graph_cite_rule(struct graph_edge *edge, uint32_t rule);

const char *edge_kind_name(enum edge_kind kind);
// `n` and its number.
void graph_add_node_id(struct buffer *out, const struct graph_node *node);
// Its first few ports, after its kind unless it is legitimate. `add_text` escapes.
void graph_add_edge_label(struct buffer *out, const struct graph_edge *edge,
                          void (*add_text)(struct buffer *out, const char *text));

struct node_syntax {
    void (*begin_group)(struct buffer *out, const struct graph_node *first);
    void (*add_node)(struct buffer *out, const struct graph_node *node);
    const char *group_end;
};

// Those in no namespace, and then a group for each namespace.
void graph_add_nodes(struct buffer *out, const struct graph *graph,
                     const struct node_syntax *syntax);
