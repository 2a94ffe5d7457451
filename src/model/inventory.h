// What runs on this host, as the platform last saw it. A snapshot: each change makes a new one.
#pragma once

#include <net/if.h>

#include "base/ip.h"
#include "model/labels.h"

struct named_port {
    char *name;
    uint8_t protocol;
    uint16_t port;
};

struct published_port {
    struct ip host_address; // 0.0.0.0 or :: for each address of that version
    uint16_t host_port, port;
    uint8_t protocol;
    struct ip backend; // the workload's address that it leads to, which may be of the other version
};

struct resolver {
    struct ip address;
    bool asked_from_host; // the engine forwards queries from the host's namespace
};

struct workload {
    char *id; // the container's, or made up for a link without one
    char *namespace, *name;
    char *service; // of which it is a replica, or NULL
    label_set labels;
    // Labels that look like the workload's but do not count: its image's and its sharers'.
    label_set ignored_labels;
    VEC(struct named_port) named_ports; // sorted by name
    VEC(struct published_port) published_ports;
    // It is starting, and may have published ports that the engine has not told of yet.
    bool ports_pending;
    VEC(struct resolver) resolvers; // upstream ones; never the engine's own
    bool embedded_dns;              // the engine's resolver listens in its namespace
    bool host_gateway;              // started with `host-gateway`
    bool can_capture;               // it is in the host's namespace, and has NET_RAW
    bool unmanaged;                 // the engine's own plumbing, to be left alone as under a Grant
    bool quarantined;               // by an operator
    char *unprotected;              // why some of its traffic is out of Bastion's reach, or NULL
    VEC(struct link *) links;       // owned by the inventory
};

// In the v2 hierarchy.
struct cgroup {
    char *path; // as the daemon can open it
    uint64_t id;
};

// Where the engine makes containers' cgroups. Never the root.
struct cgroup_parent {
    struct cgroup cgroup;
    bool holds_only_containers;
};

enum link_kind {
    VETH_LINK,  // the host's end of a veth pair that is plugged into one of the engine's bridges
    INNER_LINK, // macvlan, ipvlan or overlay: it has no end in the host's namespace
    HOST_LINK,  // stands for the sockets of a container in the host's namespace
};

// Where the host has no interface to go by, a number from here to INT_MAX stands for an ifindex.
// It is the same after a restart of the daemon, and another after a restart of the container.
#define FIRST_MADE_UP_IFINDEX (1U << 30)

// An interface in another network namespace.
struct far_place {
    int netns_id;
    unsigned ifindex;
};

// A workload's way onto a network.
struct link {
    enum link_kind kind;
    // Inner links that reach each other without leaving the host share a made-up bridge.
    // A host link has 0.
    unsigned ifindex, bridge_ifindex;
    char name[IF_NAMESIZE];
    unsigned far_ifindex;      // of the interface that the workload has
    unsigned mtu;              // of a veth's end in the host
    struct cgroup cgroup;      // of a host link; an inner link has only the id
    int netns_id;              // of the far end; -1 while that is still in the host's namespace
    struct far_place port;     // of an overlay link, on that network's bridge; else all 0
    bool foreign_tc;           // it has a qdisc or filter that is not Bastion's
    struct workload *workload; // NULL until the owner is certain, and so are the fields below
    struct mac mac;            // of the far end
    ip_list addresses;         // what the engine assigned, and the IPv6 link-local address
    string_list dns_names;     // that the engine's resolver answers for it; lower case, no last dot
};

// One of the engine's bridges.
struct bridge {
    unsigned ifindex;
    char name[IF_NAMESIZE];
    struct mac mac;
    unsigned mtu;
    bool has_outsiders; // a port that is no workload's link, such as a NIC or a tap
};

// A link by which the host itself receives: neither the engine's, nor a port of a bridge or bond.
struct uplink {
    unsigned ifindex;
    char name[IF_NAMESIZE];
    bool has_ethernet_header;
};

// A veth on a bridge that is known not to be the engine's.
struct foreign_port {
    unsigned ifindex;
    char name[IF_NAMESIZE];
};

struct inventory {
    VEC(struct workload *) workloads; // sorted by namespace and name
    // Containers that could capture, from their creation until they run or are removed.
    VEC(struct workload *) coming_capturers;
    VEC(struct link *) links;
    VEC(struct bridge) bridges;
    VEC(struct uplink) uplinks; // loopback too
    VEC(struct foreign_port) foreign_ports;
    VEC(struct cgroup_parent) cgroup_parents;
    VEC(uint64_t) host_cgroups; // under a parent, but no workload's: the builder's and our own
    uint64_t newest_cgroup;     // the highest id that a container's has had
    cidr_list inner_subnets;    // of the networks whose links are inner ones
    // What the host delivers to itself, from its local routing table: loopback and AnyIP ranges
    // too.
    cidr_list host_addresses;
    ip_list broadcast_addresses; // of the host's IPv4 subnets
    // The engine has been listed since this daemon started, so a missing owner is really unknown.
    bool listed;
    string_list problems; // each fails `status`
};

void inventory_free(struct inventory *inventory);
void workload_free(struct workload *workload);
// For sorting pointers to workloads by namespace and name.
int workload_order(const void *a, const void *b);
// The name of its service, if it is a replica of one, or else its own.
const char *workload_group_name(const struct workload *workload);
bool workload_is_on_host(const struct workload *workload);
// The host's namespace reaches every network.
bool workloads_share_network(const struct workload *a, const struct workload *b);
// These return NULL if there is none.
// The first server that the engine's resolver asks for it from the host's namespace.
const struct ip *workload_host_resolver(const struct workload *workload);
struct workload *inventory_find_address(const struct inventory *inventory, const struct ip *ip);
struct link *inventory_find_link_at(const struct inventory *inventory, const struct ip *ip);
struct link *inventory_find_link(const struct inventory *inventory, unsigned ifindex);
struct workload *inventory_workload_of(const struct inventory *inventory, unsigned ifindex);
const struct bridge *inventory_find_bridge(const struct inventory *inventory, unsigned ifindex);
// The host's address on the subnet of a workload's.
struct ip inventory_gateway(const struct inventory *inventory, const struct ip *address);
// The port that a connection to the host would reach, and its workload; NULL if there is none.
const struct published_port *inventory_find_published(const struct inventory *inventory,
                                                      const struct ip *address, uint8_t protocol,
                                                      uint16_t port,
                                                      const struct workload **workload);
bool inventory_is_host_address(const struct inventory *inventory, const struct ip *ip);
