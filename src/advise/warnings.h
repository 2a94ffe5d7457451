// Finds what is amiss in policy, other than a missing or an unused rule.
#pragma once

#include "advise/advice.h"
#include "advise/rule_usage.h"

// Each of these appends to the advice's warnings.
void warn_if_selects_nothing(struct advice *advice, const struct object *object);
// `guarded` holds the flows that have used the host or the metadata address.
void warn_of_grant(struct advice *advice, const struct object *object, const flow_refs *guarded);
// `uses` may be NULL.
void warn_of_rule(struct advice *advice, const struct object *policy, enum direction direction,
                  const struct rule *rule, const struct rule_uses *uses);
void warn_if_without_dns(struct advice *advice, const struct actor *actor);
