// The figures that the daemon keeps about itself, for `metrics`.
#pragma once

#include "base/vec.h"

#define DURATION_BUCKETS 12
// The upper bounds, in seconds.
extern const double duration_bounds[DURATION_BUCKETS];

// A zeroed one is empty.
struct durations {
    uint64_t at_most[DURATION_BUCKETS], count;
    double sum;
};

double monotonic_seconds(void);
void durations_add(struct durations *durations, double seconds);

struct map_fill {
    char name[16];
    uint64_t entries, capacity;
};

typedef VEC(struct map_fill) map_fill_list;

struct measures {
    const struct recorder *recorder;
    const struct durations *reconciles;
    uint64_t failed_reconciles;
    map_fill_list maps; // the caller frees it
};
