// Workloads as the tests describe them: each has one link, and all share one bridge.
#pragma once

#include "bpf/frames.h"

#define MAX_PODS 10
#define BRIDGE_IFINDEX 100
#define LABEL_KEY_COUNT 3
#define PORT_NAME_COUNT 2

extern const char *const label_keys[LABEL_KEY_COUNT];
extern const char *const port_names[PORT_NAME_COUNT];

enum family {
    V4,
    V6,
    LINK_LOCAL,
    FAMILY_COUNT,
};

struct labels {
    const char *values[LABEL_KEY_COUNT]; // NULL for a key that is absent
};

struct pod {
    unsigned id;   // 0 if it is not running
    unsigned link; // below MAX_PODS
    unsigned host; // its number on the subnets
    bool uses_resolver;
    const char *namespace;
    struct labels labels;
    struct {
        uint8_t protocol; // 0 for a name that is absent
        uint16_t number;
    } ports[PORT_NAME_COUNT];
    const char *dns_name;
};

// In 10.1.0.0/16, fd00:1::/112 or fe80::/112.
struct ip subnet_address(enum family family, unsigned host);
struct party pod_party(const struct pod *pod, enum family family, uint16_t port);
struct party outside_party(struct ip address, uint16_t port);
struct inventory *pods_inventory(const struct pod *pods, size_t count);
