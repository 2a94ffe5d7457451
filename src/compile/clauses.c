#include "compile/clauses.h"

#include "base/text.h"
#include "compile/match.h"

// A peer is filed under the one address, or under a label's one value, that it insists on.
struct filed_clause {
    struct clause clause;
    uint32_t hash, next; // places count from 1
};

struct clause_index {
    VEC(struct filed_clause) filed;
    clause_list unfiled;
    VEC(const char *) keys; // of the labels by which some are filed
    bool has_addresses;
    uint32_t *buckets, bucket_count;
};

static uint32_t hash_of_label(uint32_t key_number, const char *value)
{
    return table_hash(value, strlen(value)) + key_number;
}

static uint32_t number_of_key(struct clause_index *index, const char *key)
{
    for (uint32_t number = 0; number < index->keys.count; number++)
        if (text_equal(index->keys.items[number], key))
            return number;
    VEC_PUSH(index->keys, key);
    return index->keys.count - 1;
}

static bool hash_peer(struct clause_index *index, const struct peer *peer, uint32_t *hash)
{
    if (peer_names_one_address(peer)) {
        index->has_addresses = true;
        *hash = table_hash(&peer->block.base, sizeof(peer->block.base));
        return true;
    }
    VEC_EACH(label, peer->subject.pods)
        if (label->test == LABEL_IN && label->values.count == 1) {
            *hash = hash_of_label(number_of_key(index, label->key), label->values.items[0]);
            return true;
        }
    return false;
}

static void add_clause(struct clause_index *index, struct clause clause)
{
    uint32_t hash = 0;
    if (!clause.peer || !hash_peer(index, clause.peer, &hash)) {
        VEC_PUSH(index->unfiled, clause);
        return;
    }
    uint32_t *bucket = &index->buckets[hash % index->bucket_count];
    VEC_PUSH(index->filed, (struct filed_clause){clause, hash, *bucket});
    *bucket = index->filed.count;
}

static void add_policy(struct clause_index *index, const struct object *policy,
                       enum direction direction)
{
    VEC_EACH(rule, policy->policy.rules[direction]) {
        if (!rule->peers.count)
            add_clause(index, (struct clause){policy, rule});
        VEC_EACH(peer, rule->peers)
            add_clause(index, (struct clause){policy, rule, peer});
    }
}

struct clause_index *clause_index_new(const struct object *const *policies, uint32_t count,
                                      enum direction direction)
{
    struct clause_index *index = NEW(struct clause_index);
    index->bucket_count = 1;
    for (uint32_t i = 0; i < count; i++)
        VEC_EACH(rule, policies[i]->policy.rules[direction])
            index->bucket_count += 2 * rule->peers.count;
    index->buckets = xcalloc(index->bucket_count, sizeof(*index->buckets));
    for (uint32_t i = 0; i < count; i++)
        add_policy(index, policies[i], direction);
    return index;
}

void clause_index_free(struct clause_index *index)
{
    VEC_FREE(index->filed);
    VEC_FREE(index->unfiled);
    VEC_FREE(index->keys);
    free(index->buckets);
    free(index);
}

// Manifests give most workloads no address, but `networks` covers whichever they will get.
static bool covers_unknown_address(const struct clause *clause, const struct connection_end *end)
{
    return clause->object->kind == KIND_CLUSTER_POLICY && end->workload && !end->address &&
           peer_is_whole_version(clause->peer) && ip_is_v4(&clause->peer->block.base);
}

static void try_clause(const struct clause *clause, const struct world *world,
                       const struct connection_end *end, clause_list *found)
{
    if (!clause->peer || peer_matches(world, clause->peer, end->workload, end->address) ||
        covers_unknown_address(clause, end))
        VEC_PUSH(*found, *clause);
}

static void try_filed(const struct clause_index *index, uint32_t hash, const struct world *world,
                      const struct connection_end *end, clause_list *found)
{
    for (uint32_t place = index->buckets[hash % index->bucket_count]; place;) {
        const struct filed_clause *filed = &index->filed.items[place - 1];
        if (filed->hash == hash)
            try_clause(&filed->clause, world, end, found);
        place = filed->next;
    }
}

void clause_index_find(const struct clause_index *index, const struct world *world,
                       const struct connection_end *end, clause_list *found)
{
    VEC_EACH(clause, index->unfiled)
        try_clause(clause, world, end, found);
    if (index->has_addresses && end->address && !end->is_many)
        try_filed(index, table_hash(end->address, sizeof(*end->address)), world, end, found);
    for (uint32_t number = 0; end->workload && number < index->keys.count; number++) {
        const char *value = labels_get(&end->workload->labels, index->keys.items[number]);
        if (value)
            try_filed(index, hash_of_label(number, value), world, end, found);
    }
}
