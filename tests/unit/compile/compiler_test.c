#include "compile/compiler.h"
#include "unit/base/unit.h"
#include "unit/compile/fake_maps.h"

// One workload, and a policy that needs entries in every rule map.
static struct world make_world(void)
{
    struct workload *workload = NEW(struct workload);
    *workload = (struct workload){xstrdup("1"), xstrdup("shop"), xstrdup("db")};
    struct link *link = NEW(struct link);
    *link = (struct link){.ifindex = 3, .bridge_ifindex = 2, .workload = workload};
    VEC_PUSH(workload->links, link);
    struct inventory *inventory = NEW(struct inventory);
    VEC_PUSH(inventory->workloads, workload);
    VEC_PUSH(inventory->links, link);

    struct object *object = object_new(KIND_NETWORK_POLICY);
    object->policy.isolates[INGRESS] = true;
    for (uint8_t i = 0; i < 4; i++) {
        struct rule rule = {0};
        VEC_PUSH(rule.peers, (struct peer){.is_block = i > 0, .block = {{{0xfd, i}}, 16}});
        VEC_PUSH(rule.ports, (struct rule_port){IPPROTO_TCP, 100 * i + 1, 100 * i + 50});
        VEC_PUSH(object->policy.rules[INGRESS], rule);
    }
    struct world world = {.mode = MODE_STANDARD};
    VEC_PUSH(world.objects, object);
    world_set_inventory(&world, inventory);
    return world;
}

static int compile(struct compiler *compiler, const struct world *world, struct error *error)
{
    struct plan plan = {0};
    int code = compiler_run(compiler, world, &(struct table){0}, 1, true, &plan, error);
    assert_int_equal(plan.maps[PLAN_LINKS].count, code ? 0 : 1);
    plan_free(&plan);
    return code;
}

static void a_full_map_leaves_nothing_half_written_in_use(UNUSED void **state)
{
    struct world world = make_world();
    struct fake_maps maps = {0};
    struct compiler compiler;
    struct error error;
    compiler_init(&compiler, fake_writer(&maps), FIRST_SET, FIRST_TABLE);
    assert_ok(compile(&compiler, &world, &error), &error);
    const unsigned needed = maps.written;
    assert_in_range(needed, 10, 100);
    assert_ok(compile(&compiler, &world, &error), &error);
    assert_int_equal(maps.written, needed);
    compiler_free(&compiler);

    for (unsigned limit = 1; limit < needed; limit++) {
        VEC_FREE(maps.ports);
        maps = (struct fake_maps){.limit = limit};
        compiler_init(&compiler, fake_writer(&maps), FIRST_SET, FIRST_TABLE);
        assert_int_equal(compile(&compiler, &world, &error), -E2BIG);
        assert_holds(error.text, "too large");

        maps.limit = 0;
        assert_ok(compile(&compiler, &world, &error), &error);
        assert_int_equal(maps.written, limit + needed);
        compiler_free(&compiler);
    }
    VEC_FREE(maps.ports);
    world_free(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_map_leaves_nothing_half_written_in_use)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
