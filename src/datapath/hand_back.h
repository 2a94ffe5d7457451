// Conntrack has missed what took the shortcut, and would call the rest of those connections
// invalid. This tells it that they are established, and not to check their sequence numbers.
#pragma once

#include "datapath/kernel.h"

// Then sets audit mode, in which nothing is dropped and every flow returns to the platform.
int hand_back_flows(struct kernel *kernel, struct error *error);
