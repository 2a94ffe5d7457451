// Each rule is matched against the ends once, however many workloads its policy selects, and
// workloads with the same rules share their row.
#include "compile/allowances.h"

#include "base/buffer.h"
#include "compile/match.h"

#define WORD_BITS 64

// A rule acts on these ports for these ends. It has no padding, since lists of them are keys.
struct opening {
    uint64_t *ends; // a bit for each
    uintptr_t ports;
    const ports_id *ports_by_end; // in place of `ports`, for an egress rule that names one
    uintptr_t action;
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

// Each destination numbers a named port for itself. Rules with the same ports share the list.
static const ports_id *ports_by_end(struct allowances *allowances, const struct rule *rule)
{
    AUTO(buffer_free) struct buffer key = {0};
    VEC_EACH(port, rule->ports)
        buffer_printf(&key, "%u %u %u %s\n", port->protocol, port->first, port->last,
                      port->name ?: "");
    ports_id *ports = table_get(&allowances->named_ports, key.bytes, key.size);
    if (ports)
        return ports;
    ports = xcalloc(allowances->ends->count, sizeof(*ports));
    for (uint32_t end = 0; end < allowances->ends->count; end++)
        ports[end] = ports_of(allowances, rule, allowances->ends->items[end].workload);
    table_put(&allowances->named_ports, key.bytes, key.size, ports);
    return ports;
}

static struct opening *opening_of(struct allowances *allowances, const struct rule *rule,
                                  enum direction direction)
{
    struct opening *opening = table_get(&allowances->openings, &rule, sizeof(const struct rule *));
    if (opening)
        return opening;
    opening = NEW(struct opening);
    opening->action = rule->action;
    opening->ends = xcalloc(word_count(allowances), sizeof(uint64_t));
    if (direction == EGRESS && rule_has_named_port(rule))
        opening->ports_by_end = ports_by_end(allowances, rule);
    else
        opening->ports = ports_of(allowances, rule, NULL);
    table_put(&allowances->openings, &rule, sizeof(const struct rule *), opening);
    return opening;
}

static void match_ends(struct allowances *allowances, const struct clause_index *index,
                       enum direction direction)
{
    clause_list found = {0};
    for (uint32_t end = 0; end < allowances->ends->count; end++) {
        found.count = 0;
        clause_index_find(index, allowances->world, &allowances->ends->items[end], &found);
        VEC_EACH(clause, found) {
            struct opening *opening = opening_of(allowances, clause->rule, direction);
            opening->ends[end / WORD_BITS] |= 1ULL << (end % WORD_BITS);
        }
    }
    VEC_FREE(found);
}

void allowances_init(struct allowances *allowances, const struct world *world, const end_list *ends,
                     struct port_pool *pool)
{
    *allowances = (struct allowances){world, ends, pool};
    VEC(const struct object *) policies = {0};
    VEC_EACH(object, world->objects)
        if (object_is_policy(*object))
            VEC_PUSH(policies, *object);
    for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
        struct clause_index *index = clause_index_new(policies.items, policies.count, direction);
        match_ends(allowances, index, direction);
        clause_index_free(index);
    }
    VEC_FREE(policies);
}

static struct opening opening_for(struct allowances *allowances, const struct workload *workload,
                                  const struct rule *rule, enum direction direction)
{
    struct opening opening = *opening_of(allowances, rule, direction);
    if (direction == INGRESS && rule_has_named_port(rule))
        opening.ports = ports_of(allowances, rule, workload);
    return opening;
}

static int by_ports(const void *left, const void *right)
{
    const struct opening *a = left, *b = right;
    uintptr_t first = (uintptr_t)a->ports_by_end, second = (uintptr_t)b->ports_by_end;
    if (first != second)
        return first < second ? -1 : 1;
    return (a->ports > b->ports) - (a->ports < b->ports);
}

static ports_id ports_at(const struct opening *opening, size_t end)
{
    return opening->ports_by_end ? opening->ports_by_end[end] : opening->ports;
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
            if (i + 1 < openings->count && !by_ports(opening, opening + 1))
                continue;
            for (; bits; bits &= bits - 1) {
                size_t end = word * WORD_BITS + __builtin_ctzll(bits);
                row[end] = port_pool_either(allowances->pool, row[end], ports_at(opening, end));
            }
        }
    }
    return row;
}

static opening_list openings_of(struct allowances *allowances, const struct workload *workload,
                                const object_refs *policies, enum direction direction)
{
    opening_list openings = {0};
    VEC_EACH(object, *policies)
        VEC_EACH(rule, (*object)->policy.rules[direction])
            VEC_PUSH(openings, opening_for(allowances, workload, rule, direction));
    return openings;
}

// Frees the openings.
static const ports_id *summed_row(struct allowances *allowances, opening_list openings)
{
    ports_id *row = table_get(&allowances->rows, openings.items, VEC_BYTES(openings));
    if (!row) {
        struct table_entry *entry =
            table_put(&allowances->rows, openings.items, VEC_BYTES(openings), NULL);
        entry->value = row = sum_openings(allowances, &openings);
    }
    VEC_FREE(openings);
    return row;
}

// What a tier does with the ports of one end. The others are left to what is below it.
struct tier_effect {
    ports_id accepted, denied;
};

// From the last rule to the first, each overrules those after it.
static void overrule(struct port_pool *pool, struct tier_effect *effect, enum action action,
                     ports_id ports)
{
    effect->accepted = (action == ACTION_ACCEPT ? port_pool_either
                                                : port_pool_without)(pool, effect->accepted, ports);
    effect->denied =
        (action == ACTION_DENY ? port_pool_either : port_pool_without)(pool, effect->denied, ports);
}

// One for each end.
static const struct tier_effect *effects_of(struct allowances *allowances,
                                            const opening_list *openings)
{
    struct tier_effect *effects =
        table_get(&allowances->effects, openings->items, VEC_BYTES(*openings));
    if (effects)
        return effects;
    effects = xcalloc(allowances->ends->count, sizeof(*effects));
    for (uint32_t i = openings->count; i--;) {
        const struct opening *opening = &openings->items[i];
        for (size_t word = 0; word < word_count(allowances); word++)
            for (uint64_t bits = opening->ends[word]; bits; bits &= bits - 1) {
                size_t end = word * WORD_BITS + __builtin_ctzll(bits);
                overrule(allowances->pool, &effects[end], opening->action, ports_at(opening, end));
            }
    }
    table_put(&allowances->effects, openings->items, VEC_BYTES(*openings), effects);
    return effects;
}

// Lays an ordered tier over a row, which is NULL if open. Frees the openings.
static const ports_id *tiered_row(struct allowances *allowances, opening_list openings,
                                  const ports_id *below)
{
    if (!openings.count)
        return below;
    const struct tier_effect *effects = effects_of(allowances, &openings);
    VEC_FREE(openings);
    const uintptr_t key[] = {(uintptr_t)effects, (uintptr_t)below};
    ports_id *row = table_get(&allowances->tiered_rows, key, sizeof(key));
    if (row)
        return row;
    row = xcalloc(allowances->ends->count, sizeof(*row));
    for (uint32_t end = 0; end < allowances->ends->count; end++) {
        ports_id rest = port_pool_without(allowances->pool, below ? below[end] : ALL_PORTS,
                                          effects[end].denied);
        row[end] = port_pool_either(allowances->pool, rest, effects[end].accepted);
    }
    table_put(&allowances->tiered_rows, key, sizeof(key), row);
    return row;
}

const ports_id *allowances_of(struct allowances *allowances, const struct workload *workload,
                              const struct rights *rights, enum direction direction)
{
    if (workload->quarantined)
        return summed_row(allowances, (opening_list){0});
    const object_refs *tiers = rights->policies[direction];
    const ports_id *row = NULL;
    if (rights->isolated[direction])
        row = summed_row(allowances,
                         openings_of(allowances, workload, &tiers[TIER_NAMESPACE], direction));
    row = tiered_row(allowances,
                     openings_of(allowances, workload, &tiers[TIER_BASELINE], direction), row);
    return tiered_row(allowances, openings_of(allowances, workload, &tiers[TIER_ADMIN], direction),
                      row);
}

static void free_opening(void *pointer)
{
    AUTO_FREE struct opening *opening = pointer;
    free(opening->ends);
}

void allowances_free(struct allowances *allowances)
{
    table_clear(&allowances->openings, free_opening);
    table_clear(&allowances->named_ports, free);
    table_clear(&allowances->rows, free);
    table_clear(&allowances->effects, free);
    table_clear(&allowances->tiered_rows, free);
}
