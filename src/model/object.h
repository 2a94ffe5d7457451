// What administrators write, in the one form that every reader produces.
#pragma once

#include "base/ip.h"
#include "model/labels.h"
#include "model/ports.h"

#define NAMESPACE_NAME_LABEL "kubernetes.io/metadata.name"

enum direction {
    INGRESS,
    EGRESS,
    DIRECTION_COUNT,
};

// A choice of workloads.
struct subject {
    char *namespace; // NULL: those that `namespaces` matches
    selector namespaces;
    selector pods;
    bool skips_host_network;
};

struct peer {
    bool is_block;
    struct subject subject;
    struct cidr block;
    cidr_list except;
    unsigned line;
};

struct rule_port {
    uint8_t protocol;     // 0 for a name of any protocol
    uint16_t first, last; // 0 to 65535 where only the protocol is given
    char *name;           // instead of the numbers: looked up on the destination
    unsigned line;
};

enum action {
    ACTION_ACCEPT,
    ACTION_DENY,
    ACTION_PASS, // skips the rest of its tier
};

struct rule {
    VEC(struct peer) peers;      // none: every peer
    VEC(struct rule_port) ports; // none: every protocol and port
    enum action action;
    unsigned line;
};

// In the order in which they are heard.
enum tier {
    TIER_ADMIN,
    TIER_NAMESPACE, // NetworkPolicy, whose rules only accept and so need no order
    TIER_BASELINE,
    TIER_COUNT,
};

struct policy {
    struct subject subject;
    enum tier tier;
    unsigned priority;              // lower goes first
    bool isolates[DIRECTION_COUNT]; // only a NetworkPolicy does, and has no rules where it doesn't
    VEC(struct rule) rules[DIRECTION_COUNT];
};

enum dhcp_role {
    DHCP_NONE,
    DHCP_CLIENT,
    DHCP_SERVER,
};

struct grant {
    struct subject subject;
    port_set host_ports;
    cidr_list source_ranges;
    VEC(struct mac) source_macs;
    VEC(uint16_t) vlans;
    enum dhcp_role dhcp;
    bool any_source_mac, cloud_metadata, router_advertisements, capture, socket_shortcut, unmanaged;
};

enum object_kind {
    KIND_NETWORK_POLICY,
    KIND_CLUSTER_POLICY,
    KIND_GRANT,
    KIND_NAMESPACE,
    KIND_COUNT,
};

// Immutable once read, and shared by reference count.
struct object {
    enum object_kind kind;
    uint64_t serial; // unique in this process, so that work on an object can be cached
    unsigned references;
    char *namespace; // NULL for a cluster-wide kind
    char *name;
    char *file;
    unsigned line;
    char *document; // as the policy reader stores it; opaque to the rest
    union {
        struct policy policy;
        struct grant grant;
        label_set namespace_labels;
    };
};

// Holds a reference to each.
typedef VEC(struct object *) object_list;

struct object *object_new(enum object_kind kind);
struct object *object_ref(struct object *object);
void object_unref(struct object *object);
void object_list_free(object_list *list);
// Whether it is of a kind that fills in `policy`.
bool object_is_policy(const struct object *object);
const char *object_kind_name(enum object_kind kind);
// "NetworkPolicy shop/db" or "Grant vpn". The caller frees it.
char *object_title(const struct object *object);
