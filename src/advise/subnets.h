// The addresses that a generated ipBlock must leave out, since workloads have or may get them.
#pragma once

#include "model/inventory.h"

// Sorted, and none inside another. The caller frees the list.
cidr_list workload_subnets(const struct inventory *inventory);
bool subnets_contain(const cidr_list *subnets, const struct ip *address);
// The subnets inside the block, and the private ranges too. The caller frees the list.
cidr_list exceptions_to(const struct cidr *block, const cidr_list *subnets);
int cidr_order(const struct cidr *a, const struct cidr *b);
