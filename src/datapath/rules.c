#include "datapath/rules.h"

#include <bpf/bpf.h>

static int put_rule(void *context, enum rule_map map, const void *key, const void *value)
{
    struct rules *rules = context;
    int code = bpf_map_update_elem(rules->kernel->rule_maps[map].fd, key, value, BPF_ANY);
    rules->rule_counts[map] += !code;
    return code;
}

static void filter_rules(struct rules *rules, enum rule_map map,
                         bool (*keeps)(void *context, const void *key), void *context)
{
    rules->rule_counts[map] = kernel_map_filter(&rules->kernel->rule_maps[map], keeps, context);
}

// Ids, as the keys of tables.
struct survey {
    const struct kernel *kernel;
    enum rule_map map;
    struct table sets, tables;
    uint32_t first_set, first_table;
};

static void keep_id(struct table *ids, uint32_t *first, uint32_t id)
{
    table_put(ids, &id, sizeof(id), ids);
    if (id >= *first)
        *first = id + 1;
}

static uint32_t owner_of(enum rule_map map, const void *key)
{
    if (map == PORT_RULES)
        return ((const struct port_key *)key)->table;
    return map == BLOCK_RULES ? ((const struct block_key *)key)->set
                              : ((const struct peer_key *)key)->set;
}

static bool is_in_force(void *context, const void *key)
{
    struct survey *survey = context;
    uint32_t owner = owner_of(survey->map, key);
    if (survey->map == PORT_RULES)
        return table_get(&survey->tables, &owner, sizeof(owner));
    struct block value = {0}; // a peer's value is its first field
    if (!table_get(&survey->sets, &owner, sizeof(owner)))
        return false;
    bpf_map_lookup_elem(survey->kernel->rule_maps[survey->map].fd, key, &value);
    keep_id(&survey->tables, &survey->first_table, value.table);
    keep_id(&survey->tables, &survey->first_table, value.named_table);
    keep_id(&survey->tables, &survey->first_table, value.group_table);
    return true;
}

void rules_open(struct rules *rules, struct kernel *kernel)
{
    *rules = (struct rules){.kernel = kernel};
    for (int map = 0; map < PLAN_MAP_COUNT; map++)
        mirror_load(&rules->mirrors[map], kernel->plan_maps[map]);

    // What an earlier daemon left half written must not take up the room.
    struct survey survey = {kernel, .first_set = FIRST_SET, .first_table = FIRST_TABLE};
    TABLE_EACH(entry, &rules->mirrors[PLAN_LINKS].entries) {
        const struct link_record *link = entry->value;
        const struct link_policy *in_force = policy_in_force(link, kernel->settings.generation);
        for (int kind = 0; kind < LINK_SET_COUNT; kind++) {
            keep_id(&survey.sets, &survey.first_set, link->policy.sets[kind]);
            keep_id(&survey.sets, &survey.first_set, in_force->sets[kind]);
        }
    }
    for (survey.map = 0; survey.map < RULE_MAP_COUNT; survey.map++)
        filter_rules(rules, survey.map, is_in_force, &survey);
    struct rule_writer writer = {rules, put_rule, .garbage = (1U << RULE_MAP_COUNT) - 1};
    compiler_init(&rules->compiler, writer, survey.first_set, survey.first_table);
    rules->compiler.slots = &rules->mirrors[PLAN_SLOTS].entries;
    table_clear(&survey.sets, NULL);
    table_clear(&survey.tables, NULL);
}

void rules_close(struct rules *rules)
{
    compiler_free(&rules->compiler);
    for (int map = 0; map < PLAN_MAP_COUNT; map++)
        mirror_free(&rules->mirrors[map]);
}

static bool is_older(void *context, const void *key)
{
    const struct survey *survey = context;
    return owner_of(survey->map, key) <
           (survey->map == PORT_RULES ? survey->first_table : survey->first_set);
}

static int write_plan(struct rules *rules, const struct plan *plan)
{
    bool changed = !kernel_is_in_force(rules->kernel);
    int code = 0;
    for (int map = 0; map < PLAN_MAP_COUNT && !code; map++)
        code = mirror_add(&rules->mirrors[map], &plan->maps[map], &changed);
    for (int map = PLAN_MAP_COUNT - 1; map >= 0 && !code; map--)
        code = mirror_prune(&rules->mirrors[map], &plan->maps[map], &changed);
    if (!code)
        rules->kernel->settings.in_force = rules->kernel->links_id;
    return code || !changed ? code : kernel_next_generation(rules->kernel);
}

int rules_commit(struct rules *rules, const struct world *world, bool admit_new, struct plan *plan,
                 struct error *error)
{
    rules->is_whole = false;
    struct survey start = {.first_set = rules->compiler.sets.next_id,
                           .first_table = rules->compiler.sets.tables.next_id};
    int code = compiler_run(&rules->compiler, world, &rules->mirrors[PLAN_LINKS].entries,
                            rules->kernel->settings.generation, admit_new, plan, error);
    if (code) {
        // No link names what this run wrote, and it may have filled a map.
        for (start.map = 0; start.map < RULE_MAP_COUNT; start.map++)
            filter_rules(rules, start.map, is_older, &start);
        return code;
    }
    rules->kernel->settings.has_inner_networks = world->inventory->inner_subnets.count > 0;
    rules->kernel->settings.has_host_links = plan->has_host_links;
    code = write_plan(rules, plan);
    if (code)
        return fail_system(error, code, "can't write the BPF maps");
    rules->is_whole = true;
    return 0;
}

int rules_close_cgroups(struct rules *rules, const struct inventory *inventory)
{
    struct plan plan = {0};
    bool changed = false;
    plan_add_cgroup_parents(&plan, inventory);
    int code = 0;
    for (int map = 0; map < PLAN_MAP_COUNT && !code; map++)
        code = mirror_add(&rules->mirrors[map], &plan.maps[map], &changed);
    plan_free(&plan);
    rules->kernel->settings.has_inner_networks |= inventory->inner_subnets.count > 0;
    return code ? code : kernel_write_settings(rules->kernel);
}

int rules_commit_quarantine(struct rules *rules, const struct inventory *inventory)
{
    struct table records = {0};
    VEC_EACH(link, inventory->links) {
        const struct link_record *held = rules_link(rules, (*link)->ifindex);
        if (!held || !(*link)->workload)
            continue;
        struct link_record record = *held;
        record.flags &= ~LINK_QUARANTINED;
        record.flags |= (*link)->workload->quarantined ? LINK_QUARANTINED : 0;
        table_put_copy(&records, &record.ifindex, sizeof(record.ifindex), &record, sizeof(record));
    }
    bool changed = false;
    int code = mirror_add(&rules->mirrors[PLAN_LINKS], &records, &changed);
    table_clear(&records, free);
    return code || !changed ? code : kernel_next_generation(rules->kernel);
}

const struct link_record *rules_link(const struct rules *rules, unsigned ifindex)
{
    return table_get(&rules->mirrors[PLAN_LINKS].entries, &ifindex, sizeof(ifindex));
}

bool rules_have_garbage(const struct rules *rules)
{
    return rules->is_whole && rules->compiler.sets.writer.garbage;
}

struct collection {
    struct needed_rules needed;
    enum rule_map map;
};

static bool is_needed(void *context, const void *key)
{
    const struct collection *collection = context;
    return needed_rules_have(&collection->needed, collection->map, key);
}

void rules_collect_garbage(struct rules *rules)
{
    if (!rules_have_garbage(rules))
        return;
    unsigned *garbage = &rules->compiler.sets.writer.garbage;
    struct collection collection = {needed_rules_of(&rules->compiler)};
    for (collection.map = 0; collection.map < RULE_MAP_COUNT; collection.map++)
        if (*garbage & 1U << collection.map)
            filter_rules(rules, collection.map, is_needed, &collection);
    *garbage = 0;
    needed_rules_free(&collection.needed);
}
