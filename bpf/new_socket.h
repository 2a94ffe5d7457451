// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Tags each socket that a container makes in the host's namespace with the cgroups that it came
// from.
#pragma once

#include "owner.h"

// systemd keeps containers beside the host's services, as docker-ID.scope or libpod-ID.scope.
#define SCOPE_NAME_SIZE (sizeof("docker-.scope") + 64)

#define PROTOCOL_MPTCP 262

// Set by the daemon before it loads the programs.
const volatile __u64 host_netns_cookie;
const volatile __u32 kernel_offsets[KERNEL_FIELD_COUNT]; // all 0 where the kernel has no BTF

INLINE const char *follow(const char *structure, enum kernel_field field)
{
    const char *pointer = NULL;
    bpf_probe_read_kernel((void *)&pointer, sizeof(pointer), structure + kernel_offsets[field]);
    return pointer;
}

INLINE bool starts_with(const char *text, const char *prefix)
{
    bool is_same = true;
#pragma unroll
    for (__u32 i = 0; i < sizeof("docker-") - 1; i++)
        is_same &= text[i] == prefix[i];
    return is_same;
}

SHARED bool is_container_scope(const char *cgroup)
{
    char name[SCOPE_NAME_SIZE + 1];
    const char *at = follow(follow(cgroup, CGROUP_NODE), NODE_NAME);
    return bpf_probe_read_kernel_str(name, sizeof(name), at) == SCOPE_NAME_SIZE &&
           (starts_with(name, "docker-") || starts_with(name, "libpod-"));
}

// crun puts the processes one level further down.
INLINE bool is_in_container_scope(void)
{
    if (!kernel_offsets[TASK_CGROUPS])
        return false;
    const char *cgroup =
        follow(follow((const char *)bpf_get_current_task(), TASK_CGROUPS), SET_CGROUP);
    return is_container_scope(cgroup) || is_container_scope(follow(cgroup, CGROUP_PARENT));
}

// Its subflows get no tag until they have a packet. Programs fall back to plain TCP.
INLINE bool may_use_mptcp(struct socket_tag *tag, const struct settings *current)
{
    __u32 owner = owner_of_tag(tag, current->generation);
    const struct link_record *link = find_link(owner);
    return !tag->is_on_host || owner == OWNER_HOST || current->audit ||
           (link && link->flags & LINK_UNMANAGED);
}

// Returns whether the socket may be made.
INLINE bool tag_socket(struct bpf_sock *socket)
{
    const struct settings *current = array_item(&settings, 0);
    bool is_in_host_netns = bpf_get_netns_cookie(socket) == host_netns_cookie;
    if (!current || (!is_in_host_netns && !current->has_inner_networks))
        return true;
    struct socket_tag *tag =
        bpf_sk_storage_get(&sockets, socket, NULL, BPF_SK_STORAGE_GET_F_CREATE);
    // One without a tag would pass for the host's.
    if (!tag)
        return current->audit;
    tag->is_on_host = is_in_host_netns;
    tag->is_containers = is_in_container_scope();
    for (int i = 0; i < MAX_CGROUP_DEPTH; i++)
        tag->cgroups[i] = bpf_get_current_ancestor_cgroup_id(i + 1);
    return socket->protocol != PROTOCOL_MPTCP || may_use_mptcp(tag, current);
}
