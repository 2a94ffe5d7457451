// Random pods and policies, drawn from so few labels, ports and addresses that they often meet.
#pragma once

#include "bpf/cluster.h"

#define POD_HOSTS 16 // pods have the numbers from 1 to this

// Every port that a pod or a policy names is one of these.
static const uint16_t chosen_ports[] = {1, 53, 80, 81, 255, 256, 8080, 65535};
static const uint8_t port_protocols[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP};

struct labels generate_labels(uint64_t *random);
// Leaves `id`, `link` and `host` to the caller.
struct pod generate_pod(uint64_t *random);
struct api_policy generate_policy(uint64_t *random);
struct api_policy generate_cluster_policy(uint64_t *random);
// Near the pods or far from them, but never one that a pod may have.
struct ip generate_outsider(uint64_t *random, enum family family);
