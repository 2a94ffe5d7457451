#include "graph/outsiders.h"

#define MOST_UNFOLDED 8
#define KEPT_WHEN_FOLDING 3

struct outsider {
    struct ip address;
    uint64_t connections;
    bool lacks_rule;
    struct graph_node *node;
};

// NULL if the history has summed several.
static const struct ip *address_of(const struct outsiders *outsiders,
                                   const struct advised_flow *flow)
{
    const struct flow_name *name = &flow->record.name;
    return name->folded & outsiders->role ? NULL : &flow_peer(name, outsiders->role)->address;
}

void outsiders_count(struct outsiders *outsiders, const struct advised_flow *flow)
{
    const struct ip *address = address_of(outsiders, flow);
    if (!address) {
        outsiders->has_unnamed = true;
        return;
    }
    struct outsider *outsider = table_get(&outsiders->by_address, address, sizeof(*address));
    if (!outsider) {
        outsider = NEW(struct outsider);
        outsider->address = *address;
        table_put(&outsiders->by_address, address, sizeof(*address), outsider);
    }
    outsider->connections += flow->record.counts.connections;
    outsider->lacks_rule |= flow->standing == FLOW_MISSING;
}

static int compare_interest(const void *left, const void *right)
{
    const struct outsider *a = *(const void *const *)left, *b = *(const void *const *)right;
    if (a->lacks_rule != b->lacks_rule)
        return b->lacks_rule - a->lacks_rule;
    if (a->connections != b->connections)
        return a->connections > b->connections ? -1 : 1;
    return memcmp(&a->address, &b->address, sizeof(a->address));
}

void outsiders_add_nodes(struct outsiders *outsiders, struct graph *graph)
{
    VEC(struct outsider *) all = {0};
    TABLE_EACH(entry, &outsiders->by_address)
        VEC_PUSH(all, entry->value);
    VEC_SORT(all, compare_interest);
    uint32_t kept = all.count > MOST_UNFOLDED ? KEPT_WHEN_FOLDING : all.count;
    for (uint32_t i = 0; i < kept; i++)
        all.items[i]->node = graph_add_node(graph, NODE_OUTSIDE, NULL,
                                            ip_text(&all.items[i]->address).text, "An address.");
    if (kept < all.count || outsiders->has_unnamed) {
        AUTO_FREE char *counted = xasprintf("%u more addresses", all.count - kept);
        outsiders->others =
            graph_add_node(graph, NODE_OUTSIDE, NULL,
                           outsiders->has_unnamed ? "many addresses" : counted, "Drawn as one.");
    }
    for (uint32_t i = kept; i < all.count; i++)
        graph_add_member(outsiders->others, ip_text(&all.items[i]->address).text);
    VEC_FREE(all);
}

const struct graph_node *outsiders_node(const struct outsiders *outsiders,
                                        const struct advised_flow *flow)
{
    const struct ip *address = address_of(outsiders, flow);
    const struct outsider *outsider =
        address ? table_get(&outsiders->by_address, address, sizeof(*address)) : NULL;
    return outsider && outsider->node ? outsider->node : outsiders->others;
}

void outsiders_free(struct outsiders *outsiders)
{
    table_clear(&outsiders->by_address, free);
}
