// What least privilege would allow each workload, worked out from the flows in use.
#pragma once

#include "advise/advice.h"
#include "advise/listing.h"
#include "advise/needs.h"
#include "advise/stable_labels.h"

// Of twins, the first has all that is proposed for them.
struct proposed {
    label_refs labels; // empty if none can select it
    char *name;
    need_list needs[DIRECTION_COUNT];
    port_set host_ports;
    bool cloud_metadata;
    bool is_running, is_quarantined, is_managed; // true of at least one twin
};

struct proposal {
    struct advice *advice;
    struct proposed *actors; // by index
    uint32_t *twins;         // as `find_twins` makes it
    cidr_list subnets;       // the workloads'
    uint32_t flows_allowed;
    // The flows that it leaves out.
    flow_refs doubtful, portless, unselectable, among_workloads;
};

// Where the advice is about one namespace, only the actors there are whole.
void proposal_init(struct proposal *proposal, struct advice *advice);
void proposal_free(struct proposal *proposal);
