#include "platform/cgroup_tree.h"
#include "unit/base/scratch.h"
#include "unit/platform/scene.h"

#define MOUNT "cgroup"
#define HOST(more) "'HostConfig':{" more " 'NetworkMode':'host'},"
#define STATE(status) "'State':{'Status':'" status "'},"

static void *scratch;
static struct loop *loop;
static bool woken;

static void wake(UNUSED void *context)
{
    woken = true;
}

static void time_out(UNUSED void *context)
{
    fail_msg("%s", "waited too long");
}

static int set_up(void **state)
{
    struct error error;
    scene_set_up(state);
    struct scene *scene = *state;
    assert_int_equal(enter_scratch(&scratch), 0);
    assert_int_equal(mkdir(MOUNT, S_IRWXU), 0);
    assert_ok(loop_new(&loop, &error), &error);
    docker_cgroups_init(&scene->cgroups, MOUNT, folder_watch_new(loop, wake, NULL));
    scene->docker.cgroup_driver = CGROUP_DRIVER_CGROUPFS;
    scene->docker.settings.has_flags = true;
    return 0;
}

static int tear_down(void **state)
{
    scene_tear_down(state);
    loop_free(loop);
    return leave_scratch(&scratch);
}

// A parent that holds only containers has a "!" after it.
static void assert_parents(struct scene *scene, const char *expected)
{
    struct error found = {""};
    const struct inventory *inventory = look(scene);
    VEC_EACH(parent, inventory->cgroup_parents)
        append(&found, "%s%s", parent->cgroup.path + strlen(MOUNT),
               parent->holds_only_containers ? "!" : "");
    assert_string_equal(found.text, expected);
}

static void assert_host_link(struct scene *scene, const char *name, const char *path)
{
    const struct workload *workload = workload_named(scene, name);
    assert_null(workload->unprotected);
    require(workload->links.count == 1);
    const struct link *link = workload->links.items[0];
    assert_int_equal(link->kind, HOST_LINK);
    assert_in_range(link->ifindex, FIRST_MADE_UP_IFINDEX, INT32_MAX);
    assert_string_equal(link->cgroup.path + strlen(MOUNT), path);
    assert_int_equal(link->cgroup.id, cgroup_id(MOUNT, path));
}

static bool is_the_hosts(struct scene *scene, const char *path)
{
    const struct inventory *inventory = look(scene);
    VEC_EACH(id, inventory->host_cgroups)
        if (*id == cgroup_id(MOUNT, path))
            return true;
    return false;
}

static void the_link_lasts_as_long_as_the_cgroup(void **state)
{
    struct scene *scene = *state;
    VEC_PUSH(scene->host.unicast_addresses, address_of("192.0.2.1"));
    add_container(scene, ID("01"), "agent", HOST("") STATE("created"));
    assert_int_equal(look(scene)->workloads.count, 0);
    require(scene->inventory->coming_capturers.count == 1);
    assert_string_equal(scene->inventory->coming_capturers.items[0]->name, "agent");

    cgroup_make(MOUNT, "/docker/" ID("01"));
    assert_host_link(scene, "agent", "/docker/" ID("01"));
    assert_int_equal(scene->inventory->coming_capturers.count, 0);
    assert_int_equal(scene->inventory->links.items[0]->addresses.count, 1);

    add_container(scene, ID("01"), "agent", HOST(""));
    cgroup_remove(MOUNT, "/docker/" ID("01"));
    assert_int_equal(look(scene)->workloads.count, 0);
    add_container(scene, ID("01"), "agent", HOST("") STATE("exited"));
    assert_int_equal(look(scene)->coming_capturers.count, 0);
    add_container(scene, ID("01"), "agent", HOST("") STATE("restarting"));
    assert_int_equal(look(scene)->coming_capturers.count, 1);
}

static void a_cgroup_wakes_us_though_its_parent_is_new(void **state)
{
    struct timer deadline = {.expired = time_out};
    add_container(*state, ID("01"), "agent", HOST("'CgroupParent':'/a/b/c',") STATE("created"));
    look(*state);
    woken = false;
    cgroup_make(MOUNT, "/a/b/c/" ID("01"));
    loop_start_timer(loop, &deadline, 5000);
    loop_turn(loop);
    loop_stop_timer(loop, &deadline);
    assert_true(woken);
    assert_host_link(*state, "agent", "/a/b/c/" ID("01"));
    assert_parents(*state, "/a/b/c /docker!");
}

static void capabilities_say_who_can_capture(void **state)
{
    static const struct {
        const char *members;
        bool can_capture;
    } cases[] = {
        {HOST(""), true},
        {HOST("'CapDrop':['net_raw'],"), false},
        {HOST("'CapDrop':['CAP_NET_RAW'],"), false},
        {HOST("'CapDrop':['ALL'],'CapAdd':['CHOWN'],"), false},
        {HOST("'CapDrop':['ALL'],'CapAdd':['CAP_NET_RAW'],"), true},
        {HOST("'CapDrop':['NET_RAW'],'CapAdd':['NET_RAW'],"), true},
        {HOST("'CapDrop':['NET_RAW'],'CapAdd':['all'],"), false},
        {HOST("'CapDrop':['ALL'],'CapAdd':['ALL'],"), true},
        {HOST("'CapDrop':['ALL'],'Privileged':true,"), true},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        add_container(*state, ID("01"), "agent", cases[i].members);
        assert_int_equal(workload_named(*state, "agent")->can_capture, cases[i].can_capture);
    }
}

static void a_sharer_outlasts_the_container_that_it_joined(void **state)
{
    struct scene *scene = *state;
    add_container(scene, ID("01"), "agent", HOST(""));
    add_container(scene, ID("02"), "side", "'HostConfig':{'NetworkMode':'container:agent'},");
    cgroup_make(MOUNT, "/docker/" ID("02"));
    assert_host_link(scene, "side", "/docker/" ID("02"));
    assert_holds(workload_named(scene, "agent")->unprotected, "has no cgroup");
    docker_set_container(&scene->docker, ID("01"), NULL);
    assert_host_link(scene, "side", "/docker/" ID("02"));
}

static void systemd_has_slices_and_scopes(void **state)
{
    struct scene *scene = *state;
    scene->docker.cgroup_driver = CGROUP_DRIVER_SYSTEMD;
    add_container(scene, ID("01"), "agent", HOST("") STATE("created"));
    add_container(scene, ID("02"), "own", HOST("'CgroupParent':'a-b.slice',") STATE("created"));
    add_container(scene, ID("03"), "bridged",
                  "'HostConfig':{'NetworkMode':'shop','CgroupParent':'other.slice'},");
    cgroup_make(MOUNT, "/system.slice/docker-" ID("01") ".scope");
    cgroup_make(MOUNT, "/a.slice/a-b.slice/docker-" ID("02") ".scope");
    cgroup_make(MOUNT, "/other.slice/docker-" ID("03") ".scope");
    assert_host_link(scene, "agent", "/system.slice/docker-" ID("01") ".scope");
    assert_host_link(scene, "own", "/a.slice/a-b.slice/docker-" ID("02") ".scope");
    assert_parents(scene, "/a.slice/a-b.slice /system.slice");
}

static void the_root_is_never_a_parent(void **state)
{
    struct scene *scene = *state;
    scene->docker.settings.cgroup_parent = xstrdup("/");
    add_container(scene, ID("01"), "agent", HOST(""));
    assert_parents(scene, "");
    cgroup_make(MOUNT, "/" ID("01"));
    assert_parents(scene, "/" ID("01") "!");
}

static void a_parent_with_a_service_holds_more_than_containers(void **state)
{
    struct scene *scene = *state;
    scene->docker.settings.cgroup_parent = xstrdup("/boxes/");
    cgroup_make(MOUNT, "/boxes/" ID("01"));
    assert_parents(scene, "/boxes!");
    cgroup_make(MOUNT, "/boxes/containerd");
    assert_parents(scene, "/boxes");
    cgroup_remove(MOUNT, "/boxes/containerd");
    write_file(MOUNT "/boxes/cgroup.procs", "0\n");
    assert_parents(scene, "/boxes");
}

static void builds_conmon_and_bastion_are_the_hosts(void **state)
{
    struct scene *scene = *state;
    scene->cgroups.own_path = xstrdup("/docker/" ID("01") "/init");
    add_container(scene, ID("01"), "bastion", HOST(""));
    cgroup_make(MOUNT, "/docker/" ID("01"));
    assert_true(is_the_hosts(scene, "/docker/" ID("01")));
    assert_true(is_the_hosts(scene, "/docker/buildkit"));
    assert_null(workload_named(scene, "bastion")->unprotected);
    assert_false(workload_named(scene, "bastion")->can_capture);
    assert_int_equal(scene->inventory->links.count, 0);

    scene->docker.is_podman = true;
    add_container(scene, ID("02"), "member",
                  "'HostConfig':{'NetworkMode':'bridge','CgroupParent':'/libpod_parent/pod'},");
    cgroup_make(MOUNT, "/libpod_parent/pod/conmon");
    assert_true(is_the_hosts(scene, "/libpod_parent/conmon"));
    assert_true(is_the_hosts(scene, "/libpod_parent/pod/conmon"));
}

static void without_the_engine_only_memory_makes_a_parent(void **state)
{
    struct scene *scene = *state;
    scene->docker.listed = false;
    scene->docker.cgroup_driver = CGROUP_DRIVER_UNKNOWN;
    assert_parents(scene, "");
    assert_int_equal(cgroup_id(MOUNT, "/docker"), 0);

    scene->memory.cgroup_parent = xstrdup("/deep/boxes");
    assert_parents(scene, "/deep/boxes");
    scene->memory.holds_only_containers = true;
    assert_parents(scene, "/deep/boxes!");
    docker_cgroups_remove_unused(&scene->cgroups);
    assert_int_equal(cgroup_id(MOUNT, "/deep/boxes"), 0);
}

static void out_of_sight_of_dockerd_a_container_shows_the_parent(void **state)
{
    struct scene *scene = *state;
    scene->docker.settings.has_flags = false;
    assert_parents(scene, "");
    assert_int_equal(cgroup_id(MOUNT, "/docker"), 0);

    // What a container makes below its own cgroup proves nothing.
    cgroup_make(MOUNT, "/" ID("00") "/" ID("01"));
    cgroup_make(MOUNT, "/boxes/" ID("01"));
    add_container(scene, ID("01"), "web", "");
    assert_parents(scene, "/boxes!");
    add_container(scene, ID("02"), "agent", HOST("") STATE("created"));
    cgroup_make(MOUNT, "/boxes/" ID("02"));
    assert_host_link(scene, "agent", "/boxes/" ID("02"));
}

#define cgroup_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cgroup_test(the_link_lasts_as_long_as_the_cgroup),
        cgroup_test(a_cgroup_wakes_us_though_its_parent_is_new),
        cgroup_test(capabilities_say_who_can_capture),
        cgroup_test(a_sharer_outlasts_the_container_that_it_joined),
        cgroup_test(systemd_has_slices_and_scopes),
        cgroup_test(the_root_is_never_a_parent),
        cgroup_test(a_parent_with_a_service_holds_more_than_containers),
        cgroup_test(builds_conmon_and_bastion_are_the_hosts),
        cgroup_test(without_the_engine_only_memory_makes_a_parent),
        cgroup_test(out_of_sight_of_dockerd_a_container_shows_the_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
