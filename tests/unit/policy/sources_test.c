#include "support.h"
#include "unit/base/scratch.h"

static void assert_loads(const char *path, const char *names)
{
    AUTO(sources_free) source_list sources = {0};
    struct error error, found = {0};
    assert_ok(sources_load(&sources, path, &error), &error);
    VEC_EACH(source, sources)
        error_set(&found, "%s%s ", found.text, source->name);
    assert_string_equal(found.text, names);
}

static void assert_load_fails(const char *path, const char *message)
{
    AUTO(sources_free) source_list sources = {0};
    struct error error = {"loaded"};
    assert_true(sources_load(&sources, path, &error) < 0);
    assert_holds(error.text, message);
}

static void a_folder_gives_its_policy_files_in_order(UNUSED void **state)
{
    const char *const paths[] = {"d/z.json",  "d/a.yaml",      "d/m/b.yml",  "d/a.yaml~",
                                 "d/.a.yaml", "d/.git/c.yaml", "d/notes.txt"};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        write_file(paths[i], "");
    assert_loads("d/", "d/a.yaml d/m/b.yml d/z.json ");
    assert_loads("d/notes.txt", "d/notes.txt ");
}

static void loops_and_fifos_are_passed_over(UNUSED void **state)
{
    write_file("d/sub/a.yaml", "");
    write_file("outside.yaml", "");
    assert_false(symlink("..", "d/sub/up") || symlink("..", "d/up") || symlink("self", "d/self") ||
                 symlink("sub/a.yaml", "d/twin.yaml") || symlink("gone", "d/.#lock.yaml") ||
                 mkfifo("d/pipe.yaml", S_IRWXU));
    assert_loads("d", "d/sub/a.yaml ");
}

static void a_mounted_config_map_gives_each_file_once(UNUSED void **state)
{
    write_file("d/..2030_01_01/a.yaml", "");
    assert_false(symlink("..2030_01_01", "d/..data") || symlink("..data/a.yaml", "d/a.yaml"));
    assert_loads("d", "d/a.yaml ");
}

static void what_cannot_be_read_is_named(UNUSED void **state)
{
    assert_load_fails("absent.yaml", "cannot read absent.yaml: No such file");
    assert_false(symlink("gone", "dangling.yaml"));
    assert_load_fails(".", "cannot read ./dangling.yaml");
}

static void endless_input_is_refused(UNUSED void **state)
{
    write_file("huge.yaml", POLICY_HEAD);
    assert_false(truncate("huge.yaml", 1 << 30));
    assert_load_fails("huge.yaml", "huge.yaml: too large");
    assert_load_fails("/dev/zero", "too large");
}

static void standard_input_may_be_a_pipe(UNUSED void **state)
{
    int ends[2];
    assert_false(pipe(ends));
    assert_int_equal(write(ends[1], POLICY_HEAD, strlen(POLICY_HEAD)), strlen(POLICY_HEAD));
    assert_false(close(ends[1]) || dup2(ends[0], STDIN_FILENO));
    AUTO(sources_free) source_list sources = {0};
    struct error error;
    assert_ok(sources_load(&sources, "-", &error), &error);
    assert_string_equal(sources.items[0].text, POLICY_HEAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_folder_gives_its_policy_files_in_order),
        scratch_test(loops_and_fifos_are_passed_over),
        scratch_test(a_mounted_config_map_gives_each_file_once),
        scratch_test(what_cannot_be_read_is_named),
        scratch_test(endless_input_is_refused),
        scratch_test(standard_input_may_be_a_pipe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
