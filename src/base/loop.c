#include "base/loop.h"

#include <limits.h>
#include <string.h>
#include <time.h>

#include "base/log.h"
#include "base/mem.h"

struct loop {
    int epoll_fd;
    struct timer *timers; // soonest first
    struct epoll_event ready[64];
    int ready_count;
};

uint64_t monotonic_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int loop_new(struct loop **loop, struct error *error)
{
    int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot create the event loop");
    *loop = NEW(struct loop);
    (*loop)->epoll_fd = fd;
    return 0;
}

void loop_free(struct loop *loop)
{
    if (loop)
        close(loop->epoll_fd);
    free(loop);
}

void loop_watch(struct loop *loop, struct watch *watch, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};
    if (epoll_ctl(loop->epoll_fd, watch->active ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &event)) {
        log_error("cannot watch descriptor %d: %s", fd, strerror(errno));
        abort();
    }
    watch->fd = fd;
    watch->active = true;
}

void loop_unwatch(struct loop *loop, struct watch *watch)
{
    if (!watch->active)
        return;
    epoll_ctl(loop->epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
    watch->active = false;
    for (int i = 0; i < loop->ready_count; i++)
        if (loop->ready[i].data.ptr == watch)
            loop->ready[i].data.ptr = NULL;
}

void loop_stop_timer(struct loop *loop, struct timer *timer)
{
    for (struct timer **at = &loop->timers; timer->active && *at; at = &(*at)->next) {
        if (*at == timer) {
            *at = timer->next;
            timer->active = false;
            return;
        }
    }
}

void loop_start_timer(struct loop *loop, struct timer *timer, uint64_t delay_ms)
{
    loop_stop_timer(loop, timer);
    timer->due_ms = monotonic_ms() + delay_ms;
    struct timer **at = &loop->timers;
    while (*at && (*at)->due_ms <= timer->due_ms)
        at = &(*at)->next;
    timer->next = *at;
    timer->active = true;
    *at = timer;
}

static int wait_ms(const struct loop *loop)
{
    if (!loop->timers)
        return -1;
    uint64_t now = monotonic_ms(), due = loop->timers->due_ms;
    if (due <= now)
        return 0;
    return due - now > INT_MAX ? INT_MAX : (int)(due - now);
}

void loop_turn(struct loop *loop)
{
    loop->ready_count =
        epoll_wait(loop->epoll_fd, loop->ready, ARRAY_SIZE(loop->ready), wait_ms(loop));
    for (int i = 0; i < loop->ready_count; i++) {
        struct watch *watch = loop->ready[i].data.ptr;
        if (watch)
            watch->ready(watch->context, loop->ready[i].events);
    }
    loop->ready_count = 0;

    // Counted first, so that a timer that restarts itself cannot starve the descriptors.
    uint64_t now = monotonic_ms();
    size_t due = 0;
    for (struct timer *timer = loop->timers; timer && timer->due_ms <= now; timer = timer->next)
        due++;
    while (due-- && loop->timers && loop->timers->due_ms <= now) {
        struct timer *timer = loop->timers;
        loop_stop_timer(loop, timer);
        timer->expired(timer->context);
    }
}
