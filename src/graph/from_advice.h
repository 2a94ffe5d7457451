// Turns advice into a graph: a node for each party, and an edge for each pair and kind.
#pragma once

#include "advise/advice.h"
#include "graph/graph.h"

// `graph` is empty. Flows for review, such as scans, are only counted in its caption.
void graph_from_advice(struct graph *graph, struct advice *advice);
