// The loaded programs and their maps. The maps are pinned, so a later daemon takes them over.
#pragma once

#include "base/error.h"
#include "bastion/maps.h"
#include "compile/plan.h"

enum program {
    PROGRAM_SEND,
    PROGRAM_RECEIVE,
    PROGRAM_HOST,
    PROGRAM_HOST_L3,
    PROGRAM_BRIDGE,
    PROGRAM_LEAVE,
    PROGRAM_FORWARD,
    PROGRAM_TALLY,
    PROGRAM_SOCKET, // these three are missing where the kernel has no cgroup hooks
    PROGRAM_SOCKET_OUT,
    PROGRAM_SOCKET_IN,
    PROGRAM_COUNT,
};

struct kernel_map {
    int fd;
    uint32_t key_size, value_size;
};

// Room for a flow of any format, which begins like ours.
union stored_flow {
    struct flow flow;
    unsigned char bytes[1024];
};

struct kernel {
    struct bastion_bpf *skeleton;
    const char *pin_dir;
    int lock;
    bool inherited;    // an earlier daemon had put policy in force
    bool has_cgroups;  // the kernel has cgroup hooks
    bool knows_scopes; // it has BTF, by which a cgroup's name can be read
    uint32_t links_id;
    int presence; // the socket in `daemon_socket`, or -1

    struct settings settings;
    int programs[PROGRAM_COUNT];
    unsigned program_ids[PROGRAM_COUNT];
    struct kernel_map plan_maps[PLAN_MAP_COUNT], rule_maps[RULE_MAP_COUNT];
    struct kernel_map settings_map, flows, tallies, lost_tally, doorbell, calls, older_sockets,
        xdp_ports, flow_accounts;
};

int kernel_open(struct kernel *kernel, const char *pin_dir, struct error *error);
// Loads nothing, and opens only the settings and the flows, whatever their format.
int kernel_open_flows(struct kernel *kernel, const char *pin_dir, struct error *error);
void kernel_close(struct kernel *kernel);

// Whether these maps hold a whole policy, and not only those of an older format.
bool kernel_is_in_force(const struct kernel *kernel);
// Leads the stubs in workloads' namespaces to this daemon's programs.
int kernel_take_calls(const struct kernel *kernel);
// Call it once no earlier daemon's program is attached.
void kernel_retire_predecessor(struct kernel *kernel);

// Opens the engine's resolver to the containers up to that cgroup, and with `admits_more` to all
// that start while this process lives.
void kernel_admit_cgroups(struct kernel *kernel, uint64_t newest, bool admits_more);

int kernel_write_settings(const struct kernel *kernel);
// Makes each flow's next packet face policy again.
int kernel_next_generation(struct kernel *kernel);

// Calls `each` for every key, and removes those for which it returns false. Returns how many are
// left.
uint32_t kernel_map_filter(const struct kernel_map *map,
                           bool (*each)(void *context, const void *key), void *context);
