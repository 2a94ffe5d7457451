// One daemon for each network namespace, whatever folders it is given: two would fight over the
// hooks.
#pragma once

#include "base/error.h"

// Sets `*claim` to a descriptor that holds the place, or to -1.
int instance_claim(int *claim, struct error *error);
