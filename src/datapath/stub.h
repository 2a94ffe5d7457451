// A hook inside a workload's namespace, where an ifindex says nothing. It gets a stub that names
// the link and calls the real program, so an upgrade need not enter the namespace.
#pragma once

#include "bastion/maps.h"
#include "model/inventory.h"

// Call these in the link's namespace, or for CALL_PORT in its port's.
int stub_attach(const struct link *link, int call_map, enum tail_call call);
int stub_detach(const struct link *link, enum tail_call call);
bool stub_is_missing(const struct link *link, enum tail_call call);
