// Work inside a workload's network namespace.
#pragma once

#include "model/inventory.h"

struct netns_opener {
    void *context;
    // Returns a descriptor or a negative errno.
    int (*open)(void *context, const struct link *link, int netns_id);
};

// Calls `work` in the namespace of the link's far end or of its port, and returns its result.
int netns_visit(const struct netns_opener *opener, const struct link *link, int netns_id,
                int (*work)(void *context), void *context);
