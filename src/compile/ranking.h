// Turns the order of tiers, priorities and rules into rulings, which the kernel can compare.
#pragma once

#include "bastion/ruling.h"
#include "compile/rights.h"

struct ranked_rule {
    const struct rule *rule;
    ruling ruling;
};

typedef VEC(struct ranked_rule) ranked_rules;

// All that bear on that direction. What none of them accepts is refused.
ranked_rules rank_rules(const struct rights *rights, enum direction direction);
