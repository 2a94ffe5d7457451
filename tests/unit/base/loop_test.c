#include <sys/eventfd.h>

#include "base/loop.h"
#include "unit.h"

struct actor {
    struct loop *loop;
    struct timer timer;
    struct watch watch;
    struct actor *rival;
    unsigned calls, rival_calls_seen;
};

static struct loop *new_loop(void)
{
    struct loop *loop = NULL;
    struct error error;
    assert_ok(loop_new(&loop, &error), &error);
    return loop;
}

static void note_order(void *context)
{
    struct actor *actor = context;
    actor->calls++;
    actor->rival_calls_seen = actor->rival->calls;
}

static void restart(void *context)
{
    struct actor *actor = context;
    actor->calls++;
    loop_start_timer(actor->loop, &actor->timer, 0);
}

static void stop_rival(void *context, UNUSED uint32_t events)
{
    struct actor *actor = context;
    actor->calls++;
    loop_unwatch(actor->loop, &actor->rival->watch);
}

static void a_moved_timer_fires_once_at_its_new_time(UNUSED void **state)
{
    struct loop *loop = new_loop();
    struct actor early = {.timer = {note_order, &early}}, late = {.timer = {note_order, &late}};
    early.rival = &late;
    late.rival = &early;
    uint64_t began = monotonic_ms();
    loop_start_timer(loop, &late.timer, 0);
    loop_start_timer(loop, &early.timer, 1);
    loop_start_timer(loop, &late.timer, 5);
    while (!late.calls)
        loop_turn(loop);
    assert_true(monotonic_ms() - began >= 5);
    assert_int_equal(late.calls, 1);
    assert_int_equal(late.rival_calls_seen, 1);
    loop_free(loop);
}

static void a_timer_that_restarts_itself_runs_once_a_turn(UNUSED void **state)
{
    struct actor actor = {.loop = new_loop(), .timer = {restart, &actor}};
    loop_start_timer(actor.loop, &actor.timer, 0);
    loop_turn(actor.loop);
    assert_int_equal(actor.calls, 1);
    loop_free(actor.loop);
}

static void a_stopped_watch_misses_its_pending_event(UNUSED void **state)
{
    struct loop *loop = new_loop();
    struct actor a = {.loop = loop, .watch = {stop_rival, &a}};
    struct actor b = {.loop = loop, .watch = {stop_rival, &b}, .rival = &a};
    a.rival = &b;
    AUTO_CLOSE int first = eventfd(1, 0);
    AUTO_CLOSE int second = eventfd(1, 0);
    loop_watch(loop, &a.watch, first, EPOLLIN);
    loop_watch(loop, &b.watch, second, EPOLLIN);
    loop_turn(loop);
    assert_int_equal(a.calls + b.calls, 1);
    loop_free(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_moved_timer_fires_once_at_its_new_time),
        cmocka_unit_test(a_timer_that_restarts_itself_runs_once_a_turn),
        cmocka_unit_test(a_stopped_watch_misses_its_pending_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
