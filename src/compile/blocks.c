#include "compile/blocks.h"

#include "compile/match.h"

void clauses_add(block_clauses *clauses, struct ranked_rule ranked, const struct peer *peer)
{
    VEC_PUSH(*clauses, (struct block_clause){&peer->block, peer, ranked});
    VEC_EACH(except, peer->except)
        VEC_PUSH(*clauses, (struct block_clause){except, peer, ranked});
}

// The versions are kept apart, since ::/0 would otherwise seem to cover mapped addresses.
static int compare_cidrs(const struct cidr *a, const struct cidr *b)
{
    int order = ip_is_v4(&a->base) - ip_is_v4(&b->base);
    if (!order)
        order = memcmp(&a->base, &b->base, sizeof(a->base));
    return order ? order : (int)a->length - (int)b->length;
}

static int compare_clauses(const void *left, const void *right)
{
    const struct block_clause *a = left, *b = right;
    return compare_cidrs(a->cidr, b->cidr);
}

static uint32_t nearest_cover(const prefix_list *prefixes, uint32_t index, const struct cidr *cidr)
{
    while (index != NO_PARENT && !cidr_covers(&prefixes->items[index].cidr, cidr))
        index = prefixes->items[index].parent;
    return index;
}

// A block on the way from the root to the prefix at hand.
struct open_block {
    const struct block_clause *clause;
    const struct cidr *excepted; // the exception that the way has entered, if any
};

struct walk {
    VEC(struct open_block) open;
    const struct workload *destination;
    struct port_tables *tables;
    port_set of_rule;
    ruled_ports ports, named_ports, group_ports;
};

static void leave_until(struct walk *walk, const struct cidr *cidr)
{
    while (walk->open.count &&
           !cidr_covers(walk->open.items[walk->open.count - 1].clause->cidr, cidr))
        walk->open.count--;
    VEC_EACH(block, walk->open)
        if (block->excepted && !cidr_covers(block->excepted, cidr))
            block->excepted = NULL;
}

static void enter(struct walk *walk, const struct block_clause *first,
                  const struct block_clause *end)
{
    for (const struct block_clause *clause = first; clause < end; clause++)
        if (clause->cidr == &clause->peer->block)
            VEC_PUSH(walk->open, (struct open_block){clause, NULL});
    for (const struct block_clause *clause = first; clause < end; clause++)
        if (clause->cidr != &clause->peer->block)
            VEC_EACH(block, walk->open)
                if (block->clause->peer == clause->peer && !block->excepted)
                    block->excepted = clause->cidr;
}

static void add_clause_ports(struct walk *walk, const struct block_clause *clause)
{
    const struct rule *rule = clause->ranked.rule;
    rule_add_ports(rule, walk->destination, &walk->of_rule);
    ruled_ports_take(&walk->ports, &walk->of_rule, clause->ranked.ruling);
    if (peer_names_one_address(clause->peer) && rule->action == ACTION_ACCEPT) {
        rule_add_numbered_ports(rule, &walk->of_rule);
        ruled_ports_take(&walk->named_ports, &walk->of_rule, FINAL_ACCEPT);
    }
    if (peer_names_group(clause->peer)) {
        rule_add_ports(rule, NULL, &walk->of_rule);
        ruled_ports_take(&walk->group_ports, &walk->of_rule, clause->ranked.ruling);
    }
}

static void fill_tables(struct walk *walk, struct prefix *prefix)
{
    VEC_EACH(block, walk->open)
        if (!block->excepted)
            add_clause_ports(walk, block->clause);
    prefix->table = port_table_get(walk->tables, &walk->ports);
    prefix->named_table = port_table_get(walk->tables, &walk->named_ports);
    prefix->group_table = port_table_get(walk->tables, &walk->group_ports);
}

prefix_list blocks_flatten(block_clauses *clauses, const struct workload *destination,
                           struct port_tables *tables)
{
    prefix_list prefixes = {0};
    struct walk walk = {.destination = destination, .tables = tables};
    VEC_SORT(*clauses, compare_clauses);
    for (uint32_t at = 0; at < clauses->count && !tables->writer->failure;) {
        const struct block_clause *first = &clauses->items[at];
        while (at < clauses->count && compare_clauses(first, &clauses->items[at]) == 0)
            at++;
        leave_until(&walk, first->cidr);
        enter(&walk, first, clauses->items + at);
        struct prefix prefix = {*first->cidr,
                                nearest_cover(&prefixes, prefixes.count - 1, first->cidr)};
        fill_tables(&walk, &prefix);
        VEC_PUSH(prefixes, prefix);
    }
    VEC_FREE(walk.open);
    VEC_FREE(walk.of_rule);
    VEC_FREE(walk.ports);
    VEC_FREE(walk.named_ports);
    VEC_FREE(walk.group_ports);
    return prefixes;
}

void prefixes_free(prefix_list *prefixes, struct port_tables *tables)
{
    VEC_EACH(prefix, *prefixes) {
        port_table_release(tables, prefix->table);
        port_table_release(tables, prefix->named_table);
        port_table_release(tables, prefix->group_table);
    }
    VEC_FREE(*prefixes);
}

// How many prefixes sort at or before `cidr`.
static uint32_t count_up_to(const prefix_list *prefixes, const struct cidr *cidr)
{
    uint32_t low = 0, high = prefixes->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (compare_cidrs(&prefixes->items[middle].cidr, cidr) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct port_table *covering_table(const prefix_list *prefixes, const struct cidr *cidr)
{
    uint32_t index = nearest_cover(prefixes, count_up_to(prefixes, cidr) - 1, cidr);
    return index == NO_PARENT ? NULL : prefixes->items[index].table;
}

const struct port_table *prefixes_find(const prefix_list *prefixes, const struct ip *address)
{
    return covering_table(prefixes, &(struct cidr){*address, IP_BITS});
}

static bool allows_something(const struct port_table *table)
{
    return table && ruled_lists_next_allowed(&(struct ruled_lists){{&table->ports}}, 0) < TAIL_PORT;
}

bool prefixes_touch(const prefix_list *prefixes, const struct cidr *range)
{
    for (uint32_t i = count_up_to(prefixes, range);
         i < prefixes->count && cidr_covers(range, &prefixes->items[i].cidr); i++)
        if (allows_something(prefixes->items[i].table))
            return true;
    return allows_something(covering_table(prefixes, range));
}
