// Writes a graph out. In each format, users' text can be nothing but text.
#pragma once

#include "graph/graph.h"

// Unless its `maxEdges` and `maxTextSize` are raised, Mermaid draws no more than this.
#define MERMAID_MOST_EDGES 500
#define MERMAID_MOST_BYTES 50000

void graph_write_dot(struct buffer *out, const struct graph *graph);
void graph_write_mermaid(struct buffer *out, const struct graph *graph);
// One page that needs no other file. Its sources are in page/.
void graph_write_html(struct buffer *out, const struct graph *graph);
