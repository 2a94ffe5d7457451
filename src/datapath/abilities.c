#include "datapath/abilities.h"

#include <asm/socket.h> // musl lacks SO_NETNS_COOKIE
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <sys/socket.h>

#include "base/scope.h"
#include "base/text.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

bool can_hook_cgroups(void)
{
    return libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_CGROUP_SKB, NULL) == 1;
}

uint64_t own_netns_cookie(void)
{
    AUTO_CLOSE int any = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    uint64_t cookie = 0;
    socklen_t size = sizeof(cookie);
    return getsockopt(any, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size) ? 0 : cookie;
}

static bool find_offset(const struct btf *btf, const char *structure, const char *field,
                        uint32_t *offset)
{
    int id = btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT);
    const struct btf_type *type = id > 0 ? btf__type_by_id(btf, id) : NULL;
    for (uint32_t i = 0; type && i < btf_vlen(type); i++)
        if (text_equal(btf__name_by_offset(btf, btf_members(type)[i].name_off), field)) {
            *offset = btf_member_bit_offset(type, i) / 8;
            return true;
        }
    return false;
}

// CO-RE would do this, but then no program would load on a kernel without BTF.
bool find_kernel_offsets(uint32_t offsets[KERNEL_FIELD_COUNT])
{
    static const char *const steps[KERNEL_FIELD_COUNT][2] = {
        [TASK_CGROUPS] = {"task_struct", "cgroups"},
        [SET_CGROUP] = {"css_set", "dfl_cgrp"},
        [CGROUP_PARENT] = {"cgroup_subsys_state", "parent"}, // with which a cgroup begins
        [CGROUP_NODE] = {"cgroup", "kn"},
        [NODE_NAME] = {"kernfs_node", "name"},
    };
    // A kernel in lockdown lets no program read its memory.
    if (access(KERNEL_BTF, R_OK) ||
        libbpf_probe_bpf_helper(BPF_PROG_TYPE_CGROUP_SOCK, BPF_FUNC_probe_read_kernel, NULL) != 1)
        return false;
    struct btf *btf = btf__parse_raw(KERNEL_BTF);
    bool found = btf;
    for (int i = 0; found && i < KERNEL_FIELD_COUNT; i++)
        found = find_offset(btf, steps[i][0], steps[i][1], &offsets[i]);
    btf__free(btf);
    if (!found)
        memset(offsets, 0, KERNEL_FIELD_COUNT * sizeof(*offsets));
    return found;
}
