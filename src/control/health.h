// Whether all is well, for `status`, `workloads` and `metrics`.
#pragma once

#include "control/control.h"

enum workload_state {
    WORKLOAD_PROTECTED,
    WORKLOAD_UNMANAGED,
    WORKLOAD_UNPROTECTED,
    WORKLOAD_STATE_COUNT,
};

enum workload_state workload_state_of(const struct control_backend *backend,
                                      const struct workload *workload);
const char *workload_state_name(enum workload_state state);

// The daemon is ready if this appends no problem. `caught_up` is false if the engine was too slow.
void health_check(const struct control_backend *backend, bool caught_up, string_list *problems,
                  string_list *limitations);
