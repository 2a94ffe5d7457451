// Each rule is matched against the ends once, however many workloads its policy selects, and
// workloads with the same rules share their row.
#include "compile/allowances.h"

#include "compile/match.h"

#define WORD_BITS 64

// A rule opens these ports to these ends. It has no padding, since lists of them are keys.
struct opening {
    uint64_t *ends; // a bit for each
    uintptr_t ports;
};

typedef VEC(struct opening) opening_list;

static size_t word_count(const struct allowances *allowances)
{
    return allowances->ends->count / WORD_BITS + 1;
}

static ports_id ports_of(const struct allowances *allowances, const struct rule *rule,
                         const struct workload *destination)
{
    port_set ports = {0};
    rule_add_ports(rule, destination, &ports);
    return port_pool_take(allowances->pool, &ports);
}

static bool rule_matches(const struct world *world, const struct rule *rule,
                         const struct connection_end *end)
{
    VEC_EACH(peer, rule->peers)
        if (peer_matches(world, peer, end->workload, end->address))
            return true;
    return !rule->peers.count;
}

static void open_to(const struct allowances *allowances, opening_list *openings, ports_id ports,
                    uint32_t end)
{
    uint32_t at = 0;
    while (at < openings->count && openings->items[at].ports != ports)
        at++;
    if (at == openings->count)
        VEC_PUSH(*openings,
                 (struct opening){xcalloc(word_count(allowances), sizeof(uint64_t)), ports});
    openings->items[at].ends[end / WORD_BITS] |= 1ULL << (end % WORD_BITS);
}

// There are several if an egress rule names a port that its peers number differently.
static const opening_list *openings_of(struct allowances *allowances, const struct rule *rule,
                                       enum direction direction)
{
    opening_list *openings = table_get(&allowances->openings, &rule, sizeof(const struct rule *));
    if (openings)
        return openings;
    openings = NEW(opening_list);
    table_put(&allowances->openings, &rule, sizeof(const struct rule *), openings);
    bool varies = direction == EGRESS && rule_has_named_port(rule);
    ports_id numbered = ports_of(allowances, rule, NULL);
    VEC_EACH(end, *allowances->ends)
        if (rule_matches(allowances->world, rule, end))
            open_to(allowances, openings,
                    varies ? ports_of(allowances, rule, end->workload) : numbered,
                    end - allowances->ends->items);
    return openings;
}

static void add_rule(struct allowances *allowances, const struct workload *workload,
                     const struct rule *rule, enum direction direction, opening_list *all)
{
    const opening_list *openings = openings_of(allowances, rule, direction);
    bool is_own_port = direction == INGRESS && rule_has_named_port(rule);
    VEC_EACH(opening, *openings)
        VEC_PUSH(*all,
                 (struct opening){opening->ends, is_own_port ? ports_of(allowances, rule, workload)
                                                             : opening->ports});
}

static int by_ports(const void *left, const void *right)
{
    const struct opening *a = left, *b = right;
    return (a->ports > b->ports) - (a->ports < b->ports);
}

static ports_id *sum_openings(const struct allowances *allowances, opening_list *openings)
{
    ports_id *row = xcalloc(allowances->ends->count, sizeof(*row));
    VEC_SORT(*openings, by_ports);
    for (size_t word = 0; word < word_count(allowances); word++) {
        uint64_t bits = 0;
        for (uint32_t i = 0; i < openings->count; i++) {
            const struct opening *opening = &openings->items[i];
            bits |= opening->ends[word];
            if (i + 1 < openings->count && opening[1].ports == opening->ports)
                continue;
            for (; bits; bits &= bits - 1) {
                ports_id *cell = &row[word * WORD_BITS + __builtin_ctzll(bits)];
                *cell = port_pool_either(allowances->pool, *cell, opening->ports);
            }
        }
    }
    return row;
}

const ports_id *allowances_of(struct allowances *allowances, const struct workload *workload,
                              const struct rights *rights, enum direction direction)
{
    if (!rights->isolated[direction] && !workload->quarantined)
        return NULL;
    opening_list openings = {0};
    if (!workload->quarantined)
        VEC_EACH(object, rights->policies[direction])
            VEC_EACH(rule, (*object)->policy.rules[direction])
                add_rule(allowances, workload, rule, direction, &openings);
    ports_id *row = table_get(&allowances->rows, openings.items, VEC_BYTES(openings));
    if (!row) {
        struct table_entry *entry =
            table_put(&allowances->rows, openings.items, VEC_BYTES(openings), NULL);
        entry->value = row = sum_openings(allowances, &openings);
    }
    VEC_FREE(openings);
    return row;
}

static void free_openings(void *pointer)
{
    opening_list *openings = pointer;
    VEC_EACH(opening, *openings)
        free(opening->ends);
    VEC_FREE(*openings);
    free(openings);
}

void allowances_free(struct allowances *allowances)
{
    table_clear(&allowances->openings, free_openings);
    table_clear(&allowances->rows, free);
}
