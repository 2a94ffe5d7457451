// What dockerd's API does not tell: its own flags and daemon.json, and the host's resolvers.
#pragma once

#include "base/ip.h"
#include "platform/json.h"

struct docker_settings {
    ip_list dns_servers;
    char *data_root;
    char *exec_root;     // its folder `netns` holds the containers' namespaces
    char *cgroup_parent; // NULL for the default
    bool has_flags;      // dockerd's command line was in sight
};

// The flags are out of sight if dockerd runs in another pid namespace.
struct docker_settings docker_settings_read(const char *socket_path);
// `arguments` are as in /proc/PID/cmdline, with a terminator after `size` bytes.
struct docker_settings docker_settings_from_arguments(const char *arguments, size_t size);
void docker_settings_free(struct docker_settings *settings);
// The copy that the engine writes before it announces a container, or NULL. The caller frees it.
cJSON *docker_stored_host_config(const struct docker_settings *settings, const char *container_id);

struct host_resolvers {
    ip_list configured; // in /etc/resolv.conf
    ip_list upstream;   // the same, but systemd-resolved's own in place of its stub
};

struct host_resolvers host_resolvers_read(void);
void host_resolvers_parse(const char *text, ip_list *servers);
void host_resolvers_free(struct host_resolvers *resolvers);
