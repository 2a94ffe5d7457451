#include "compile/verdict.h"

#include "compile/match.h"

struct judged_workload {
    struct rights rights;
    VEC(const struct clause_index *) indexes[DIRECTION_COUNT]; // of its policies that have rules
};

static void free_judged(void *pointer)
{
    AUTO_FREE struct judged_workload *judged = pointer;
    rights_free(&judged->rights);
    for (int direction = 0; direction < DIRECTION_COUNT; direction++)
        VEC_FREE(judged->indexes[direction]);
}

static void free_index(void *index)
{
    clause_index_free(index);
}

void judge_free(struct judge *judge)
{
    table_clear(&judge->subjects, free_judged);
    table_clear(&judge->indexes, free_index);
    VEC_FREE(judge->found);
    judge->last_workload = NULL;
}

static const struct clause_index *index_of(struct judge *judge, const struct object *policy,
                                           enum direction direction)
{
    uint64_t key = policy->serial * DIRECTION_COUNT + direction;
    return table_get(&judge->indexes, &key, sizeof(key))
               ?: table_put(&judge->indexes, &key, sizeof(key),
                            clause_index_new(&policy, 1, direction))
                      ->value;
}

static const struct judged_workload *work_out(struct judge *judge, const struct workload *workload)
{
    uintptr_t key = (uintptr_t)workload;
    struct judged_workload *judged = table_get(&judge->subjects, &key, sizeof(key));
    if (judged)
        return judged;
    judged = NEW(struct judged_workload);
    judged->rights = rights_of(judge->world, workload);
    for (int direction = 0; direction < DIRECTION_COUNT; direction++)
        for (int tier = 0; tier < TIER_COUNT; tier++)
            VEC_EACH(policy, judged->rights.policies[direction][tier])
                if ((*policy)->policy.rules[direction].count)
                    VEC_PUSH(judged->indexes[direction], index_of(judge, *policy, direction));
    table_put(&judge->subjects, &key, sizeof(key), judged);
    return judged;
}

static const struct judged_workload *look_up(struct judge *judge, const struct workload *workload)
{
    if (workload != judge->last_workload) {
        judge->last_judged = work_out(judge, workload);
        judge->last_workload = workload;
    }
    return judge->last_judged;
}

const struct rights *judge_rights(struct judge *judge, const struct workload *workload)
{
    return &look_up(judge, workload)->rights;
}

const clause_list *judge_clauses(struct judge *judge, const struct workload *subject,
                                 enum direction direction, const struct connection_end *other)
{
    const struct judged_workload *judged = look_up(judge, subject);
    judge->found.count = 0;
    VEC_EACH(index, judged->indexes[direction])
        clause_index_find(*index, judge->world, other, &judge->found);
    return &judge->found;
}

// One verdict in the making.
struct hearing {
    struct judge *judge;
    const struct connection *connection;
    const struct clause_listener *listener;
    struct verdict verdict;
    struct clause firsts[DIRECTION_COUNT][TIER_COUNT]; // that fit
    bool is_named_by_rule; // an egress rule has both its one address and its port's number
};

static void note_fit(struct hearing *hearing, enum direction direction, const struct clause *clause,
                     const struct rule_port *port)
{
    struct clause *first = &hearing->firsts[direction][clause->object->policy.tier];
    if (!first->object || (first->object == clause->object && clause->rule < first->rule))
        *first = *clause;
    if (clause->rule->action != ACTION_ACCEPT)
        return;
    if (direction == EGRESS && clause->peer && peer_names_one_address(clause->peer) && port &&
        rule_port_is_numbered(port))
        hearing->is_named_by_rule = true;
    if (hearing->listener)
        hearing->listener->fits(hearing->listener->context, direction, clause, port);
}

static void decide(struct verdict *verdict, enum direction direction,
                   const struct clause firsts[TIER_COUNT], bool is_isolated)
{
    verdict->refuses[direction] = is_isolated;
    for (const struct clause *first = firsts; first < firsts + TIER_COUNT; first++) {
        if (!first->object)
            continue;
        if (first->rule->action != ACTION_PASS) {
            verdict->decided_by[direction] = *first;
            verdict->refuses[direction] = first->rule->action == ACTION_DENY;
            return;
        }
        verdict->passed_by[direction] = *first;
    }
}

static void hear_policy(struct hearing *hearing, enum direction direction)
{
    const struct connection *connection = hearing->connection;
    const struct workload *subject =
        (direction == INGRESS ? &connection->to : &connection->from)->workload;
    const struct connection_end *other = direction == INGRESS ? &connection->from : &connection->to;
    const struct rights *rights = subject ? judge_rights(hearing->judge, subject) : NULL;
    if (!rights || !rights_restrict(rights, direction))
        return;
    const clause_list *clauses = judge_clauses(hearing->judge, subject, direction, other);
    VEC_EACH(clause, *clauses) {
        if (!clause->rule->ports.count)
            note_fit(hearing, direction, clause, NULL);
        VEC_EACH(port, clause->rule->ports)
            if (rule_port_matches(port, connection->to.workload, connection->protocol,
                                  connection->port))
                note_fit(hearing, direction, clause, port);
    }
    decide(&hearing->verdict, direction, hearing->firsts[direction], rights->isolated[direction]);
}

static bool is_to_own_resolver(const struct connection *connection)
{
    if (connection->port == DNS_PORT && connection->protocol != IPPROTO_SCTP)
        VEC_EACH(resolver, connection->from.workload->resolvers)
            if (ip_equal(&resolver->address, connection->to.address))
                return true;
    return false;
}

enum host_guard host_guard_without_policy(const struct inventory *inventory,
                                          const struct connection *connection)
{
    const struct workload *client = connection->from.workload;
    if (!client || connection->to.workload || connection->to.is_many || workload_is_on_host(client))
        return HOST_GUARD_SILENT;
    bool is_metadata = is_metadata_address(connection->to.address);
    if (!is_metadata && !inventory_is_host_address(inventory, connection->to.address))
        return HOST_GUARD_SILENT;
    if (is_to_own_resolver(connection))
        return HOST_GUARD_OWN_RESOLVER;
    if (is_metadata)
        return HOST_GUARD_CLOSES_METADATA;
    return client->host_gateway ? HOST_GUARD_HOST_GATEWAY : HOST_GUARD_CLOSES_HOST;
}

static enum host_guard hear_host_guard(const struct hearing *hearing)
{
    const struct connection *connection = hearing->connection;
    enum host_guard guard = host_guard_without_policy(hearing->judge->world->inventory, connection);
    if (guard == HOST_GUARD_SILENT)
        return guard;
    const struct rights *rights = judge_rights(hearing->judge, connection->from.workload);
    if (rights->unmanaged)
        return HOST_GUARD_SILENT;
    if (guard != HOST_GUARD_OWN_RESOLVER && hearing->is_named_by_rule)
        return HOST_GUARD_NAMED_BY_RULE;
    if (guard == HOST_GUARD_CLOSES_METADATA && rights->cloud_metadata)
        return HOST_GUARD_GRANTED;
    if (guard == HOST_GUARD_CLOSES_HOST &&
        ports_contain(&rights->host_ports, connection->protocol, connection->port))
        return HOST_GUARD_GRANTED;
    return guard;
}

static enum refusal_reason first_refusal(const struct verdict *verdict)
{
    if (verdict->host_guard == HOST_GUARD_CLOSES_HOST)
        return REFUSED_HOST;
    if (verdict->host_guard == HOST_GUARD_CLOSES_METADATA)
        return REFUSED_METADATA;
    if (verdict->refuses[EGRESS])
        return REFUSED_EGRESS;
    return verdict->refuses[INGRESS] ? REFUSED_INGRESS : ALLOWED;
}

struct verdict judge_connection(struct judge *judge, const struct connection *connection,
                                const struct clause_listener *listener)
{
    struct hearing hearing = {judge, connection, listener};
    hear_policy(&hearing, EGRESS);
    hear_policy(&hearing, INGRESS);
    hearing.verdict.host_guard = hear_host_guard(&hearing);
    hearing.verdict.refusal = first_refusal(&hearing.verdict);
    return hearing.verdict;
}

static bool link_shares_bridge(const struct link *link, const struct workload *workload)
{
    VEC_EACH(other, workload->links)
        if ((*other)->bridge_ifindex == link->bridge_ifindex)
            return true;
    return false;
}

// On a network that both have, and of the version of the other end's address, if it has one.
static const struct ip *usual_address(const struct workload *workload,
                                      const struct connection_end *other, bool prefers_v4)
{
    bool wants_v4 = other->address ? ip_is_v4(other->address) : prefers_v4;
    const struct ip *best = NULL;
    int best_rank = -1;
    VEC_EACH(link, workload->links)
        VEC_EACH(address, (*link)->addresses) {
            int rank = 4 * !ip_is_link_local_v6(address) + 2 * (ip_is_v4(address) == wants_v4) +
                       (other->workload && link_shares_bridge(*link, other->workload));
            if (rank > best_rank) {
                best_rank = rank;
                best = address;
            }
        }
    return best;
}

void connection_choose_version(struct connection *connection, bool prefers_v4)
{
    if (!connection->from.address)
        connection->from.address =
            usual_address(connection->from.workload, &connection->to, prefers_v4);
    if (!connection->to.address)
        connection->to.address =
            usual_address(connection->to.workload, &connection->from, prefers_v4);
}

void connection_choose_addresses(struct connection *connection)
{
    connection_choose_version(connection, true);
}
