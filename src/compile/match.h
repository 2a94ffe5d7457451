// The meaning of a rule. The compiler and `explain` both go by it, so they can't disagree.
#pragma once

#include "model/world.h"

bool block_matches(const struct peer *peer, const struct ip *address);
// The other end is a workload, an address or both. What is NULL matches nothing.
bool peer_matches(const struct world *world, const struct peer *peer,
                  const struct workload *workload, const struct ip *address);
// Whether the peer singles out an address, as an exception to the host guard must.
bool peer_names_one_address(const struct peer *peer);
// Whether it is a block of all IPv4 addresses, or of all IPv6 ones.
bool peer_is_whole_version(const struct peer *peer);
// Whether it is meant for multicast or broadcast, if it matches such an address at all.
bool peer_names_group(const struct peer *peer);

// Appends the rule's ports. Names are looked up on `destination`, which may be NULL.
void rule_add_ports(const struct rule *rule, const struct workload *destination, port_set *ports);
// Appends only those that it gives by number.
void rule_add_numbered_ports(const struct rule *rule, port_set *ports);
bool rule_port_is_numbered(const struct rule_port *port);
bool rule_port_matches(const struct rule_port *port, const struct workload *destination,
                       uint8_t protocol, uint16_t number);
bool rule_has_named_port(const struct rule *rule);
