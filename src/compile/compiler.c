#include "compile/compiler.h"

#include <stddef.h>

typedef VEC(struct endpoint) endpoint_list;

void compiler_init(struct compiler *compiler, struct rule_writer writer, uint32_t first_set,
                   uint32_t first_table)
{
    *compiler =
        (struct compiler){.sets = {.writer = writer, .next_id = first_set}, .first_set = first_set};
    compiler->sets.tables.writer = &compiler->sets.writer;
    compiler->sets.tables.next_id = first_table;
}

void compiler_free(struct compiler *compiler)
{
    rule_sets_undo(&compiler->sets, 0, 0);
    table_clear(&compiler->sets.by_source, NULL);
    table_clear(&compiler->sets.identities.by_id, NULL);
    table_clear(&compiler->sets.tables.by_ports, NULL);
}

static const struct link_record *earlier_record(const struct table *records,
                                                const struct link_record *record)
{
    const struct link_record *earlier =
        table_get(records, &record->ifindex, sizeof(record->ifindex));
    return earlier && earlier->owner == record->owner ? earlier : NULL;
}

static uint32_t link_flags(const struct inventory *inventory, const struct endpoint *endpoint)
{
    const struct rights *rights = &endpoint->rights;
    const struct bridge *bridge = inventory_find_bridge(inventory, endpoint->link->bridge_ifindex);
    static const uint32_t by_kind[] = {
        [INNER_LINK] = LINK_INNER | LINK_NO_SHORTCUT | LINK_BRIDGE_HAS_OUTSIDERS,
        [HOST_LINK] = LINK_ON_HOST | LINK_NO_SHORTCUT,
    };
    return by_kind[endpoint->link->kind] |
           (rights->unmanaged ? LINK_UNMANAGED | LINK_NO_SHORTCUT : 0) |
           (endpoint->link->workload->quarantined ? LINK_QUARANTINED : 0) |
           (endpoint->link->foreign_tc ? LINK_NO_SHORTCUT : 0) |
           (bridge && bridge->has_outsiders ? LINK_BRIDGE_HAS_OUTSIDERS : 0) |
           (endpoint->link->workload->ports_pending ? LINK_PORTS_PENDING : 0) |
           (rights->any_source_mac ? LINK_ANY_MAC : 0) |
           (rights->dhcp_client ? LINK_DHCP_CLIENT : 0) |
           (rights->dhcp_server ? LINK_DHCP_SERVER : 0) |
           (rights->router_advertisements ? LINK_ROUTER : 0) |
           (rights->cloud_metadata ? LINK_METADATA : 0);
}

static void describe_link(struct rule_sets *sets, const struct world *world,
                          struct endpoint *endpoint)
{
    const struct link *link = endpoint->link;
    const struct workload *workload = link->workload;
    struct link_record *record = &endpoint->record;
    endpoint->rights = rights_of(world, workload);
    record->policy.identity = identity_get(&sets->identities, world, workload, NULL, sets->round);
    record->bridge = link->bridge_ifindex;
    record->flags = link_flags(world->inventory, endpoint);
    memcpy(record->mac, &link->mac, sizeof(record->mac));
    __u64 *identities = record->policy.address_identities;
    VEC_EACH(address, link->addresses) {
        int rank = address_rank(address);
        if (identities[rank])
            continue;
        identities[rank] =
            workload->named_ports.count
                ? identity_get(&sets->identities, world, workload, address, sets->round)
                : record->policy.identity;
        if (!ip_is_link_local_v6(address) || !identities[1])
            record->addresses[rank > 0] = to_address(address);
    }
    // The host may get an address of another kind before the daemon hears of it.
    for (size_t rank = 0;
         link->kind == HOST_LINK && rank < ARRAY_SIZE(record->policy.address_identities); rank++)
        identities[rank] = identities[rank] ?: record->policy.identity;
    for (uint32_t i = 0; i < workload->links.count && i < MAX_WORKLOAD_BRIDGES; i++)
        record->workload_bridges[i] = workload->links.items[i]->bridge_ifindex;
}

static void choose_sets(struct rule_sets *sets, const struct world *world,
                        struct endpoint *endpoint)
{
    const struct workload *workload = endpoint->link->workload;
    const struct rights *rights = &endpoint->rights;
    endpoint->sets[SET_INGRESS] = policy_set(sets, world, workload, rights, INGRESS);
    endpoint->sets[SET_EGRESS] = policy_set(sets, world, workload, rights, EGRESS);
    endpoint->sets[SET_HOST] = host_set(sets, workload, rights);
    endpoint->sets[SET_PERMITS] = permit_set(sets, rights);
    for (int kind = 0; kind < LINK_SET_COUNT; kind++)
        endpoint->record.policy.sets[kind] = endpoint->sets[kind] ? endpoint->sets[kind]->id : 0;
    // No flow would show that it needs such a resolver, and generated policy would cut it off.
    if (world->mode == MODE_AUDIT && workload_host_resolver(workload) &&
        !endpoint_may_not_forward(endpoint))
        endpoint->record.flags |= LINK_MAY_FORWARD;
}

// Slots go round, so that a freed one rests until the flows that count against it are gone.
static int choose_slots(struct compiler *compiler, endpoint_list *endpoints, struct error *error)
{
    bool taken[MAX_SLOTS] = {true};
    struct table held = {0}; // from a holder to its place in `taken`
    if (compiler->slots)
        TABLE_EACH(entry, compiler->slots) {
            bool *slot = &taken[*(const uint32_t *)entry->key % MAX_SLOTS];
            *slot = true;
            table_put(&held, entry->value, sizeof(struct slot_holder), slot);
        }
    int code = 0;
    VEC_EACH(endpoint, *endpoints) {
        struct slot_holder holder = {endpoint->record.ifindex, endpoint->record.owner};
        bool *slot = table_get(&held, &holder, sizeof(holder));
        for (int tried = 0; !slot && tried < MAX_SLOTS; tried++) {
            compiler->last_slot = (compiler->last_slot + 1) % MAX_SLOTS;
            slot = taken[compiler->last_slot] ? NULL : &taken[compiler->last_slot];
        }
        if (!slot) {
            code = fail(error, -ENOSPC, "more than %d container links", MAX_SLOTS - 1);
            break;
        }
        *slot = true;
        endpoint->record.slot = slot - taken;
    }
    table_clear(&held, NULL);
    return code;
}

// Whether some link has a set in force that this round replaces, and so has not brought up to date.
static bool leaves_stale_sets(const struct table *records, const endpoint_list *endpoints,
                              uint32_t generation)
{
    VEC_EACH(endpoint, *endpoints) {
        const struct link_record *earlier = earlier_record(records, &endpoint->record);
        for (int kind = SET_INGRESS; earlier && kind <= SET_EGRESS; kind++) {
            uint32_t set = policy_in_force(earlier, generation)->sets[kind];
            if (set && set != endpoint->record.policy.sets[kind])
                return true;
        }
    }
    return false;
}

static void stage_policy(const struct compiler *compiler, const struct link_record *earlier,
                         uint32_t generation, bool has_stale_sets, struct link_record *record)
{
    record->earlier_policy = earlier ? *policy_in_force(earlier, generation) : record->policy;
    // A stale set would take a new link for an outsider, whom no Deny by labels stops.
    if (!earlier && has_stale_sets)
        record->earlier_policy.sets[SET_INGRESS] = record->earlier_policy.sets[SET_EGRESS] =
            EMPTY_SET;
    record->policy_from = generation + 1;
    // A new daemon renumbers the sets, which is no change of policy.
    uint32_t ingress = record->earlier_policy.sets[SET_INGRESS];
    bool is_inherited = ingress && ingress < compiler->first_set;
    record->policy.ingress_version = record->earlier_policy.ingress_version +
                                     (!is_inherited && ingress != record->policy.sets[SET_INGRESS]);
    if (earlier && policy_in_force(earlier, generation) == &earlier->policy &&
        memcmp(&earlier->policy, &record->policy, sizeof(record->policy)) == 0) {
        record->earlier_policy = earlier->earlier_policy;
        record->policy_from = earlier->policy_from;
    }
}

// Only a link that has changed gets a new row, whose version then overrules the others' rows.
static void fill_visible(struct compiler *compiler, const struct table *records,
                         const endpoint_list *endpoints, struct endpoint *endpoint)
{
    struct link_record *record = &endpoint->record;
    const struct link_record *earlier = earlier_record(records, record);
    if (earlier && memcmp(earlier, record, offsetof(struct link_record, version)) == 0) {
        *record = *earlier;
        return;
    }
    record->version = ++compiler->last_version;
    VEC_EACH(other, *endpoints)
        if (record->bridge && other->record.bridge == record->bridge &&
            endpoints_may_talk(endpoint, other))
            record->visible[other->record.slot / 8] |= 1U << other->record.slot % 8;
}

static int compile_endpoints(struct compiler *compiler, const struct world *world,
                             const struct table *records, endpoint_list *endpoints,
                             struct error *error)
{
    struct rule_sets *sets = &compiler->sets;
    TABLE_EACH(entry, records) {
        const struct link_record *record = entry->value;
        if (record->version > compiler->last_version)
            compiler->last_version = record->version;
    }
    int code = choose_slots(compiler, endpoints, error);
    if (code)
        return code;
    uint32_t first_set = sets->next_id;
    uint64_t last_sequence = sets->identities.last_sequence;
    sets->round++;
    VEC_EACH(endpoint, *endpoints)
        describe_link(sets, world, endpoint);
    VEC_EACH(endpoint, *endpoints)
        choose_sets(sets, world, endpoint);
    code = sets->writer.failure;
    if (code) {
        rule_sets_undo(sets, first_set, last_sequence);
        sets->writer.failure = 0;
        if (code == -E2BIG || code == -ENOSPC)
            return fail(error, code,
                        "the policy is too large: it passes the limit of %d entries "
                        "for addresses or ports, or of %d for workloads",
                        MAX_RULE_ENTRIES, MAX_PEER_ENTRIES);
        return fail_system(error, code, "can't write a rule");
    }
    rule_sets_sweep(sets);
    return 0;
}

int compiler_run(struct compiler *compiler, const struct world *world, const struct table *records,
                 uint32_t generation, bool admit_new, struct plan *plan, struct error *error)
{
    endpoint_list endpoints = {0};
    VEC_EACH(link, world->inventory->links) {
        if (!(*link)->workload)
            continue;
        struct endpoint endpoint = {.link = *link};
        endpoint.record.ifindex = (*link)->ifindex;
        endpoint.record.owner = owner_digest((*link)->workload);
        if (admit_new || earlier_record(records, &endpoint.record))
            VEC_PUSH(endpoints, endpoint);
    }
    int code = compile_endpoints(compiler, world, records, &endpoints, error);
    if (!code) {
        plan_add_host(plan, world->inventory);
        bool has_stale_sets = leaves_stale_sets(records, &endpoints, generation);
        VEC_EACH(endpoint, endpoints) {
            stage_policy(compiler, earlier_record(records, &endpoint->record), generation,
                         has_stale_sets, &endpoint->record);
            fill_visible(compiler, records, &endpoints, endpoint);
            plan_add_endpoint(plan, world->inventory, endpoint);
        }
        plan_add_names(plan, world->inventory);
    }
    VEC_EACH(endpoint, endpoints)
        rights_free(&endpoint->rights);
    VEC_FREE(endpoints);
    return code;
}

struct needed_rules needed_rules_of(const struct compiler *compiler)
{
    struct needed_rules needed = {0};
    TABLE_EACH(entry, &compiler->sets.by_source) {
        struct rule_set *set = entry->value;
        table_put(&needed.sets, &set->id, sizeof(set->id), set);
    }
    TABLE_EACH(entry, &compiler->sets.tables.by_ports) {
        struct port_table *table = entry->value;
        table_put(&needed.tables, &table->id, sizeof(table->id), table);
    }
    return needed;
}

bool needed_rules_have(const struct needed_rules *needed, enum rule_map map, const void *key)
{
    if (map == PORT_RULES) {
        const struct port_key *port = key;
        return table_get(&needed->tables, &port->table, sizeof(port->table));
    }
    if (map == BLOCK_RULES) {
        const struct block_key *block = key;
        return table_get(&needed->sets, &block->set, sizeof(block->set));
    }
    const struct peer_key *peer = key;
    const struct rule_set *set = table_get(&needed->sets, &peer->set, sizeof(peer->set));
    return set && table_get(&set->peers, &peer->identity, sizeof(peer->identity));
}

void needed_rules_free(struct needed_rules *needed)
{
    table_clear(&needed->sets, NULL);
    table_clear(&needed->tables, NULL);
}
