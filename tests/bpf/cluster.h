// Pods and policies as plain data, in the shape of the Kubernetes API.
#pragma once

#include "bpf/pods.h"

#define NAMESPACE_COUNT 3
#define MAX_POLICIES 12
#define API_PRIORITIES 3
#define MAX_ITEMS 3 // in any list of a policy

enum test_operator {
    MATCH_LABEL,
    IN,
    NOT_IN,
    EXISTS,
    DOES_NOT_EXIST,
    OPERATOR_COUNT,
};

// One past `label_keys`: the label that holds a namespace's name.
#define NAME_KEY LABEL_KEY_COUNT

struct api_term {
    unsigned key;
    enum test_operator test;
    const char *values[2]; // MATCH_LABEL has only the first
};

struct api_selector {
    bool is_present;
    unsigned count;
    struct api_term terms[MAX_ITEMS];
};

struct api_range {
    struct ip base;
    unsigned host_bits;
};

// An ipBlock, if it has neither selector.
struct api_peer {
    struct api_selector pods, namespaces;
    struct api_range cidr, except[MAX_ITEMS];
    unsigned except_count;
};

// What is 0 or NULL is left out.
struct api_port {
    uint8_t protocol;
    uint16_t port, end_port;
    const char *name;
};

enum api_action {
    API_ACCEPT,
    API_DENY,
    API_PASS,
    API_ACTION_COUNT,
};

struct api_rule {
    enum api_action action;
    unsigned peer_count, port_count;
    struct api_peer peers[MAX_ITEMS];
    struct api_port ports[MAX_ITEMS];
};

struct api_section {
    bool in_policy_types;
    unsigned count;
    struct api_rule rules[MAX_ITEMS];
};

// All but the first are tiers of ClusterNetworkPolicy.
enum api_kind {
    API_NETWORK_POLICY,
    API_ADMIN,
    API_BASELINE,
};

struct api_policy {
    const char *namespace; // NULL if there is no such policy; of no meaning in a tier
    enum api_kind kind;
    unsigned priority;
    struct api_selector pods, namespaces;
    struct api_section ingress, egress;
    bool writes_empty_lists; // rather than leave them out
};

struct cluster {
    bool is_strict;
    struct labels namespace_labels[NAMESPACE_COUNT];
    struct pod pods[MAX_PODS];
    struct api_policy policies[MAX_POLICIES];
};

static const char *const namespace_names[NAMESPACE_COUNT] = {"default", "shop", "edge"};
