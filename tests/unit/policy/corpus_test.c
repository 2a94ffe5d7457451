// Whole files: the examples, and other projects' policies where a copy lies beside the source tree.
#include "policy/sources.h"
#include "support.h"

#define OUTSIDE_POLICIES SOURCE_DIR "/../shared/policies"

static int read_file(void *object_count, const char *path, int code)
{
    AUTO(sources_free) source_list sources = {0};
    AUTO_READING reading = {0};
    struct error error;
    assert_int_equal(code, 0);
    assert_ok(sources_load(&sources, path, &error), &error);
    int err = policy_read(&sources, NULL, &reading, &error);
    if (err && strstr(error.text, "cannot enforce the kind \"CiliumNetworkPolicy\""))
        return 0;
    assert_ok(err, &error);
    *(unsigned *)object_count += reading.objects.count;
    return 0;
}

static void outside_policies_load(UNUSED void **state)
{
    if (access(OUTSIDE_POLICIES, F_OK))
        skip();
    unsigned objects = 0;
    sources_walk(OUTSIDE_POLICIES, read_file, &objects);
    assert_true(objects >= 68);
}

static void the_examples_load_together(UNUSED void **state)
{
    AUTO(sources_free) source_list sources = {0};
    AUTO_READING reading = {0};
    struct error error;
    assert_ok(sources_load(&sources, SOURCE_DIR "/examples", &error), &error);
    assert_ok(policy_read(&sources, NULL, &reading, &error), &error);
    assert_true(sources.count > 0 && reading.objects.count >= sources.count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outside_policies_load),
        cmocka_unit_test(the_examples_load_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
