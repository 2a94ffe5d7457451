// Puts neighbour caches right when a link opens.
#pragma once

#include "model/inventory.h"

// Tells the bridge of a veth's addresses, which may have been another MAC's a moment ago.
void announce_link(const struct link *link);

// A container's first packets wait in its own namespace, behind an ARP request or neighbour
// solicitation. If the link was still closed, this repeats it now and not after a second.
// Call it in that namespace.
int replay_questions(unsigned ifindex);
