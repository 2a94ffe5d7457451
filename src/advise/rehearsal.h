// What a change of policy would do to the recorded flows.
#pragma once

#include <cjson/cJSON.h>

#include "model/world.h"
#include "observe/history.h"

// Adds these members, where the two worlds differ only in their objects:
//   cuts            the flows in use that are allowed `now`, and would not be `after`
//   cutsOneWay      likewise for UDP that got no answer, and may need none
//   losesDns        the workloads that need outside names, and would no longer get them
//   flowsInUse      how many were looked at
//   watchedSeconds
void rehearse(cJSON *report, const struct world *now, const struct world *after,
              const struct history *history);
