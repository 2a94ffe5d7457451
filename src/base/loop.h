// The one event loop. Callers embed a watch or timer, zeroed at first, and stop it before they
// free it. A callback may stop or free any of them.
#pragma once

#include <stdint.h>
#include <sys/epoll.h>

#include "base/error.h"

struct loop;

struct watch {
    void (*ready)(void *context, uint32_t events);
    void *context;
    int fd;
    bool active;
};

struct timer {
    void (*expired)(void *context);
    void *context;
    uint64_t due_ms;
    struct timer *next;
    bool active;
};

int loop_new(struct loop **loop, struct error *error);
void loop_free(struct loop *loop);
// Waits for events or the next timer and runs their callbacks, once.
void loop_turn(struct loop *loop);

// Starts a watch, or changes its EPOLL* events.
void loop_watch(struct loop *loop, struct watch *watch, int fd, uint32_t events);
void loop_unwatch(struct loop *loop, struct watch *watch);

// Starts or moves a one-shot timer. A delay of 0 runs it after the events that are ready.
void loop_start_timer(struct loop *loop, struct timer *timer, uint64_t delay_ms);
void loop_stop_timer(struct loop *loop, struct timer *timer);

uint64_t monotonic_ms(void);
