// What least privilege would allow each workload, worked out from the flows in use.
#pragma once

#include "advise/advice.h"
#include "advise/listing.h"
#include "advise/needs.h"
#include "advise/stable_labels.h"

struct proposed {
    label_refs labels; // empty if none can select it
    need_list needs[DIRECTION_COUNT];
    port_set host_ports;
    bool cloud_metadata;
};

struct proposal {
    struct advice *advice;
    struct proposed *actors; // by index
    cidr_list subnets;       // the workloads'
    uint32_t flows_allowed;
    // The flows that it leaves out.
    flow_refs doubtful, unselectable, among_workloads;
};

// Where the advice is about one namespace, only the actors there are whole.
void proposal_init(struct proposal *proposal, struct advice *advice);
void proposal_free(struct proposal *proposal);
