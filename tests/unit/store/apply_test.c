#include <signal.h>
#include <sys/resource.h>

#include "support.h"

static struct object *object_at(const struct rig *rig, unsigned index)
{
    return store_objects(rig->store)->items[index];
}

static void applied_objects_outlast_a_restart_with_their_place(UNUSED void **state)
{
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(rig_apply(&rig, POLICY("b", "v1") POLICY("a", "v1"), false));
    assert_in_force(&rig, "a=v1 b=v1 ");
    rig_open(&rig);
    assert_in_force(&rig, "a=v1 b=v1 ");
    assert_true(store_is_applied(rig.store, object_at(&rig, 0)));
    assert_string_equal(object_at(&rig, 0)->file, "given.yaml");
    assert_int_equal(object_at(&rig, 0)->line, 6);

    assert_false(rig_delete(&rig, "a"));
    assert_in_force(&rig, "b=v1 ");
    rig_open(&rig);
    assert_in_force(&rig, "b=v1 ");
}

static void each_change_is_named_and_a_dry_run_makes_none(UNUSED void **state)
{
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(rig_apply(&rig, POLICY("a", "v1") POLICY("b", "v1"), false));
    assert_false(rig_apply(&rig, POLICY("c", "v1") POLICY("b", "v2") POLICY("a", "v1"), true));
    assert_int_equal(rig.changes[0], STORE_CREATED);
    assert_int_equal(rig.changes[1], STORE_CONFIGURED);
    assert_int_equal(rig.changes[2], STORE_UNCHANGED);
    assert_in_force(&rig, "a=v1 b=v1 ");
}

static void an_object_keeps_its_serial_until_it_changes_or_moves(UNUSED void **state)
{
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(rig_apply(&rig, POLICY("a", "v1") POLICY("b", "v1"), false));
    uint64_t a = object_at(&rig, 0)->serial, b = object_at(&rig, 1)->serial;
    assert_false(rig_apply(&rig, POLICY("a", "v1") POLICY("b", "v2"), false));
    assert_int_equal(object_at(&rig, 0)->serial, a);
    assert_int_not_equal(object_at(&rig, 1)->serial, b);

    assert_false(rig_apply(&rig, "\n" POLICY("a", "v1"), false));
    assert_int_equal(rig.changes[0], STORE_UNCHANGED);
    assert_int_equal(object_at(&rig, 0)->line, 2);
}

static void delete_takes_all_or_none(UNUSED void **state)
{
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(rig_apply(&rig, POLICY("a", "v1"), false));
    const struct object_name names[] = {{KIND_NETWORK_POLICY, "default", "a"},
                                        {KIND_NETWORK_POLICY, "shop", "a"}};
    assert_int_equal(store_delete(rig.store, names, 2, &rig.error), -ENOENT);
    assert_string_equal(rig.error.text, "NetworkPolicy \"a\" not found in the namespace shop");
    assert_in_force(&rig, "a=v1 ");
}

static void what_the_kernel_refuses_is_not_stored(UNUSED void **state)
{
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(rig_apply(&rig, POLICY("a", "v1"), false));
    rig.refuse = true;
    assert_int_equal(rig_apply(&rig, POLICY("a", "v2"), false), -E2BIG);
    assert_int_equal(rig_delete(&rig, "a"), -E2BIG);
    assert_in_force(&rig, "a=v1 ");
    assert_true(access(APPLIED_PATH ".new", F_OK));
    rig_open(&rig);
    assert_in_force(&rig, "a=v1 ");
}

static void a_disk_without_room_fails_only_apply_and_delete(UNUSED void **state)
{
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(rig_apply(&rig, POLICY("a", "v1"), false));
    write_file("policies/f.yaml", POLICY("f", "v1"));

    // Unlike permissions, this binds root too.
    struct rlimit usual;
    assert_false(getrlimit(RLIMIT_FSIZE, &usual));
    signal(SIGXFSZ, SIG_IGN);
    assert_false(setrlimit(RLIMIT_FSIZE, &(struct rlimit){8, usual.rlim_max}));
    int opened = rig_try_open(&rig), reloaded = rig_reload(&rig), deleted = rig_delete(&rig, "a");
    int applied = rig_apply(&rig, POLICY("a", "v2"), false);
    assert_false(setrlimit(RLIMIT_FSIZE, &usual));

    assert_true(!opened && !reloaded && deleted == -EFBIG && applied == -EFBIG);
    assert_holds(rig.error.text, "cannot write " APPLIED_PATH);
    assert_in_force(&rig, "a=v1 f=v1 ");
    assert_problem(&rig, NULL);

    // The next reload makes up for the copy that was not kept.
    assert_false(rig_reload(&rig));
    write_file("policies/f.yaml", BROKEN);
    rig_open(&rig);
    assert_in_force(&rig, "a=v1 f=v1 ");
}

static void lose_the_draft(void)
{
    unlink(APPLIED_PATH ".new");
}

static void a_failed_commit_is_undone_in_the_kernel(UNUSED void **state)
{
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(rig_apply(&rig, POLICY("a", "v1"), false));
    rig.while_enforcing = lose_the_draft;
    assert_int_equal(rig_apply(&rig, POLICY("a", "v2"), false), -ENOENT);
    assert_in_force(&rig, "a=v1 ");
}

static void the_folders_objects_cannot_be_changed(UNUSED void **state)
{
    write_file("policies/a.yaml", POLICY("a", "file"));
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_int_equal(rig_apply(&rig, POLICY("b", "v1") POLICY("a", "v1"), false), -EPERM);
    assert_holds(rig.error.text, "NetworkPolicy default/a comes from policies/a.yaml:1");
    assert_false(rig_apply(&rig, POLICY("a", "file"), false));
    assert_int_equal(rig.changes[0], STORE_UNCHANGED);
    assert_int_equal(rig_delete(&rig, "a"), -EPERM);
    assert_in_force(&rig, "a=file ");
    assert_false(store_is_applied(rig.store, object_at(&rig, 0)));
}

static void a_file_hides_an_applied_object(UNUSED void **state)
{
    AUTO_RIG rig = {0};
    rig_open(&rig);
    assert_false(rig_apply(&rig, POLICY("a", "v1"), false));
    write_file("policies/a.yaml", POLICY("a", "v1"));
    assert_false(rig_reload(&rig));
    assert_problem(&rig, NULL);

    write_file("policies/a.yaml", POLICY("a", "file"));
    assert_false(rig_reload(&rig));
    assert_in_force(&rig, "a=file ");
    assert_problem(&rig, "overrides a different one that was applied");
    assert_false(rig_delete(&rig, "a"));
    assert_in_force(&rig, "a=file ");
    assert_problem(&rig, NULL);
}

static void assert_open_fails_and_leaves(const char *path, const char *text, const char *message)
{
    write_file(path, text);
    AUTO_RIG rig = {0};
    assert_true(rig_try_open(&rig) < 0);
    assert_holds(rig.error.text, message);
    struct stat status;
    assert_false(stat(path, &status));
    assert_int_equal(status.st_size, strlen(text));
    assert_false(unlink(path));
}

static void newer_or_damaged_state_is_left_alone(UNUSED void **state)
{
    write_file("policies/a.yaml", POLICY("a", "v1"));
    assert_open_fails_and_leaves(APPLIED_PATH, "{\"format\": 2}", "newer version");
    assert_open_fails_and_leaves(LAST_GOOD_PATH, "{\"format\": 2}", "newer version");
    assert_open_fails_and_leaves(APPLIED_PATH, "", "damaged");
    assert_open_fails_and_leaves(APPLIED_PATH, "{\"format\": 1, \"objects\": [{}]}", "damaged");
    assert_open_fails_and_leaves(
        APPLIED_PATH,
        "{\"format\": 1, \"objects\": [{\"file\": \"f\", \"line\": 3, \"document\": \"{}\"}]}",
        "f:3: this document has no kind");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(applied_objects_outlast_a_restart_with_their_place),
        scratch_test(each_change_is_named_and_a_dry_run_makes_none),
        scratch_test(an_object_keeps_its_serial_until_it_changes_or_moves),
        scratch_test(delete_takes_all_or_none),
        scratch_test(what_the_kernel_refuses_is_not_stored),
        scratch_test(a_disk_without_room_fails_only_apply_and_delete),
        scratch_test(a_failed_commit_is_undone_in_the_kernel),
        scratch_test(the_folders_objects_cannot_be_changed),
        scratch_test(a_file_hides_an_applied_object),
        scratch_test(newer_or_damaged_state_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
