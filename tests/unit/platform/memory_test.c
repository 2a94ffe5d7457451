#include "platform/engine_memory.h"
#include "platform/small_file.h"
#include "unit/base/scratch.h"

#define FILE_PATH "state/" ENGINE_MEMORY_FILE

static void save(const char *state_dir, const char *bridge)
{
    struct memory_file file;
    struct engine_memory memory = memory_file_open(&file, state_dir);
    engine_memory_free(&memory);
    memory =
        (struct engine_memory){.cgroup_parent = xstrdup("/boxes"), .holds_only_containers = true};
    struct cidr subnet;
    assert_true(cidr_parse("10.9.0.0/24", &subnet));
    VEC_PUSH(memory.inner_subnets, subnet);
    VEC_PUSH(memory.bridges, xstrdup(bridge));
    memory_file_save(&file, &memory);
    memory_file_close(&file);
    engine_memory_free(&memory);
}

static struct engine_memory load(void)
{
    struct memory_file file;
    struct engine_memory memory = memory_file_open(&file, "state");
    memory_file_close(&file);
    return memory;
}

static ino_t inode(void)
{
    struct stat status;
    assert_int_equal(stat(FILE_PATH, &status), 0);
    return status.st_ino;
}

static void what_is_saved_comes_back(UNUSED void **state)
{
    save("state", "shop");
    struct engine_memory memory = load();
    assert_true(string_list_has(&memory.bridges, "shop"));
    assert_string_equal(memory.cgroup_parent, "/boxes");
    assert_true(memory.holds_only_containers);
    require(memory.inner_subnets.count == 1);
    assert_string_equal(cidr_text(memory.inner_subnets.items).text, "10.9.0.0/24");
    engine_memory_free(&memory);
}

static void only_a_change_is_written(UNUSED void **state)
{
    save("state", "shop");
    ino_t first = inode();
    save("state", "shop");
    assert_int_equal(inode(), first);
    save("state", "blog");
    assert_int_not_equal(inode(), first);
}

static void a_newer_format_is_left_alone(UNUSED void **state)
{
    static const char newer[] = "{\"format\":2,\"bridges\":[\"shop\"]}";
    write_file(FILE_PATH, newer);
    assert_int_equal(load().bridges.count, 0);
    save("state", "blog");
    AUTO_FREE char *text = small_file_text(FILE_PATH, NULL);
    assert_string_equal(text, newer);
}

static void damage_and_a_useless_folder_are_no_errors(UNUSED void **state)
{
    write_file(FILE_PATH, "{\"format\":1,\"cgroupParent\":{\"path\":\"/../../etc\"}}");
    assert_null(load().cgroup_parent);
    write_file(FILE_PATH, "{\"form");
    assert_null(load().cgroup_parent);
    save(FILE_PATH, "shop");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(what_is_saved_comes_back),
        scratch_test(only_a_change_is_written),
        scratch_test(a_newer_format_is_left_alone),
        scratch_test(damage_and_a_useless_folder_are_no_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
