#include "observe/measures.h"

#include <time.h>

const double duration_bounds[DURATION_BUCKETS] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                                  0.1,   0.25,   0.5,   1,    2.5,   10};

double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void durations_add(struct durations *durations, double seconds)
{
    for (int i = 0; i < DURATION_BUCKETS; i++)
        durations->at_most[i] += seconds <= duration_bounds[i];
    durations->count++;
    durations->sum += seconds;
}
