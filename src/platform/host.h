// Follows the links, local routes and TC of the host's network namespace.
#pragma once

#include <net/if.h>

#include "base/ip.h"
#include "base/loop.h"

#define NO_NETNS (-1)

enum host_link_kind {
    HOST_LINK_OTHER,
    HOST_LINK_VETH,
    HOST_LINK_BRIDGE,
    HOST_LINK_MACVLAN,
    HOST_LINK_IPVLAN,
};

struct host_link {
    unsigned ifindex;
    unsigned master; // the bridge or bond that receives in its place, or 0
    char name[IF_NAMESIZE];
    enum host_link_kind kind;
    struct mac mac;
    unsigned mtu;
    bool up, has_ethernet_header, has_xdp;
    bool shuns_siblings;   // a macvlan or ipvlan that reaches its parent's others only from outside
    unsigned peer_ifindex; // of a veth, or the parent
    int netns_id;          // of a veth's far end, or NO_NETNS
    bool foreign_tc, tc_stale; // of a veth
    uint64_t seen_ns;          // tells it from an earlier link with the same ifindex
    uint64_t carrier_ns;       // since when it has a carrier, or 0
};

// An interface in another namespace, as that has configured it.
struct far_end {
    int netns_id;
    struct mac mac;
    ip_list addresses;
};

// One that has no end in the host's namespace.
struct far_link {
    struct far_end end;
    unsigned ifindex, parent_ifindex;
    int parent_netns_id;
    enum host_link_kind kind;
    bool shuns_siblings;
    uint64_t seen_ns, changed_ns;
};

typedef VEC(struct far_link) far_link_list;

struct host_state {
    VEC(struct host_link) links; // sorted by ifindex
    far_link_list far_links;     // empty unless they are followed
    cidr_list addresses;
    ip_list unicast_addresses; // but loopback; those that default routes use come first
    ip_list broadcast_addresses;
    struct error failure, far_failure; // why this, or `far_links`, is out of date; or ""
};

// None may call back into the host.
struct host_listener {
    void *context;
    void (*changed)(void *context); // `host_refresh` has work
    void (*far_address_changed)(void *context);
    void (*filters_removed)(void *context, unsigned ifindex); // 0 for any
};

struct host;

int host_new(struct host **host, struct loop *loop, struct host_listener listener,
             struct error *error);
void host_free(struct host *host);

// Takes in all that has happened until now.
void host_refresh(struct host *host, bool follow_far_links);
const struct host_state *host_state(const struct host *host);
// NULL if there is none.
struct host_link *host_find_link(const struct host_state *state, unsigned ifindex);
struct host_link *host_find_bridge(const struct host_state *state, const char *name);
const struct far_link *far_link_find(const far_link_list *list, int netns_id, unsigned ifindex);

// Asks the kernel now. False if the link is gone or its far end is in the host's namespace.
// On success the caller frees the addresses.
bool host_read_far_end(struct host *host, unsigned ifindex, struct far_end *far);
// Asks the kernel now, too.
bool host_has_far_link(struct host *host, int netns_id, unsigned ifindex);
// The id of the network namespace that `fd` is, or NO_NETNS.
int host_netns_id(struct host *host, int fd);
// Gives that namespace an id, unless it has one.
void host_name_netns(struct host *host, int fd);
