#include "compile/ranking.h"

// Ranks rise from the last rule to the first. Neighbours with one action share a rank, so that
// their tables are more often equal.
static uint32_t outrank(uint32_t previous, enum ruling_action action)
{
    uint32_t same_rank = (previous & ~RULING_ACTION_MASK) | action;
    return same_rank == previous ? previous : same_rank + (1U << RULING_ACTION_BITS);
}

// Returns the half of a ruling that its first rule got.
static uint32_t rank_tier(ranked_rules *ranked, const struct rights *rights, enum tier tier,
                          enum direction direction, uint32_t half)
{
    enum ruling_action by_default = rights->isolated[direction] ? RULING_DENY : RULING_ACCEPT;
    const enum ruling_action actions[] = {
        [ACTION_ACCEPT] = RULING_ACCEPT,
        [ACTION_DENY] = RULING_DENY,
        [ACTION_PASS] = tier == TIER_ADMIN ? RULING_PASS : by_default,
    };
    const object_refs *policies = &rights->policies[direction][tier];
    for (uint32_t i = policies->count; i--;) {
        auto rules = &policies->items[i]->policy.rules[direction];
        for (uint32_t j = rules->count; j--;) {
            half = outrank(half, actions[rules->items[j].action]);
            VEC_PUSH(*ranked, (struct ranked_rule){&rules->items[j],
                                                   tier == TIER_ADMIN ? (ruling)half << 32 : half});
        }
    }
    return half;
}

ranked_rules rank_rules(const struct rights *rights, enum direction direction)
{
    static const struct rule accept_the_rest;
    ranked_rules ranked = {0};
    uint32_t lower = RULING_ACCEPT;
    if (!rights->isolated[direction])
        VEC_PUSH(ranked, (struct ranked_rule){&accept_the_rest, lower});
    lower = rank_tier(&ranked, rights, TIER_BASELINE, direction, lower);
    rank_tier(&ranked, rights, TIER_NAMESPACE, direction, lower);
    rank_tier(&ranked, rights, TIER_ADMIN, direction, RULING_SILENT);

    // Where all rules accept, the kernel can stop at the first that it finds.
    VEC_EACH(each, ranked)
        if (each->rule->action != ACTION_ACCEPT)
            return ranked;
    VEC_EACH(each, ranked)
        each->ruling = FINAL_ACCEPT;
    return ranked;
}
