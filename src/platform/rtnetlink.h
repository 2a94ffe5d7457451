// Questions to the kernel about links, routes and TC. Each returns 0 or a negative errno.
#pragma once

#include "netlink/netlink.h"
#include "platform/host.h"

typedef VEC(int) netns_id_list;

// False for a message that does not describe a link, such as one about a bridge's port.
bool rtnetlink_parse_link(const struct nlmsghdr *message, struct host_link *link);
// Adds to `found->links`, in no order. In these two, `netns_id` is NO_NETNS for the host's own.
int rtnetlink_list_links(struct netlink *netlink, int netns_id, struct host_state *found);
int rtnetlink_get_link(struct netlink *netlink, int netns_id, unsigned ifindex,
                       struct host_link *link);
int rtnetlink_list_addresses(struct netlink *netlink, int netns_id, unsigned ifindex,
                             ip_list *addresses);

// NO_NETNS if the message names none.
int rtnetlink_parse_netns_id(const struct nlmsghdr *message);
int rtnetlink_get_netns_id(struct netlink *netlink, int fd, int *netns_id);
int rtnetlink_assign_netns_id(struct netlink *netlink, int fd);
// Adds to `ids`.
int rtnetlink_list_netns_ids(struct netlink *netlink, netns_id_list *ids);

// Whether a route message may change the addresses in `state`.
bool rtnetlink_bears_on_addresses(const struct nlmsghdr *message, const struct host_state *state);
// Replaces the addresses in `state`.
int rtnetlink_read_local_routes(struct netlink *netlink, struct host_state *state);

// Sets `foreign_tc` of the links with `tc_stale`.
int rtnetlink_read_tc(struct netlink *netlink, struct host_state *state);
