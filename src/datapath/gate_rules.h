// The gate's nftables table, `bridge bastion`, as netlink requests.
#pragma once

#include <net/if.h>

#include "netlink/netlink.h"

// An element of the set of open links. With its name, so that an heir of the ifindex is not one.
struct gate_key {
    uint32_t ifindex;
    char name[IF_NAMESIZE];
};

// Makes the table and the set, which close nothing yet.
int gate_make_set(struct netlink *netlink);
// Returns -ENOENT if there is no set.
int gate_list_set(struct netlink *netlink, void (*each)(void *context, const struct gate_key *key),
                  void *context);
int gate_change_set(struct netlink *netlink, bool add, const struct gate_key *keys, size_t count);
// Replaces the rules in one step. `by_bridge` needs CONFIG_NFT_BRIDGE_META.
int gate_write_rules(struct netlink *netlink, bool by_bridge);
// Those of a saved ruleset do not count, since they let Docker's containers through.
bool gate_has_rules(struct netlink *netlink);
int gate_delete_table(struct netlink *netlink);

// Whether this kernel would take the rules. It changes nothing.
bool gate_is_possible(struct netlink *netlink, bool by_bridge);
// Whether an nftables event may have changed the table.
bool gate_is_affected(const struct nlmsghdr *event);
