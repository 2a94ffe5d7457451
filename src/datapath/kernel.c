#include "datapath/kernel.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/log.h"
#include "datapath/abilities.h"
#include "datapath/pins.h"

// The analyser assumes that a function from a system header frees nothing.
#ifdef __clang_analyzer__
#include <bpf/libbpf.h>
#define bpf_object__destroy_skeleton free
#endif
#include "bastion.skel.h"

#define MAX_KEY_SIZE sizeof(struct name_key)

__attribute__((format(printf, 2, 0))) static int log_libbpf(enum libbpf_print_level level,
                                                            const char *format, va_list list)
{
    AUTO_FREE char *text = NULL;
    if (level != LIBBPF_WARN || vasprintf(&text, format, list) < 0)
        return 0;
    char *rest = text;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            log_warn("%s", line);
    return 0;
}

static struct bpf_map_info info_of(int map)
{
    struct bpf_map_info info = {0};
    uint32_t size = sizeof(info);
    bpf_obj_get_info_by_fd(map, &info, &size);
    return info;
}

static struct kernel_map describe_fd(int map)
{
    struct bpf_map_info info = info_of(map);
    return (struct kernel_map){map, info.key_size, info.value_size};
}

static struct kernel_map describe(const struct bpf_map *map)
{
    return describe_fd(bpf_map__fd(map));
}

static void fit_to_host(struct kernel *kernel)
{
    struct bastion_bpf *skeleton = kernel->skeleton;
    kernel->has_cgroups = skeleton->rodata->has_cgroups = can_hook_cgroups();
    skeleton->rodata->host_netns_cookie = own_netns_cookie();
    kernel->knows_scopes = find_kernel_offsets(skeleton->rodata->kernel_offsets);
    bpf_program__set_autoload(skeleton->progs.bastion_socket, kernel->has_cgroups);
    bpf_program__set_autoload(skeleton->progs.bastion_sk_out, kernel->has_cgroups);
    bpf_program__set_autoload(skeleton->progs.bastion_sk_in, kernel->has_cgroups);
}

static int load(struct kernel *kernel, struct error *error)
{
    struct bastion_bpf *skeleton = kernel->skeleton;
    struct bpf_map *map = NULL;
    bpf_object__for_each_map(map, skeleton->obj)
    {
        AUTO_FREE char *path = pins_path(kernel->pin_dir, bpf_map__name(map));
        // The kernel adds a flag to a device map, and libbpf then takes it for another map.
        AUTO_CLOSE int pinned = map == skeleton->maps.xdp_ports ? bpf_obj_get(path) : -1;
        if (pinned >= 0 ? bpf_map__reuse_fd(map, pinned) : bpf_map__set_pin_path(map, path))
            return fail_errno(error, "can't pin a map at %s", path);
    }
    AUTO_CLOSE int former = pins_open_flows(kernel->pin_dir, false);
    if (former >= 0) {
        skeleton->rodata->former_flow_size = info_of(former).value_size;
        if (bpf_map__reuse_fd(skeleton->maps.former_flows, former))
            return fail_errno(error, "can't take over the flow table");
    }
    fit_to_host(kernel);
    int code = bastion_bpf__load(skeleton);
    return code
               ? fail_system(error, code,
                             "can't load the BPF programs, which need root; see 'bastiond --probe'")
               : 0;
}

static void take_programs(struct kernel *kernel)
{
    const struct bastion_bpf *skeleton = kernel->skeleton;
    const struct bpf_program *programs[PROGRAM_COUNT] = {
        [PROGRAM_SEND] = skeleton->progs.bastion_send,
        [PROGRAM_RECEIVE] = skeleton->progs.bastion_receive,
        [PROGRAM_HOST] = skeleton->progs.bastion_host,
        [PROGRAM_HOST_L3] = skeleton->progs.bastion_host_l3,
        [PROGRAM_BRIDGE] = skeleton->progs.bastion_bridge,
        [PROGRAM_LEAVE] = skeleton->progs.bastion_leave,
        [PROGRAM_FORWARD] = skeleton->progs.bastion_forward,
        [PROGRAM_TALLY] = skeleton->progs.bastion_tally,
        [PROGRAM_SOCKET] = skeleton->progs.bastion_socket,
        [PROGRAM_SOCKET_OUT] = skeleton->progs.bastion_sk_out,
        [PROGRAM_SOCKET_IN] = skeleton->progs.bastion_sk_in,
    };
    for (int i = 0; i < PROGRAM_COUNT; i++) {
        struct bpf_prog_info info = {0};
        uint32_t size = sizeof(info);
        kernel->programs[i] = bpf_program__fd(programs[i]);
        bpf_obj_get_info_by_fd(kernel->programs[i], &info, &size);
        kernel->program_ids[i] = info.id;
    }
}

static void take_maps(struct kernel *kernel)
{
    const struct bastion_bpf *skeleton = kernel->skeleton;
    kernel->plan_maps[PLAN_HOST_ADDRESSES] = describe(skeleton->maps.host_addresses);
    kernel->plan_maps[PLAN_NAMES] = describe(skeleton->maps.names);
    kernel->plan_maps[PLAN_SLOTS] = describe(skeleton->maps.slots);
    kernel->plan_maps[PLAN_CLAIMS] = describe(skeleton->maps.claims);
    kernel->plan_maps[PLAN_LINKS] = describe(skeleton->maps.links);
    kernel->plan_maps[PLAN_PUBLISHED_PORTS] = describe(skeleton->maps.published_ports);
    kernel->plan_maps[PLAN_CGROUPS] = describe(skeleton->maps.cgroups);
    kernel->rule_maps[PEER_RULES] = describe(skeleton->maps.peer_rules);
    kernel->rule_maps[BLOCK_RULES] = describe(skeleton->maps.block_rules);
    kernel->rule_maps[PORT_RULES] = describe(skeleton->maps.port_rules);
    kernel->settings_map = describe(skeleton->maps.settings);
    kernel->flows = describe(skeleton->maps.flows);
    kernel->tallies = describe(skeleton->maps.tallies);
    kernel->lost_tally = describe(skeleton->maps.lost_tally);
    kernel->flow_accounts = describe(skeleton->maps.flow_accounts);
    kernel->doorbell = describe(skeleton->maps.doorbell);
    kernel->calls = describe(skeleton->maps.calls);
    kernel->older_sockets = describe(skeleton->maps.older_sockets);
    kernel->xdp_ports = describe(skeleton->maps.xdp_ports);
    kernel->links_id = info_of(kernel->plan_maps[PLAN_LINKS].fd).id;
}

static int read_settings(struct kernel *kernel, struct error *error)
{
    uint32_t first = 0;
    if (bpf_map_lookup_elem(kernel->settings_map.fd, &first, &kernel->settings))
        return fail_errno(error, "can't read the settings map");
    kernel->inherited = kernel->settings.in_force;
    return 0;
}

int kernel_open(struct kernel *kernel, const char *pin_dir, struct error *error)
{
    *kernel =
        (struct kernel){.pin_dir = pin_dir, .lock = pins_open(pin_dir, error), .presence = -1};
    if (kernel->lock < 0)
        return kernel->lock;
    libbpf_set_print(log_libbpf);
    kernel->skeleton = bastion_bpf__open();
    int code =
        kernel->skeleton ? load(kernel, error) : fail_errno(error, "can't open the BPF programs");
    // From here on it would only repeat errors that we expect or report ourselves.
    libbpf_set_print(NULL);
    if (code)
        return code;
    take_programs(kernel);
    take_maps(kernel);
    code = read_settings(kernel, error);
    kernel->settings.is_migrating = kernel->skeleton->rodata->former_flow_size > 0;
    if (!code && kernel_write_settings(kernel))
        return fail_errno(error, "can't write the settings map");
    return code;
}

int kernel_open_flows(struct kernel *kernel, const char *pin_dir, struct error *error)
{
    AUTO_FREE char *path = pins_path(pin_dir, "settings");
    *kernel = (struct kernel){.pin_dir = pin_dir,
                              .lock = -1,
                              .presence = -1,
                              .settings_map = describe_fd(bpf_obj_get(path)),
                              .flows = describe_fd(pins_open_flows(pin_dir, true))};
    if (kernel->flows.fd < 0 || kernel->flows.value_size > sizeof(union stored_flow))
        return fail(error, -ENOENT, "%s holds no flow table that this version can read", pin_dir);
    return read_settings(kernel, error);
}

void kernel_close(struct kernel *kernel)
{
    if (!kernel->skeleton && kernel->flows.key_size)
        close_fd(&kernel->flows.fd);
    if (!kernel->skeleton && kernel->settings_map.key_size)
        close_fd(&kernel->settings_map.fd);
    bastion_bpf__destroy(MOVE(kernel->skeleton));
    close_fd(&kernel->lock);
    close_fd(&kernel->presence);
}

bool kernel_is_in_force(const struct kernel *kernel)
{
    return kernel->settings.in_force == kernel->links_id;
}

int kernel_take_calls(const struct kernel *kernel)
{
    const struct bpf_program *programs[CALL_COUNT] = {
        [CALL_NAMES] = kernel->skeleton->progs.bastion_names,
        [CALL_ARRIVE] = kernel->skeleton->progs.bastion_arrive,
        [CALL_INNER_SEND] = kernel->skeleton->progs.bastion_out,
        [CALL_INNER_RECEIVE] = kernel->skeleton->progs.bastion_in,
        [CALL_PORT] = kernel->skeleton->progs.bastion_port,
    };
    int code = 0;
    for (uint32_t call = 0; call < CALL_COUNT && !code; call++) {
        int program = bpf_program__fd(programs[call]);
        code = bpf_map_update_elem(kernel->calls.fd, &call, &program, BPF_ANY);
    }
    return code;
}

// The programs have fetched each flow that has had a packet since; these are the idle ones.
static bool copy_flow(void *context, const void *key)
{
    const struct kernel *kernel = context;
    union stored_flow stored = {.bytes = {0}};
    if (bpf_map_lookup_elem(bpf_map__fd(kernel->skeleton->maps.former_flows), key, &stored))
        return true;
    stored.flow.seen = stored.flow.account = 0;
    bpf_map_update_elem(kernel->flows.fd, key, &stored, BPF_NOEXIST);
    return true;
}

void kernel_retire_predecessor(struct kernel *kernel)
{
    struct kernel_map former = describe(kernel->skeleton->maps.former_flows);
    if (kernel->settings.is_migrating)
        kernel_map_filter(&former, copy_flow, kernel);
    pins_remove_older(kernel->pin_dir);
    kernel->settings.is_migrating = false;
    kernel->settings.program_epoch++;
    // The earlier programs may have judged flows by the earlier rules.
    kernel_next_generation(kernel);
}

// The map takes only a socket that is bound. One that is connected to itself hears nobody.
static int open_presence(int map)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_storage own = {AF_UNIX};
    socklen_t size = sizeof(own);
    const uint32_t first = 0;
    if (fd < 0 || bind(fd, (struct sockaddr *)&own, sizeof(own.ss_family)) ||
        getsockname(fd, (struct sockaddr *)&own, &size) ||
        connect(fd, (struct sockaddr *)&own, size) ||
        bpf_map_update_elem(map, &first, &fd, BPF_ANY))
        return -1;
    return MOVE_FD(fd);
}

void kernel_admit_cgroups(struct kernel *kernel, uint64_t newest, bool admits_more)
{
    if (newest > kernel->settings.newest_cgroup) {
        kernel->settings.newest_cgroup = newest;
        kernel_write_settings(kernel);
    }
    // Without it, a container's first queries wait only until the daemon has seen its cgroup.
    if (admits_more && kernel->presence < 0)
        kernel->presence = open_presence(bpf_map__fd(kernel->skeleton->maps.daemon_socket));
}

int kernel_write_settings(const struct kernel *kernel)
{
    uint32_t first = 0;
    return bpf_map_update_elem(kernel->settings_map.fd, &first, &kernel->settings, BPF_ANY);
}

int kernel_next_generation(struct kernel *kernel)
{
    if (!++kernel->settings.generation)
        kernel->settings.generation = 1;
    return kernel_write_settings(kernel);
}

uint32_t kernel_map_filter(const struct kernel_map *map,
                           bool (*each)(void *context, const void *key), void *context)
{
    alignas(8) unsigned char key[MAX_KEY_SIZE], next[MAX_KEY_SIZE];
    uint32_t left = 0;
    // The walk starts over after a key that is gone, so the next is fetched before any removal.
    bool more = !bpf_map_get_next_key(map->fd, NULL, next);
    for (unsigned steps = 0; more && steps < 2 * MAX_RULE_ENTRIES; steps++) {
        memcpy(key, next, map->key_size);
        more = !bpf_map_get_next_key(map->fd, key, next);
        if (each(context, key))
            left++;
        else
            bpf_map_delete_elem(map->fd, key);
    }
    return left;
}
