// Finds containers that are one service in all but name: replicas that were started by hand, and
// the runs of a job. A selector by name would leave the next of them out.
#pragma once

#include "advise/advised_flow.h"

// For each actor, by index, the index of the first of its twins, which may be its own. Twins have
// the same lasting labels, and each that runs has used all that any has. The caller frees it.
uint32_t *find_twins(const struct cast *cast, const advised_flows *flows);
