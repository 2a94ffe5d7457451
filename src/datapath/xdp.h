// XDP forwarding on the host's end of a veth.
#pragma once

#include "datapath/kernel.h"
#include "netlink/netlink.h"

// XDP hands on an offloaded packet whole, and only to a link whose MTU has room for it.
#define XDP_MTU 65535

// Makes the bridge keep its MTU, which would otherwise follow its ports'.
int xdp_pin_mtu(struct netlink *netlink, const struct bridge *bridge);
// Also replaces an earlier daemon's program, with no gap.
int xdp_attach(struct netlink *netlink, const struct kernel *kernel, unsigned ifindex);
// Does nothing where Bastion has no program. `ports` is the map of receivers, or -1.
int xdp_detach(struct netlink *netlink, int ports, unsigned ifindex);
