// Memory and descriptors are back at their baseline after many containers have come and gone.
#include <dirent.h>
#include <malloc.h>

#include "platform/cgroup_tree.h"
#include "platform/platform.h"
#include "platform/small_file.h"
#include "unit/base/scratch.h"
#include "unit/platform/fake_engine.h"
#include "unit/platform/scene.h"

#define CONTAINERS 10000
#define WARM_UP 500
#define BATCH 10
// Less than the smallest allocation for each batch.
#define SLACK_BYTES (24 * CONTAINERS / BATCH)
#define PATIENCE_MS 20000
#define MOUNT "cgroup"
#define API "/v1.44"

struct rig {
    struct loop *loop;
    struct timer deadline;
    struct fake_engine *engine;
    struct platform *platform;
    bool changed;
};

// Only there under a sanitizer, which brings an allocator of its own.
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static size_t allocated_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return __sanitizer_get_current_allocated_bytes();
#ifdef __GLIBC__
    return mallinfo2().uordblks;
#else
    return 0;
#endif
}

// Descriptors, and the inotify watches behind them.
static unsigned kernel_objects(void)
{
    unsigned count = 0;
    DIR *descriptors = opendir("/proc/self/fdinfo");
    require(descriptors);
    for (const struct dirent *entry; (entry = readdir(descriptors)); count++) {
        AUTO_FREE char *path = xasprintf("/proc/self/fdinfo/%s", entry->d_name);
        AUTO_FREE char *info = small_file_text(path, NULL);
        for (const char *rest = info; (rest = strstr(rest, "inotify wd")); rest++)
            count++;
    }
    closedir(descriptors);
    return count;
}

static void note_change(void *context)
{
    ((struct rig *)context)->changed = true;
}

static void ignore_removal(UNUSED void *context, UNUSED unsigned ifindex)
{
}

static void time_out(UNUSED void *context)
{
    fail_msg("%s", "waited too long");
}

static void catch_up(struct rig *rig)
{
    loop_start_timer(rig->loop, &rig->deadline, PATIENCE_MS);
    for (uint64_t ticket = platform_catch_up(rig->platform);
         !platform_caught_up(rig->platform, ticket);)
        loop_turn(rig->loop);
}

static void wait_for_workloads(struct rig *rig, unsigned wanted)
{
    loop_start_timer(rig->loop, &rig->deadline, PATIENCE_MS);
    for (unsigned count = wanted + 1; count != wanted;) {
        for (rig->changed = false; !rig->changed;)
            loop_turn(rig->loop);
        struct inventory *inventory = platform_inventory(rig->platform);
        count = 0;
        VEC_EACH(link, inventory->links)
            count += (*link)->kind == HOST_LINK;
        inventory_free(inventory);
    }
}

// Each batch has a parent cgroup and an image of its own.
static void set_running(struct rig *rig, unsigned number, bool running)
{
    AUTO_FREE char *id = xasprintf("%064x", number);
    AUTO_FREE char *parent = xasprintf("/own/%u", number / BATCH);
    AUTO_FREE char *cgroup = xasprintf("%s/%s", parent, id);
    AUTO_FREE char *details_path = xasprintf(API "/containers/%s/json", id);
    AUTO_FREE char *image_path = xasprintf(API "/images/%u/json", number / BATCH);
    AUTO_FREE char *details = xasprintf(
        "{'Id':'%s','Name':'/c%u','Image':'%u','State':{'Status':'running'},'Config':{'Labels':"
        "{'app':'churn'}},'HostConfig':{'NetworkMode':'host','CgroupParent':'%s'}}",
        id, number, number / BATCH, parent);
    AUTO_FREE char *event = xasprintf("{'Type':'container','Action':'%s','Actor':{'ID':'%s'}}\n",
                                      running ? "start" : "destroy", id);
    if (running) {
        fake_engine_answer(rig->engine, details_path, details);
        fake_engine_answer(rig->engine, image_path, "{'Id':'box'}");
        cgroup_make(MOUNT, cgroup);
    } else {
        fake_engine_forget(rig->engine, details_path);
        cgroup_remove(MOUNT, cgroup);
    }
    if (!running && number % BATCH == BATCH - 1) {
        fake_engine_forget(rig->engine, image_path);
        cgroup_remove(MOUNT, parent);
    }
    fake_engine_send_event(rig->engine, event);
}

static void churn(struct rig *rig, unsigned first, unsigned count)
{
    for (unsigned batch = first; batch < first + count; batch += BATCH) {
        for (unsigned i = 0; i < BATCH; i++)
            set_running(rig, batch + i, true);
        wait_for_workloads(rig, BATCH);
        for (unsigned i = 0; i < BATCH; i++)
            set_running(rig, batch + i, false);
        wait_for_workloads(rig, 0);
    }
    catch_up(rig);
    catch_up(rig);
}

static void containers_leave_nothing_behind(UNUSED void **state)
{
    struct error error;
    struct rig rig = {.deadline.expired = time_out};
    assert_int_equal(mkdir(MOUNT, S_IRWXU), 0);
    assert_ok(loop_new(&rig.loop, &error), &error);
    rig.engine = fake_engine_start(rig.loop, "engine.sock");
    fake_engine_answer(rig.engine, "/version", "{'ApiVersion':'1.44'}");
    fake_engine_answer(rig.engine, API "/info", "{'CgroupDriver':'cgroupfs'}");
    fake_engine_answer(rig.engine, API "/networks", "[]");
    fake_engine_answer(rig.engine, API "/containers/json", "[]");
    assert_ok(platform_new(&rig.platform, rig.loop,
                           (struct platform_paths){"engine.sock", "state", MOUNT},
                           (struct platform_listener){&rig, note_change, ignore_removal}, &error),
              &error);
    catch_up(&rig);

    churn(&rig, 0, WARM_UP);
    unsigned objects = kernel_objects();
    size_t bytes = allocated_bytes();
    churn(&rig, WARM_UP, CONTAINERS);
    assert_in_range(allocated_bytes(), 0, bytes + SLACK_BYTES);
    assert_int_equal(kernel_objects(), objects);

    platform_free(rig.platform);
    fake_engine_stop(rig.engine);
    loop_free(rig.loop);
}

static void links_leave_nothing_behind(void **state)
{
    struct scene *scene = *state;
    size_t bytes = 0;
    add_container(scene, ID("01"), "web", "");
    for (unsigned i = 0; i < WARM_UP + CONTAINERS; i++) {
        AUTO_FREE char *outer = xasprintf("10.1.%u.%u", i / 256, i % 256);
        AUTO_FREE char *inner = xasprintf("10.2.%u.%u", i / 256, i % 256);
        struct docker_network *lan = add_network(scene, "lan", "'Driver':'macvlan',");
        add_network(scene, "shop", "");
        plug_in(scene, 10, "shop", ID("01"), outer, NULL);
        add_far_link(scene, 10, 100 + i, HOST_LINK_MACVLAN, inner);
        add_endpoint(lan, inner, ID("01"), "web", inner, NULL);
        lan->asked_ns = ++scene->now_ns;
        assert_int_equal(workload_named(scene, "web")->links.count, 2);
        remove_host_link(scene, 10);
        remove_far_links(scene);
        look(scene);
        if (i == WARM_UP)
            bytes = allocated_bytes();
    }
    assert_in_range(allocated_bytes(), 0, bytes + SLACK_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(containers_leave_nothing_behind),
        scene_test(links_leave_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
