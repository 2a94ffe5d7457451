// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The layout of the BPF maps: all that the programs and the daemon share.
// Addresses are in network order, and everything else in the host's.
#pragma once

#include <linux/types.h>

#include "ruling.h"

// Each names a folder of pins; src/datapath/pins.c says which maps it holds. Raise it with any
// change to one of them, here or in bpf/state.h. The maps outside both folders never change.
#define RULES_FORMAT 1
#define FLOWS_FORMAT 1 // `flow_key` stays, and `flow` only grows, by fields that may be 0

#define MAX_SLOTS 4096 // slot 0 stands for "no link"
#define MAX_FLOWS 262144
#define MAX_RULE_ENTRIES 1048576
#define MAX_PEER_ENTRIES 262144
#define MAX_TALLIES 32768
#define MAX_OLDER_SOCKETS 32768
#define MAX_WORKLOAD_BRIDGES 16

// IPv4 is mapped, as ::ffff:a.b.c.d.
struct address {
    __u32 words[4];
};

struct settings {
    __u32 generation; // raised by each change that can alter a verdict; never 0
    __u32 audit;
    __u32 in_force;      // the id of the `links` map that last held a whole policy
    __u32 report_epoch;  // raised each time that the daemon empties `tallies`
    __u32 program_epoch; // raised once a new daemon's programs have replaced the earlier ones
    __u8 xdp;
    __u8 has_inner_networks;
    __u8 is_migrating; // programs that use the former flow table may still run
    __u8 has_host_links;
    __u64 newest_cgroup; // of the containers that have a policy; later cgroups have higher ids
    __u8 unused[32];
};

// The programs that stubs in workloads' namespaces reach by tail call. Numbers never change.
enum tail_call {
    CALL_NAMES,
    CALL_ARRIVE,
    CALL_INNER_SEND,
    CALL_INNER_RECEIVE,
    CALL_PORT,
    CALL_COUNT,
};
#define MAX_CALLS 32

// --- Links

enum link_flag {
    LINK_UNMANAGED = 1 << 0,
    LINK_NO_SHORTCUT = 1 << 1,
    LINK_BRIDGE_HAS_OUTSIDERS = 1 << 2,
    LINK_ANY_MAC = 1 << 3,
    LINK_DHCP_CLIENT = 1 << 4,
    LINK_DHCP_SERVER = 1 << 5,
    LINK_ROUTER = 1 << 6,
    LINK_METADATA = 1 << 7,
    LINK_PORTS_PENDING = 1 << 8, // what comes from the host may be a published port's client
    LINK_INNER = 1 << 9,         // hooked inside its namespace
    LINK_ON_HOST = 1 << 10,      // stands for sockets in the host's namespace
    LINK_QUARANTINED = 1 << 11,
    LINK_MAY_FORWARD = 1 << 12, // its resolver is hooked only to count outside names
};

// Holds a slot for one life of one link.
struct slot_holder {
    __u32 ifindex, owner;
};

enum link_set {
    SET_INGRESS,
    SET_EGRESS,
    SET_HOST,    // exceptions to the host guard
    SET_PERMITS, // the addresses, MACs and VLANs of its grants
    LINK_SET_COUNT,
};

struct link_policy {
    __u64 identity;
    // As a destination at its IPv4, IPv6 and link-local address, which a rule with a block and a
    // port name tells apart.
    __u64 address_identities[3];
    __u32 sets[LINK_SET_COUNT]; // 0: none, which for policy means not isolated
    __u32 ingress_version;      // raised when its ingress policy changes
    __u32 unused;
};

// Keyed by ifindex. A link without a record is closed.
struct link_record {
    // All links change over to `policy` at once, when the generation gets to `policy_from`.
    struct link_policy policy, earlier_policy;
    __u32 policy_from;
    __u32 ifindex, bridge;
    __u32 owner; // differs for an heir of the ifindex
    __u32 flags;
    struct address addresses[2]; // its main IPv4 and IPv6 address
    __u16 slot;
    __u8 mac[6];
    __u32 workload_bridges[MAX_WORKLOAD_BRIDGES]; // on which its resolver knows names
    __u32 unused;
    // By slot, the links that it may discover. Of two records, the higher version is right.
    __u64 version;
    __u8 visible[MAX_SLOTS / 8];
};

static inline __attribute__((always_inline, unused)) const struct link_policy *
policy_in_force(const struct link_record *link, __u32 generation)
{
    return (__s32)(generation - link->policy_from) >= 0 ? &link->policy : &link->earlier_policy;
}

enum claim_kind {
    CLAIM_ADDRESS,
    CLAIM_MAC,
    CLAIM_BRIDGE, // it is there if the bridge has only workloads
};

// Something that belongs to one link.
struct claim_key {
    struct address value;
    __u32 kind;
    __u32 bridge; // for a MAC or a link-local address, else 0
};

struct claim {
    __u32 ifindex, bridge;
};

// --- Counts

// The history on disk holds these numbers, so they never change.
enum refusal_reason {
    ALLOWED,
    REFUSED_QUIETLY, // a stray or flooded packet that nobody meant for this link
    REFUSED_SOURCE_MAC,
    REFUSED_SOURCE_ADDRESS,
    REFUSED_VLAN,
    REFUSED_MALFORMED,
    REFUSED_DHCP_CLIENT,
    REFUSED_DHCP_SERVER,
    REFUSED_ROUTER,
    REFUSED_DISCOVERY,
    REFUSED_HOST,
    REFUSED_METADATA,
    REFUSED_INJECT,
    REFUSED_EGRESS,
    REFUSED_INGRESS,
    REFUSED_OUTSIDE_NAME,
    REFUSED_QUARANTINE,
    REFUSAL_REASON_COUNT,
    NOT_JUDGED = 255, // a connection that is older than Bastion, and has had no packet since
};

// What is left of a key once its sender has made too many different ones.
enum tally_detail {
    TALLY_WHOLE,
    TALLY_NO_ADDRESS,
    TALLY_ONE_LINK,
    TALLY_LOST, // the map was full
};

// An end is a link or, with ifindex 0, an address.
struct tally_key {
    struct address from, to;
    __u32 from_ifindex, to_ifindex;
    __u16 ethertype, port;
    __u8 protocol, reason;
    __u8 enforced;
    __u8 detail; // enum tally_detail
};

struct tally {
    __u64 connections, answered, packets, bytes;
};

// --- Sockets

// Whose a cgroup is: one of these, or a link's made-up ifindex.
#define OWNER_HOST 0
#define OWNER_UNKNOWN 1 // a container's, which is closed until its own cgroup is listed

#define MAX_CGROUP_DEPTH 12
// Set in a key of `cgroups`, it marks that cgroup as one whose children may be containers.
#define CGROUP_OF_CONTAINERS (1ULL << 63)

// The fields of the kernel's that lead from a task to the names of its cgroups.
enum kernel_field {
    TASK_CGROUPS,
    SET_CGROUP,
    CGROUP_PARENT,
    CGROUP_NODE,
    NODE_NAME,
    KERNEL_FIELD_COUNT,
};

// What a socket under the containers' parent cgroup carries. An accepted one has its listener's.
struct socket_tag {
    __u64 cgroups[MAX_CGROUP_DEPTH]; // in which it was made, outermost first
    __u64 cached_owner;              // generation << 32 | owner
    struct address server;           // of a TCP client, after NAT
    __u32 allowed;                   // the generation in which its connection was last allowed
    __u32 peer;                      // the host-network workload at the other end of it
    __u16 server_port;
    __u8 is_on_host, is_client;
    __u8 is_containers; // by the name of its cgroup
    __u8 is_settled;    // in a container's namespace, and of no more concern
    __u8 is_older;      // tagged at a packet, since no hook saw it made
    __u8 told_answer;
    __u8 unused[24];
    struct tally_key tally; // of its TCP connection; all 0 if another hook counts that
};

// What the daemon knows of a host-network workload's socket that is older than the hooks.
struct older_socket_key {
    struct address address; // of a listener, and all 0 for any
    __u64 cookie;           // of a client, whose other fields are 0
    __u16 port, protocol;
    __u32 is_v4;
};

// --- Policy. A set maps each kind of peer to a port table, and that maps ports to rulings.

#define EMPTY_SET 1 // has no entries, and so refuses everyone
#define FIRST_SET 2

#define TABLE_NONE 0
#define TABLE_ALL 1 // FINAL_ACCEPT for every port
#define FIRST_TABLE 2

// Stand for every peer of that IP version. Real identities are digests, and larger.
#define IDENTITY_NONE 0
#define IDENTITY_ANY_V4 1
#define IDENTITY_ANY_V6 2

// `host_addresses` is keyed like a block, with one of these as its set.
#define HOST_SET 0
#define INNER_SUBNET_SET 1
enum host_address {
    HOST_ADDRESS_NONE,
    HOST_ADDRESS_OWN,
    HOST_ADDRESS_METADATA,
    HOST_ADDRESS_BROADCAST,
};

struct peer_key {
    __u64 identity;
    __u32 set, unused;
};

enum block_kind {
    BLOCK_V4,
    BLOCK_V6,
    BLOCK_MAC,
    BLOCK_VLAN,
};

#define BLOCK_KEY_FIXED_BITS 64
struct block_key {
    __u32 length;
    __u32 set, kind;
    struct address value;
};

struct block {
    __u32 table;
    __u32 named_table; // of the rules that name this very address, and ports
    __u32 group_table; // of the rules that are about multicast groups, or one address
};

// Stands for the port of a fragment's tail. A table of only FINAL_ACCEPT leaves it out.
#define TAIL_PORT 0xffffffU

#define PORT_KEY_FIXED_BITS 32
struct port_key {
    __u32 length;
    __u32 table;
    __be32 port; // protocol << 16 | port
};

// --- Flows

// The lower end comes first, so both directions share a key.
struct flow_key {
    struct address addresses[2];
    __u16 ports[2];
    __u8 protocol;
    __u8 pinger; // the end that sends echo requests
    __u16 unused;
};

// Marks are bytes of their own, since two CPUs may set them at once.
struct flow_end {
    struct address address; // as policy judges it, which after NAT is not the key's
    __u32 ifindex, owner;   // 0 for the host or an outsider
    __u32 checked;          // the generation in which it last sent and passed the guards
    __u32 fin_ack;          // the acknowledgement that covers its FIN
    __u16 slot;
    __u8 mac[6];
    __u8 crossed; // the platform has delivered one of its packets unchanged
    __u8 fin_sent, fin_acked, is_on_host;
};

enum flow_flag {
    FLOW_ON_PLATFORM = 1 << 0, // never takes the shortcut
    FLOW_PUBLISHED = 1 << 1,   // addressed to a published port
    FLOW_PROXIED = 1 << 2,     // the proxy's second leg; the first is the one that is judged
    FLOW_KEPT = 1 << 3,        // older than Bastion, so exempt from the host guard
    FLOW_SPARE = 1 << 4,       // over its quota, so it is kept only while there is room
    FLOW_UNKNOWN_CLIENT = 1 << 5,
    FLOW_FROM_PUBLISHED_PORT = 1 << 6,
    FLOW_TO_HOST = 1 << 7, // by an address that the daemon has not told of
};

struct flow {
    struct flow_end ends[2];
    __u32 generation;      // in which it was last allowed
    __u32 seen;            // the tick of its last packet
    __u32 ingress_version; // of the server, when the proxy last had a ticket for it
    __u16 port;            // the server's, as policy judges it
    __u16 account;         // the quota that it counts against; 0 for none
    __u8 client;           // which end
    __u8 flags;
    __u8 greeted, answered, closing, reset, cut;
    __u8 audited;         // why it would be refused, but for audit mode
    __s64 packets, bytes; // of which the daemon has not been told
    __u8 told_open, told_answer;
    __u8 is_second_leg; // of a connection that is counted where it began
    __u8 unused[5];
};

// --- Published ports

// With this as its protocol, and no address, a key says that some address publishes the UDP port.
#define UDP_ON_SOME_ADDRESS 256

struct published_key {
    struct address address; // 0.0.0.0 or :: for all of the host's
    __u16 port, protocol;
};

struct published {
    struct address backend;
    struct address gateway; // stands for a client on the host's loopback
    __u32 ifindex, port;
};

// --- The engine's resolver

#define ENGINE_RESOLVER 0x7f00000b // 127.0.0.11
#define MAX_NAME_SIZE 184

struct name_key {
    __u32 bridge;
    __u32 is_pointer;
    __u8 name[MAX_NAME_SIZE]; // in wire format, lower case
};
