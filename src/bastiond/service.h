// What a service manager hears from the daemon: that it is ready, and that it is still alive.
#pragma once

#include "base/loop.h"

struct service {
    struct loop *loop;
    struct timer watchdog;
    uint64_t interval_ms;
};

// Tells NOTIFY_SOCKET and `ready_fd`, which may be -1, and closes the latter.
void service_ready(struct service *service, struct loop *loop, int ready_fd);
void service_stop(struct service *service);
