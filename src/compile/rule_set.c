#include "compile/rule_set.h"

#include "compile/match.h"

// All that a set's content depends on.
typedef VEC(uint8_t) source_key;

static void key_add(source_key *key, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        VEC_PUSH(*key, ((const uint8_t *)data)[i]);
}

static void key_add_objects(source_key *key, const object_refs *objects)
{
    key_add(key, &objects->count, sizeof(objects->count));
    VEC_EACH(object, *objects)
        key_add(key, &(*object)->serial, sizeof((*object)->serial));
}

static source_key key_of(enum link_set kind, const object_refs *objects)
{
    source_key key = {0};
    key_add(&key, &kind, sizeof(kind));
    key_add_objects(&key, objects);
    return key;
}

// Frees the key. Returns whether the set is new, and so still to be filled.
static bool find_set(struct rule_sets *sets, source_key key, struct rule_set **set)
{
    *set = table_get(&sets->by_source, key.items, key.count);
    bool is_new = !*set;
    if (is_new) {
        *set = NEW(struct rule_set);
        (*set)->id = sets->next_id++;
        table_put(&sets->by_source, key.items, key.count, *set);
    }
    (*set)->round = sets->round;
    VEC_FREE(key);
    return is_new;
}

static void add_peer(struct rule_sets *sets, struct rule_set *set, uint64_t identity,
                     ruled_ports *ports)
{
    struct port_table *table = port_table_get(&sets->tables, ports);
    if (!table)
        return;
    table_put(&set->peers, &identity, sizeof(identity), table);
    write_rule(&sets->writer, PEER_RULES, &(struct peer_key){identity, set->id}, &table->id);
}

static void write_prefix(struct rule_sets *sets, const struct rule_set *set,
                         const struct prefix *prefix)
{
    struct block_key key = cidr_key(set->id, &prefix->cidr);
    struct block block = {port_table_id(prefix->table), port_table_id(prefix->named_table),
                          port_table_id(prefix->group_table)};
    write_rule(&sets->writer, BLOCK_RULES, &key, &block);
}

static void add_ruled_ports(ruled_ports *list, const struct ranked_rule *ranked,
                            const struct workload *destination)
{
    port_set ports = {0};
    rule_add_ports(ranked->rule, destination, &ports);
    ruled_ports_take(list, &ports, ranked->ruling);
    VEC_FREE(ports);
}

// The part of a set that no workload's labels affect.
static void add_addresses(struct rule_sets *sets, struct rule_set *set, const ranked_rules *rules,
                          const struct workload *destination)
{
    ruled_ports any_v4 = {0}, any_v6 = {0};
    block_clauses clauses = {0};
    VEC_EACH(ranked, *rules) {
        if (!ranked->rule->peers.count) {
            add_ruled_ports(&any_v4, ranked, destination);
            add_ruled_ports(&any_v6, ranked, destination);
        }
        VEC_EACH(peer, ranked->rule->peers) {
            if (peer_is_whole_version(peer))
                add_ruled_ports(peer->block.length ? &any_v4 : &any_v6, ranked, destination);
            else if (peer->is_block)
                clauses_add(&clauses, *ranked, peer);
        }
    }
    add_peer(sets, set, IDENTITY_ANY_V4, &any_v4);
    add_peer(sets, set, IDENTITY_ANY_V6, &any_v6);
    set->prefixes = blocks_flatten(&clauses, destination, &sets->tables);
    VEC_EACH(prefix, set->prefixes)
        write_prefix(sets, set, prefix);
    VEC_FREE(any_v4);
    VEC_FREE(any_v6);
    VEC_FREE(clauses);
}

// An egress rule's port names depend on the peer, even if it picks that peer by address.
static bool depends_on_identity(const struct rule *rule, enum direction direction)
{
    VEC_EACH(peer, rule->peers)
        if (!peer->is_block)
            return true;
    return direction == EGRESS && rule_has_named_port(rule);
}

static bool rule_takes_identity(const struct world *world, const struct rule *rule,
                                enum direction direction, const struct identity *identity)
{
    const struct ip *address = direction == EGRESS && identity->address && rule_has_named_port(rule)
                                   ? identity->address
                                   : NULL;
    VEC_EACH(peer, rule->peers)
        if (peer_matches(world, peer, identity->workload, address))
            return true;
    return !rule->peers.count && direction == EGRESS && identity->workload->named_ports.count;
}

static void add_identities(struct rule_sets *sets, struct rule_set *set, const struct world *world,
                           const ranked_rules *all, enum direction direction,
                           const struct workload *subject)
{
    ranked_rules rules = {0};
    VEC_EACH(ranked, *all)
        if (depends_on_identity(ranked->rule, direction))
            VEC_PUSH(rules, *ranked);
    ruled_ports ports = {0};
    TABLE_EACH(entry, &sets->identities.by_id) {
        const struct identity *identity = entry->value;
        if (identity->sequence <= set->known_sequence || identity->round != sets->round)
            continue;
        VEC_EACH(ranked, rules)
            if (rule_takes_identity(world, ranked->rule, direction, identity))
                add_ruled_ports(&ports, ranked,
                                direction == INGRESS ? subject : identity->workload);
        add_peer(sets, set, identity->id, &ports);
    }
    set->known_sequence = sets->identities.last_sequence;
    VEC_FREE(ports);
    VEC_FREE(rules);
}

const struct rule_set *policy_set(struct rule_sets *sets, const struct world *world,
                                  const struct workload *subject, const struct rights *rights,
                                  enum direction direction)
{
    if (!rights_restrict(rights, direction))
        return NULL;
    const object_refs *tiers = rights->policies[direction];
    source_key key = key_of(direction == INGRESS ? SET_INGRESS : SET_EGRESS, &tiers[TIER_ADMIN]);
    key_add_objects(&key, &tiers[TIER_NAMESPACE]);
    key_add_objects(&key, &tiers[TIER_BASELINE]);
    key_add(&key, &rights->isolated[direction], sizeof(bool));
    if (direction == INGRESS)
        VEC_EACH(named, subject->named_ports) {
            key_add(&key, named->name, strlen(named->name) + 1);
            key_add(&key, &named->protocol, sizeof(named->protocol));
            key_add(&key, &named->port, sizeof(named->port));
        }
    struct rule_set *set = NULL;
    bool is_new = find_set(sets, key, &set);
    if (!is_new && set->known_sequence == sets->identities.last_sequence)
        return set;
    ranked_rules rules = rank_rules(rights, direction);
    if (is_new)
        add_addresses(sets, set, &rules, direction == INGRESS ? subject : NULL);
    add_identities(sets, set, world, &rules, direction, subject);
    VEC_FREE(rules);
    return set;
}

static void add_resolver(struct rule_sets *sets, struct rule_set *set, const struct ip *address)
{
    ruled_ports ports = {0};
    VEC_PUSH(ports, (struct ruled_span){PORT_SPAN(IPPROTO_TCP, DNS_PORT, DNS_PORT), FINAL_ACCEPT});
    VEC_PUSH(ports, (struct ruled_span){PORT_SPAN(IPPROTO_UDP, DNS_PORT, DNS_PORT), FINAL_ACCEPT});
    struct prefix prefix = {{*address, IP_BITS}, NO_PARENT, port_table_get(&sets->tables, &ports)};
    VEC_PUSH(set->prefixes, prefix);
    write_prefix(sets, set, &prefix);
    VEC_FREE(ports);
}

static void add_host_ports(struct rule_sets *sets, struct rule_set *set, uint64_t anyone,
                           const port_set *open)
{
    ruled_ports ports = {0};
    VEC_EACH(span, *open)
        VEC_PUSH(ports, (struct ruled_span){*span, FINAL_ACCEPT});
    add_peer(sets, set, anyone, &ports);
    VEC_FREE(ports);
}

const struct rule_set *host_set(struct rule_sets *sets, const struct workload *workload,
                                const struct rights *rights)
{
    source_key key = key_of(SET_HOST, &rights->grants);
    key_add(&key, &workload->host_gateway, sizeof(workload->host_gateway));
    VEC_EACH(resolver, workload->resolvers)
        key_add(&key, &resolver->address, sizeof(resolver->address));
    struct rule_set *set = NULL;
    if (find_set(sets, key, &set)) {
        add_host_ports(sets, set, IDENTITY_ANY_V4, &rights->host_ports);
        add_host_ports(sets, set, IDENTITY_ANY_V6, &rights->host_ports);
        VEC_EACH(resolver, workload->resolvers)
            add_resolver(sets, set, &resolver->address);
    }
    return set;
}

static void write_permits(struct rule_writer *writer, uint32_t set, const struct grant *grant)
{
    const struct block present = {TABLE_ALL};
    VEC_EACH(range, grant->source_ranges) {
        struct block_key key = cidr_key(set, range);
        write_rule(writer, BLOCK_RULES, &key, &present);
    }
    VEC_EACH(mac, grant->source_macs) {
        struct block_key key = {BLOCK_KEY_FIXED_BITS + IP_BITS, set, BLOCK_MAC};
        memcpy(&key.value, mac, sizeof(*mac));
        write_rule(writer, BLOCK_RULES, &key, &present);
    }
    VEC_EACH(vlan, grant->vlans) {
        struct block_key key = {BLOCK_KEY_FIXED_BITS + IP_BITS, set, BLOCK_VLAN, {{*vlan}}};
        write_rule(writer, BLOCK_RULES, &key, &present);
    }
}

const struct rule_set *permit_set(struct rule_sets *sets, const struct rights *rights)
{
    struct rule_set *set = NULL;
    if (rights->grants.count && find_set(sets, key_of(SET_PERMITS, &rights->grants), &set))
        VEC_EACH(object, rights->grants)
            write_permits(&sets->writer, set->id, &(*object)->grant);
    return set;
}

static void free_set(struct rule_sets *sets, struct rule_set *set)
{
    TABLE_EACH(entry, &set->peers)
        port_table_release(&sets->tables, entry->value);
    table_clear(&set->peers, NULL);
    prefixes_free(&set->prefixes, &sets->tables);
    free(set);
    sets->writer.garbage |= 1U << PEER_RULES | 1U << BLOCK_RULES;
}

static void forget_identity(struct rule_sets *sets, uint64_t id)
{
    TABLE_EACH(entry, &sets->by_source) {
        struct rule_set *set = entry->value;
        struct port_table *table = table_remove(&set->peers, &id, sizeof(id));
        if (table)
            sets->writer.garbage |= 1U << PEER_RULES;
        port_table_release(&sets->tables, table);
    }
    free(table_remove(&sets->identities.by_id, &id, sizeof(id)));
}

void rule_sets_sweep(struct rule_sets *sets)
{
    TABLE_EACH(entry, &sets->by_source)
        if (((struct rule_set *)entry->value)->round != sets->round)
            free_set(sets, table_remove(&sets->by_source, entry->key, entry->key_size));
    TABLE_EACH(entry, &sets->identities.by_id) {
        const struct identity *identity = entry->value;
        if (identity->round != sets->round)
            forget_identity(sets, identity->id);
    }
}

void rule_sets_undo(struct rule_sets *sets, uint32_t first_set, uint64_t last_sequence)
{
    TABLE_EACH(entry, &sets->by_source)
        if (((struct rule_set *)entry->value)->id >= first_set)
            free_set(sets, table_remove(&sets->by_source, entry->key, entry->key_size));
    TABLE_EACH(entry, &sets->identities.by_id) {
        const struct identity *identity = entry->value;
        if (identity->sequence > last_sequence)
            forget_identity(sets, identity->id);
    }
}

static const ruled_ports *ports_of(const struct port_table *table)
{
    return table ? &table->ports : NULL;
}

struct ruled_lists rule_set_find(const struct rule_set *set, uint64_t identity,
                                 const struct ip *address)
{
    uint64_t anyone = ip_is_v4(address) ? IDENTITY_ANY_V4 : IDENTITY_ANY_V6;
    return (struct ruled_lists){{
        ports_of(table_get(&set->peers, &identity, sizeof(identity))),
        ports_of(table_get(&set->peers, &anyone, sizeof(anyone))),
        ports_of(prefixes_find(&set->prefixes, address)),
    }};
}
