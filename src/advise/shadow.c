#include "advise/shadow.h"

#include "advise/address_scope.h"
#include "base/text.h"
#include "compile/match.h"

static bool actors_cover(const actor_list *outer, const actor_list *inner)
{
    uint32_t found = 0;
    VEC_EACH(actor, *outer)
        found += found < inner->count && *actor == inner->items[found];
    return inner->count && found == inner->count;
}

static bool port_covers(const struct rule_port *outer, const struct rule_port *inner)
{
    if (outer->protocol != inner->protocol)
        return false;
    if (outer->name)
        return inner->name && text_equal(outer->name, inner->name);
    if (inner->name)
        return outer->first <= 1 && outer->last == UINT16_MAX;
    return outer->first <= inner->first && inner->last <= outer->last;
}

static bool ports_cover(const struct rule *outer, const struct rule *inner)
{
    if (!outer->ports.count || !inner->ports.count)
        return !outer->ports.count;
    VEC_EACH(port, inner->ports) {
        bool covered = false;
        VEC_EACH(wider, outer->ports)
            covered = covered || port_covers(wider, port);
        if (!covered)
            return false;
    }
    return true;
}

static bool block_covers(const struct peer *outer, const struct peer *inner)
{
    VEC_EACH(hole, outer->except) {
        bool matters = cidr_covers(hole, &inner->block) || cidr_covers(&inner->block, hole);
        VEC_EACH(own, inner->except)
            matters = matters && !cidr_covers(own, hole);
        if (matters)
            return false;
    }
    return cidr_covers(&outer->block, &inner->block);
}

// To name the host, the metadata address or a group opens what no wider peer does.
static bool opens_by_naming(const struct inventory *inventory, const struct peer *peer)
{
    return peer->is_block && peer_names_group(peer) &&
           (is_guarded_address(inventory, &peer->block.base) ||
            is_group_address(inventory, &peer->block.base));
}

static bool peer_is_covered(struct cast *cast, const struct rule *outer, const struct peer *peer)
{
    VEC_EACH(wider, outer->peers)
        if (peer->is_block ? wider->is_block && block_covers(wider, peer)
                           : actors_cover(cast_match(cast, wider), cast_match(cast, peer)))
            return true;
    return !outer->peers.count;
}

static bool rule_covers(struct cast *cast, enum direction direction, const struct clause *outer,
                        const struct clause *inner)
{
    if (!ports_cover(outer->rule, inner->rule) ||
        !actors_cover(cast_select(cast, &outer->object->policy.subject),
                      cast_select(cast, &inner->object->policy.subject)))
        return false;
    VEC_EACH(peer, inner->rule->peers)
        if ((direction == EGRESS && opens_by_naming(cast->world.inventory, peer)) ||
            !peer_is_covered(cast, outer->rule, peer))
            return false;
    return inner->rule->peers.count || !outer->rule->peers.count;
}

static bool comes_first(const struct clause *a, const struct clause *b)
{
    return a->object == b->object ? a->rule < b->rule
                                  : strcmp(a->object->name, b->object->name) < 0;
}

// Something that the rule matches, and so any rule that shadows it must.
static struct connection_end sample_of(struct cast *cast, const struct rule *rule)
{
    const struct peer *peer = rule->peers.items;
    if (!rule->peers.count)
        return (struct connection_end){0};
    if (peer->is_block)
        return (struct connection_end){.address = &peer->block.base};
    const actor_list *actors = cast_match(cast, peer);
    return (struct connection_end){actors->count ? actors->items[0]->replicas.items[0] : NULL};
}

struct clause find_shadowing_rule(struct cast *cast, const struct object *policy,
                                  enum direction direction, const struct rule *rule)
{
    const actor_list *subjects = cast_select(cast, &policy->policy.subject);
    if (!subjects->count || policy->policy.tier != TIER_NAMESPACE)
        return (struct clause){0};
    const struct clause own = {policy, rule};
    struct connection_end sample = sample_of(cast, rule);
    const clause_list *others =
        judge_clauses(&cast->judge, subjects->items[0]->replicas.items[0], direction, &sample);
    VEC_EACH(other, *others)
        if (other->rule != rule && other->object->policy.tier == TIER_NAMESPACE &&
            rule_covers(cast, direction, other, &own) &&
            (comes_first(other, &own) || !rule_covers(cast, direction, &own, other)))
            return *other;
    return (struct clause){0};
}
