// A Kubernetes Service: a name for the workloads that it selects, with ports of its own.
#pragma once

#include "model/inventory.h"

struct service_port {
    uint8_t protocol;
    uint16_t port, target;
    char *target_name; // instead of `target`: looked up on each backend
};

struct service {
    char *namespace, *name;
    selector backends; // empty: it selects none
    bool is_headless;  // its name stands for the backends' own addresses and ports
    VEC(struct service_port) ports;
};

typedef VEC(struct service) service_list;

bool service_selects(const struct service *service, const struct workload *workload);
// The port of the workload that a connection to the Service may reach, or 0 for none.
uint16_t service_target(const struct service *service, const struct workload *workload,
                        uint8_t protocol, uint16_t port);
void service_list_free(service_list *services);
