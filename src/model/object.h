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
};

struct peer {
    bool is_block;
    struct subject subject;
    struct cidr block;
    cidr_list except;
    unsigned line;
};

struct rule_port {
    uint8_t protocol;
    uint16_t first, last; // 0 to 65535 where only the protocol is given
    char *name;           // instead of the numbers: looked up on the destination
    unsigned line;
};

struct rule {
    VEC(struct peer) peers;      // none: every peer
    VEC(struct rule_port) ports; // none: every protocol and port
    unsigned line;
};

struct policy {
    struct subject subject;
    bool isolates[DIRECTION_COUNT];
    VEC(struct rule) rules[DIRECTION_COUNT]; // empty for a direction that it does not isolate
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
const char *object_kind_name(enum object_kind kind);
// "NetworkPolicy shop/db" or "Grant vpn". The caller frees it.
char *object_title(const struct object *object);
