// Finds a rule that makes another needless.
#pragma once

#include "advise/cast.h"

// A rule that allows all that this one does, among the workloads that are known; else zeroed.
// Of two that are alike, only the later is shadowed.
struct clause find_shadowing_rule(struct cast *cast, const struct object *policy,
                                  enum direction direction, const struct rule *rule);
