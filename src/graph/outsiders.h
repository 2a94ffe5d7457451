// The nodes for outside addresses. A web server may have thousands of clients, so only the few
// that matter most get a node of their own.
#pragma once

#include "advise/advice.h"
#include "graph/graph.h"
#include "observe/flow_text.h"

// Either the clients or the servers. Set only `role` at first.
struct outsiders {
    enum flow_role role;
    struct table by_address;
    bool has_unnamed; // the history has summed some
    struct graph_node *others;
};

// Count each flow, then add the nodes, and then look them up.
void outsiders_count(struct outsiders *outsiders, const struct advised_flow *flow);
void outsiders_add_nodes(struct outsiders *outsiders, struct graph *graph);
const struct graph_node *outsiders_node(const struct outsiders *outsiders,
                                        const struct advised_flow *flow);
void outsiders_free(struct outsiders *outsiders);
