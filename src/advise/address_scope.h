// Where an address that is no workload's lies.
#pragma once

#include "model/inventory.h"

// The ranges that are not on the public internet.
const cidr_list *private_ranges(void);
// The one of them that holds it, or NULL.
const struct cidr *private_range_of(const struct ip *address);
// All of the address's IP version that can be public.
struct cidr public_range_of(const struct ip *address);
// Multicast or broadcast.
bool is_group_address(const struct inventory *inventory, const struct ip *address);
// The host's own, or the cloud's metadata service.
bool is_guarded_address(const struct inventory *inventory, const struct ip *address);
