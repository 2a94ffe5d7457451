#include "support.h"

static void without_a_folder_nothing_is_written(UNUSED void **state)
{
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(rig_reload(&rig));
    assert_true(store_is_complete(rig.store));
    assert_problem(&rig, NULL);
    assert_true(access("var", F_OK));
}

static void reload_follows_the_files_and_keeps_what_is_unchanged(UNUSED void **state)
{
    write_file("policies/a.yaml", POLICY("a", "v1") POLICY("b", "v1"));
    write_file("policies/sub/c.yml", POLICY("c", "v1"));
    AUTO_RIG rig = {0};
    rig_open(&rig);
    uint64_t serial = store_objects(rig.store)->items[0]->serial;
    write_file("policies/a.yaml", POLICY("a", "v1") POLICY("b", "v2"));
    assert_false(remove_tree("policies/sub"));
    assert_false(rig_reload(&rig));
    assert_in_force(&rig, "a=v1 b=v2 ");
    assert_int_equal(store_objects(rig.store)->items[0]->serial, serial);
}

static void an_unchanged_folder_is_not_saved_again(UNUSED void **state)
{
    write_file("policies/a.yaml", POLICY("a", "v1"));
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(link(LAST_GOOD_PATH, "first"));
    rig_open(&rig);
    assert_false(rig_reload(&rig));
    struct stat status;
    assert_false(stat("first", &status));
    assert_int_equal(status.st_nlink, 2);
}

static void a_broken_file_keeps_its_last_good_version(UNUSED void **state)
{
    write_file("policies/a.yaml", POLICY("a", "v1"));
    AUTO_RIG rig = {0};
    rig_open(&rig);
    write_file("policies/a.yaml", POLICY("a", "v2") BROKEN);
    write_file("policies/b.yaml", POLICY("b", "v1"));
    assert_int_equal(rig_reload(&rig), -EINVAL);
    assert_holds(rig.error.text, "policies/a.yaml:7");
    for (int restarts = 0; restarts < 3; restarts++, rig_open(&rig)) {
        assert_in_force(&rig, "a=v1 b=v1 ");
        assert_problem(&rig, "last good version stays in force");
        assert_true(store_is_complete(rig.store));
    }
    write_file("policies/a.yaml", POLICY("a", "v3"));
    assert_false(rig_reload(&rig));
    assert_in_force(&rig, "a=v3 b=v1 ");
    assert_problem(&rig, NULL);
}

static void a_file_broken_from_the_start_leaves_the_store_incomplete(UNUSED void **state)
{
    write_file("policies/a.yaml", BROKEN);
    write_file(LAST_GOOD_PATH, "damaged");
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_int_equal(rig_reload(&rig), -EINVAL);
    rig_open(&rig);
    assert_false(store_is_complete(rig.store));
    assert_problem(&rig, "new containers stay closed");
    write_file("policies/a.yaml", POLICY("a", "v1"));
    assert_false(rig_reload(&rig));
    assert_true(store_is_complete(rig.store));
}

static void a_new_broken_file_changes_nothing_for_a_running_daemon(UNUSED void **state)
{
    AUTO_RIG rig = {0};
    rig_open(&rig);
    write_file("policies/a.yaml", BROKEN);
    assert_int_equal(rig_reload(&rig), -EINVAL);
    assert_true(store_is_complete(rig.store));
    rig_open(&rig);
    assert_true(store_is_complete(rig.store));
    assert_problem(&rig, "nothing in it is in force");
}

static void a_file_that_breaks_as_it_is_renamed_keeps_its_objects(UNUSED void **state)
{
    write_file("policies/old.yaml", POLICY("a", "v1"));
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(unlink("policies/old.yaml"));
    write_file("policies/new.yaml", BROKEN);
    assert_int_equal(rig_reload(&rig), -EINVAL);
    rig_open(&rig);
    assert_in_force(&rig, "a=v1 ");
    assert_false(unlink("policies/new.yaml"));
    assert_false(rig_reload(&rig));
    assert_in_force(&rig, "");
}

static void a_folder_that_cannot_be_listed_keeps_its_objects(UNUSED void **state)
{
    write_file("policies/a.yaml", POLICY("a", "v1"));
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(remove_tree("policies"));
    write_file("policies", "");
    assert_int_equal(rig_reload(&rig), -EINVAL);
    assert_in_force(&rig, "a=v1 ");
    assert_problem(&rig, "cannot read policies");
}

static void the_newcomer_is_to_blame_for_a_duplicate(UNUSED void **state)
{
    write_file("policies/z.yaml", POLICY("a", "v1"));
    AUTO_RIG rig = {0};
    rig_open(&rig);
    write_file("policies/copy.yaml", POLICY("b", "v2") POLICY("a", "v2"));
    assert_int_equal(rig_reload(&rig), -EINVAL);
    assert_in_force(&rig, "a=v1 ");
    assert_problem(&rig, "policies/copy.yaml:6: duplicate NetworkPolicy default/a, first at "
                         "policies/z.yaml:1");
}

static void an_object_may_move_out_of_a_broken_file(UNUSED void **state)
{
    write_file("policies/a.yaml", POLICY("a", "v1") POLICY("b", "v1"));
    AUTO_RIG rig = {0};
    rig_open(&rig);
    write_file("policies/a.yaml", BROKEN);
    write_file("policies/b.yaml", POLICY("b", "v2"));
    assert_int_equal(rig_reload(&rig), -EINVAL);
    assert_in_force(&rig, "a=v1 b=v2 ");
}

static void what_the_kernel_refuses_is_no_last_good_version(UNUSED void **state)
{
    write_file("policies/a.yaml", POLICY("a", "v1"));
    AUTO_RIG rig = {.refuse = true};
    rig_open(&rig);
    write_file("policies/a.yaml", POLICY("a", "v2"));
    assert_int_equal(rig_reload(&rig), -E2BIG);
    assert_in_force(&rig, "a=v1 ");
    write_file("policies/a.yaml", BROKEN);
    rig_open(&rig);
    assert_in_force(&rig, "a=v1 ");
}

static void a_restart_never_changes_what_is_in_force(UNUSED void **state)
{
    const char *const paths[] = {"policies/1.yaml", "policies/2.yaml", "policies/3.yaml"};
    const char *const texts[] = {POLICY("a", "v1"),
                                 POLICY("b", "v1"),
                                 POLICY("c", "v1"),
                                 POLICY("a", "v2") POLICY("b", "v2"),
                                 POLICY("c", "v2") POLICY("b", "v3"),
                                 BROKEN};
    AUTO_RIG rig = {0};
    rig_open(&rig);
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        if (random_below(&seed, 2))
            unlink(RANDOM_ITEM(&seed, paths));
        const char *path = RANDOM_ITEM(&seed, paths);
        write_file(path, RANDOM_ITEM(&seed, texts));
        rig_reload(&rig);
        AUTO_FREE char *before = xstrdup(rig.enforced);
        for (const char *name = "abc"; *name; name++)
            assert_ptr_equal(strchr(before, *name), strrchr(before, *name));
        rig_open(&rig);
        assert_in_force(&rig, before);
        assert_true(store_is_complete(rig.store));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(without_a_folder_nothing_is_written),
        scratch_test(reload_follows_the_files_and_keeps_what_is_unchanged),
        scratch_test(an_unchanged_folder_is_not_saved_again),
        scratch_test(a_broken_file_keeps_its_last_good_version),
        scratch_test(a_file_broken_from_the_start_leaves_the_store_incomplete),
        scratch_test(a_new_broken_file_changes_nothing_for_a_running_daemon),
        scratch_test(a_file_that_breaks_as_it_is_renamed_keeps_its_objects),
        scratch_test(a_folder_that_cannot_be_listed_keeps_its_objects),
        scratch_test(the_newcomer_is_to_blame_for_a_duplicate),
        scratch_test(an_object_may_move_out_of_a_broken_file),
        scratch_test(what_the_kernel_refuses_is_no_last_good_version),
        scratch_test(a_restart_never_changes_what_is_in_force),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
