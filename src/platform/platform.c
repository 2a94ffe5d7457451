#include "platform/platform.h"

#include "platform/cgroup_tree.h"
#include "platform/clock.h"
#include "platform/docker.h"
#include "platform/docker_asking.h"
#include "platform/docker_bridges.h"
#include "platform/docker_inventory.h"
#include "platform/docker_matching.h"
#include "platform/inventory_equal.h"
#include "platform/netns.h"

#define LOOK_LIMIT_MS 5000

struct platform {
    struct loop *loop;
    struct platform_listener listener;
    struct host *host;
    struct docker *docker;
    struct owners owners;
    struct docker_cgroups cgroups;
    struct engine_memory memory;
    struct memory_file memory_file;
    struct inventory *announced; // as it was at the last update, or NULL
    bool has_unowned_links;
    struct timer update_timer, wake_timer;

    uint64_t last_ticket, served_ticket;
    struct timer look_timer;
    uint64_t timed_ticket; // the last one when that timer was started
    bool look_overdue;
};

static void update_soon(void *context)
{
    struct platform *platform = context;
    if (!platform->update_timer.active)
        loop_start_timer(platform->loop, &platform->update_timer, 0);
}

static void far_address_changed(void *context)
{
    struct platform *platform = context;
    if (platform->has_unowned_links)
        update_soon(platform);
}

static void filters_removed(void *context, unsigned ifindex)
{
    struct platform *platform = context;
    platform->listener.filters_removed(platform->listener.context, ifindex);
}

static bool probe_far_end(void *host, unsigned ifindex, struct far_end *far)
{
    return host_read_far_end(host, ifindex, far);
}

static int probe_netns_id(void *host, const char *path)
{
    return netns_id_at(host, path);
}

static void find_owners(struct platform *platform)
{
    struct owner_probe probe = {platform->host, probe_far_end, probe_netns_id, host_resolvers_read};
    owners_update(&platform->owners, host_state(platform->host), docker_state(platform->docker),
                  &probe);
}

// Wakes at `next`, or sooner if a link without an owner becomes a problem before then.
static void watch_unowned_links(struct platform *platform, uint64_t now, uint64_t next)
{
    platform->has_unowned_links = false;
    VEC_EACH(link, platform->announced->links) {
        const struct host_link *veth = host_find_link(host_state(platform->host), (*link)->ifindex);
        if ((*link)->workload || !veth)
            continue;
        platform->has_unowned_links = true;
        uint64_t due = veth->seen_ns + OWNER_PATIENCE_MS * NS_PER_MS;
        if (due > now && due < next)
            next = due;
    }
    if (next == NEVER)
        loop_stop_timer(platform->loop, &platform->wake_timer);
    else
        loop_start_timer(platform->loop, &platform->wake_timer, (next - now) / NS_PER_MS + 1);
}

// Returns whether a ticket was served.
static bool end_look(struct platform *platform)
{
    bool served = platform->served_ticket != platform->last_ticket;
    platform->served_ticket = platform->last_ticket;
    platform->look_overdue = false;
    loop_stop_timer(platform->loop, &platform->look_timer);
    return served;
}

static struct inventory *assemble(const struct platform *platform)
{
    struct inventory_sources sources = {host_state(platform->host), docker_state(platform->docker),
                                        &platform->owners, &platform->cgroups, &platform->memory};
    struct inventory *inventory = docker_inventory(&sources, monotonic_ns());
    docker_report_problems(platform->docker, &inventory->problems);
    if (platform->look_overdue)
        VEC_PUSH(inventory->problems,
                 xasprintf("Docker has not answered within %d seconds", LOOK_LIMIT_MS / 1000));
    return inventory;
}

// Returns whether it differs from the last.
static bool take_snapshot(struct platform *platform)
{
    struct inventory *inventory = assemble(platform);
    bool differs = !platform->announced || !inventory_equal(inventory, platform->announced);
    inventory_free(platform->announced);
    platform->announced = inventory;
    return differs;
}

static void find_cgroups(struct platform *platform)
{
    docker_cgroups_update(&platform->cgroups, docker_state(platform->docker), &platform->memory);
}

static void remember_engine(struct platform *platform)
{
    const struct docker_state *docker = docker_state(platform->docker);
    const char *parent = platform->cgroups.engine_parent;
    engine_memory_free(&platform->memory);
    platform->memory = (struct engine_memory){
        .bridges = docker_custom_bridges(docker),
        .inner_subnets = docker_inner_subnets(docker),
        .cgroup_parent = parent ? xstrdup(parent) : NULL,
        .holds_only_containers = platform->cgroups.holds_only_containers,
    };
    memory_file_save(&platform->memory_file, &platform->memory);
}

static void update(void *context)
{
    struct platform *platform = context;
    host_refresh(platform->host, docker_has_inner_network(docker_state(platform->docker)));
    loop_stop_timer(platform->loop, &platform->update_timer);

    // Settling may complete the first listing, which is when links can first be bound. Asking
    // about those that are left may unsettle it again.
    docker_settle(platform->docker);
    find_owners(platform);
    find_cgroups(platform);
    uint64_t now = monotonic_ns();
    uint64_t next = docker_ask_about_links(platform->docker, host_state(platform->host),
                                           &platform->owners, now);
    if (docker_state(platform->docker)->listed)
        remember_engine(platform);
    bool served = docker_settle(platform->docker) && end_look(platform);

    bool differs = take_snapshot(platform);
    watch_unowned_links(platform, now, next);
    if (differs || served)
        platform->listener.changed(platform->listener.context);
}

static void time_look(struct platform *platform)
{
    platform->timed_ticket = platform->last_ticket;
    loop_start_timer(platform->loop, &platform->look_timer, LOOK_LIMIT_MS);
}

static void give_up_look(void *context)
{
    struct platform *platform = context;
    platform->served_ticket = platform->timed_ticket;
    platform->look_overdue = true;
    if (platform->served_ticket != platform->last_ticket)
        time_look(platform);
    update_soon(platform);
    platform->listener.changed(platform->listener.context);
}

int platform_new(struct platform **platform, struct loop *loop, struct platform_paths paths,
                 struct platform_listener listener, struct error *error)
{
    struct platform *made = NEW(struct platform);
    *made = (struct platform){
        .loop = loop,
        .listener = listener,
        .update_timer = {.expired = update, .context = made},
        .wake_timer = {.expired = update, .context = made},
        .look_timer = {.expired = give_up_look, .context = made},
    };
    struct host_listener host_listener = {made, update_soon, far_address_changed, filters_removed};
    int err = host_new(&made->host, loop, host_listener, error);
    if (!err)
        err = docker_new(&made->docker, loop, paths.docker_socket, update_soon, made, error);
    if (err) {
        platform_free(made);
        return err;
    }
    made->memory = memory_file_open(&made->memory_file, paths.state_dir);
    docker_cgroups_init(&made->cgroups, paths.cgroup_mount ? paths.cgroup_mount : cgroup_mount(),
                        folder_watch_new(loop, update_soon, made));
    find_cgroups(made);
    update_soon(made);
    *platform = made;
    return 0;
}

void platform_free(struct platform *platform)
{
    if (!platform)
        return;
    docker_free(platform->docker);
    host_free(platform->host);
    owners_free(&platform->owners);
    docker_cgroups_free(&platform->cgroups);
    engine_memory_free(&platform->memory);
    memory_file_close(&platform->memory_file);
    inventory_free(platform->announced);
    loop_stop_timer(platform->loop, &platform->update_timer);
    loop_stop_timer(platform->loop, &platform->wake_timer);
    loop_stop_timer(platform->loop, &platform->look_timer);
    free(platform);
}

void platform_remove_traces(struct platform *platform)
{
    docker_cgroups_remove_unused(&platform->cgroups);
    memory_file_remove(&platform->memory_file);
}

bool platform_has_traces(const char *state_dir)
{
    AUTO_FREE char *path = xasprintf("%s/" ENGINE_MEMORY_FILE, state_dir);
    return !access(path, F_OK);
}

struct inventory *platform_inventory(struct platform *platform)
{
    struct inventory *inventory = assemble(platform);
    // This one is of a moment between two updates, and the next may find all as it was before.
    if (platform->announced && !inventory_equal(inventory, platform->announced)) {
        inventory_free(MOVE(platform->announced));
        update_soon(platform);
    }
    return inventory;
}

uint64_t platform_catch_up(struct platform *platform)
{
    platform->last_ticket++;
    if (!platform->look_timer.active)
        time_look(platform);
    docker_look(platform->docker);
    update_soon(platform);
    return platform->last_ticket;
}

bool platform_caught_up(const struct platform *platform, uint64_t ticket)
{
    return ticket <= platform->served_ticket;
}

// A namespace's id is reused once that is gone, so this asks whether the link is still there.
static int check_far_end(struct platform *platform, const struct link *link)
{
    if (link->kind == INNER_LINK) {
        const struct binding *binding = owners_at(&platform->owners, link->ifindex);
        return binding && host_has_far_link(platform->host, link->netns_id, link->far_ifindex)
                   ? 0
                   : -ENODEV;
    }
    struct far_end far;
    if (link->kind != VETH_LINK || !host_read_far_end(platform->host, link->ifindex, &far))
        return -ENODEV;
    VEC_FREE(far.addresses);
    return far.netns_id == link->netns_id ? 0 : -ESTALE;
}

int platform_open_netns(struct platform *platform, const struct link *link, int netns_id)
{
    int err = check_far_end(platform, link);
    if (err)
        return err;
    const struct docker_state *docker = docker_state(platform->docker);
    const struct docker_container *container =
        link->workload ? docker_find_container(docker, link->workload->id) : NULL;
    int fd = -ENOENT;
    if (container && container->inspected)
        fd = netns_open_near(platform->host, container->sandbox_key, netns_id);
    if (fd >= 0)
        return fd;
    // The engine does not tell the key of a container that is starting, or of a build.
    AUTO_FREE char *folder = xasprintf("%s/netns", docker->settings.exec_root);
    return netns_open_among(platform->host, folder, netns_id);
}
