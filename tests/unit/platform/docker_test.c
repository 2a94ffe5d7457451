#include "platform/docker.h"
#include "unit/base/scratch.h"
#include "unit/platform/fake_engine.h"
#include "unit/platform/scene.h"

#define SOCKET "engine.sock"
#define PATIENCE_MS 20000
#define LIST "/v1.44/containers/json"
#define IMAGE "/v1.44/images/box/json"
#define DETAILS_PATH(tail) "/v1.44/containers/" ID(tail) "/json"
#define SUMMARY(tail, name, state)                                                                 \
    "{'Id':'" ID(tail) "','Names':['/" name "'],'ImageID':'box','State':'" state "',"              \
                       "'Labels':{'app':'" name "'}}"
#define DETAILS(tail, name)                                                                        \
    "{'Id':'" ID(tail) "','Name':'/" name "','Image':'box','State':{'Status':'running'},"          \
                       "'Config':{'Labels':{'app':'" name "'}}}"
#define EVENT(action, tail)                                                                        \
    "{'Type':'container','Action':'" action "','Actor':{'ID':'" ID(tail) "'}}\n"

struct rig {
    void *scratch;
    struct loop *loop;
    struct timer deadline;
    struct fake_engine *engine;
    struct docker *docker;
};

#define RUN_UNTIL(rig, condition)                                                                  \
    while (!(condition))                                                                           \
    loop_turn((rig)->loop)

static void ignore(UNUSED void *context)
{
}

static void time_out(UNUSED void *context)
{
    fail_msg("%s", "waited too long");
}

static void start_engine(struct rig *rig)
{
    rig->engine = fake_engine_start(rig->loop, SOCKET);
    fake_engine_answer(rig->engine, "/version", "{'ApiVersion':'1.44','MinAPIVersion':'1.44'}");
    fake_engine_answer(rig->engine, "/v1.44/networks", "[]");
    fake_engine_answer(rig->engine, LIST, "[" SUMMARY("01", "db", "running") "]");
    fake_engine_answer(rig->engine, DETAILS_PATH("01"), DETAILS("01", "db"));
    fake_engine_answer(rig->engine, IMAGE, "{'Id':'box'}");
}

// Whether no answer is awaited, and there is a problem with `part` in it or, for NULL, none at all.
static bool has_settled(const struct rig *rig, const char *part)
{
    string_list problems = {0};
    bool settled = docker_settle(rig->docker);
    docker_report_problems(rig->docker, &problems);
    bool found = !part && !problems.count;
    VEC_EACH(problem, problems)
        found |= part && strstr(*problem, part);
    string_list_free(&problems);
    return settled && found;
}

static const struct docker_container *container(const struct rig *rig, const char *id)
{
    return docker_find_container(docker_state(rig->docker), id);
}

static int set_up(void **state)
{
    struct rig *rig = NEW(struct rig);
    *state = rig;
    struct error error;
    assert_int_equal(enter_scratch(&rig->scratch), 0);
    assert_ok(loop_new(&rig->loop, &error), &error);
    rig->deadline.expired = time_out;
    loop_start_timer(rig->loop, &rig->deadline, PATIENCE_MS);
    assert_ok(docker_new(&rig->docker, rig->loop, SOCKET, ignore, NULL, &error), &error);
    start_engine(rig);
    return 0;
}

static int tear_down(void **state)
{
    AUTO_FREE struct rig *rig = *state;
    docker_free(rig->docker);
    fake_engine_stop(rig->engine);
    loop_free(rig->loop);
    return leave_scratch(&rig->scratch);
}

static void waits_for_an_engine_that_starts_late(void **state)
{
    struct rig *rig = *state;
    fake_engine_stop(MOVE(rig->engine));
    RUN_UNTIL(rig, has_settled(rig, "cannot connect"));
    assert_false(docker_state(rig->docker)->listed);

    start_engine(rig);
    RUN_UNTIL(rig, has_settled(rig, NULL));
    assert_true(docker_state(rig->docker)->listed);
    assert_true(container(rig, ID("01"))->inspected);
}

static void keeps_its_state_while_the_engine_is_away(void **state)
{
    struct rig *rig = *state;
    RUN_UNTIL(rig, has_settled(rig, NULL));
    fake_engine_stop(MOVE(rig->engine));
    RUN_UNTIL(rig, has_settled(rig, "not following"));
    assert_string_equal(container(rig, ID("01"))->name, "db");

    start_engine(rig);
    fake_engine_answer(rig->engine, LIST, "[" SUMMARY("01", "renamed", "running") "]");
    fake_engine_answer(rig->engine, DETAILS_PATH("01"), DETAILS("01", "renamed"));
    RUN_UNTIL(rig, has_settled(rig, NULL));
    assert_string_equal(container(rig, ID("01"))->name, "renamed");
}

static void another_look_reads_only_what_changed(void **state)
{
    struct rig *rig = *state;
    RUN_UNTIL(rig, has_settled(rig, NULL));
    fake_engine_answer(rig->engine, LIST,
                       "[" SUMMARY("01", "db", "running") "," SUMMARY("02", "api", "running") "]");
    fake_engine_answer(rig->engine, DETAILS_PATH("02"), DETAILS("02", "api"));
    docker_look(rig->docker);
    RUN_UNTIL(rig, has_settled(rig, NULL));
    assert_true(container(rig, ID("02"))->inspected);
    assert_int_equal(fake_engine_requests(rig->engine, DETAILS_PATH("01")), 1);
    assert_int_equal(fake_engine_requests(rig->engine, IMAGE), 1);
}

static void learns_labels_while_inspect_blocks(void **state)
{
    struct rig *rig = *state;
    RUN_UNTIL(rig, has_settled(rig, NULL));
    fake_engine_answer(rig->engine, LIST, "[" SUMMARY("02", "api", "created") "]");
    fake_engine_answer(rig->engine, DETAILS_PATH("02"), NULL);
    fake_engine_send_event(rig->engine, "{'Type':7}{nonsense}" EVENT("create", "02"));
    RUN_UNTIL(rig, container(rig, ID("02")) && has_settled(rig, NULL));
    assert_false(container(rig, ID("02"))->inspected);
    assert_string_equal(labels_get(&container(rig, ID("02"))->labels, "app"), "api");
}

static void forgets_a_container_that_is_gone(void **state)
{
    struct rig *rig = *state;
    fake_engine_answer(rig->engine, LIST, "[" SUMMARY("02", "gone", "running") "]");
    RUN_UNTIL(rig, has_settled(rig, NULL));
    assert_null(container(rig, ID("02")));
}

static void a_broken_list_is_a_problem_and_no_listing(void **state)
{
    struct rig *rig = *state;
    fake_engine_answer(rig->engine, LIST, "[" SUMMARY("01", "db", "running"));
    RUN_UNTIL(rig, has_settled(rig, "cut short"));
    assert_false(docker_state(rig->docker)->listed);

    fake_engine_answer(rig->engine, LIST, "[{'Id':1}," SUMMARY("01", "db", "running") "]");
    RUN_UNTIL(rig, has_settled(rig, "lacks"));
    assert_true(docker_state(rig->docker)->listed);

    fake_engine_answer(rig->engine, LIST, "[" SUMMARY("01", "db", "running") "]");
    RUN_UNTIL(rig, has_settled(rig, NULL));
    assert_non_null(container(rig, ID("01")));
}

#define rig_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(waits_for_an_engine_that_starts_late),
        rig_test(keeps_its_state_while_the_engine_is_away),
        rig_test(another_look_reads_only_what_changed),
        rig_test(learns_labels_while_inspect_blocks),
        rig_test(forgets_a_container_that_is_gone),
        rig_test(a_broken_list_is_a_problem_and_no_listing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
