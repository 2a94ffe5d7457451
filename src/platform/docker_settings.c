#include "platform/docker_settings.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/text.h"
#include "platform/docker_parse.h"
#include "platform/small_file.h"

// The value of `--flag VALUE` or `--flag=VALUE` at `argument`, or NULL.
static const char *flag_value(const char *argument, const char *end, const char *flag)
{
    const char *rest = text_after(argument, flag);
    return rest && rest < end && (*rest == '=' || *rest == '\0') ? rest + 1 : NULL;
}

static void add_dns_servers(ip_list *servers, const char *list)
{
    AUTO_FREE char *copy = xstrdup(list);
    struct ip address;
    for (char *rest = copy, *word; (word = strsep(&rest, ","));)
        if (docker_parse_address(word, &address))
            VEC_PUSH(*servers, address);
}

static void set_once(char **setting, const char *value)
{
    if (!*setting && value && value[0])
        *setting = xstrdup(value);
}

static void read_config_file(const char *path, struct docker_settings *settings)
{
    cJSON *config = small_file_json(path);
    docker_parse_addresses(json_member(config, "dns"), &settings->dns_servers);
    set_once(&settings->data_root, json_text(config, "data-root"));
    set_once(&settings->exec_root, json_text(config, "exec-root"));
    set_once(&settings->cgroup_parent, json_text(config, "cgroup-parent"));
    cJSON_Delete(config);
}

struct docker_settings docker_settings_from_arguments(const char *arguments, size_t size)
{
    struct docker_settings settings = {.has_flags = size};
    const char *end = arguments + size, *config_file = "/etc/docker/daemon.json";
    for (const char *argument = arguments; argument < end; argument += strlen(argument) + 1) {
        const char *dns = flag_value(argument, end, "--dns");
        const char *file = flag_value(argument, end, "--config-file");
        if (dns)
            add_dns_servers(&settings.dns_servers, dns);
        if (file)
            config_file = file;
        set_once(&settings.data_root, flag_value(argument, end, "--data-root"));
        set_once(&settings.exec_root, flag_value(argument, end, "--exec-root"));
        set_once(&settings.cgroup_parent, flag_value(argument, end, "--cgroup-parent"));
    }
    // dockerd refuses to start with a setting in both places.
    read_config_file(config_file, &settings);
    set_once(&settings.data_root, "/var/lib/docker");
    set_once(&settings.exec_root, "/var/run/docker");
    return settings;
}

static unsigned long listening_pid(const char *socket_path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);
    if (strlen(socket_path) >= sizeof(address.sun_path))
        return 0;
    memcpy(address.sun_path, socket_path, strlen(socket_path));
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
        return 0;
    return peer.pid;
}

// dockerd keeps this file beside its socket by default.
static unsigned long recorded_pid(const char *socket_path)
{
    const char *slash = strrchr(socket_path, '/');
    int folder_length = slash ? (int)(slash + 1 - socket_path) : 0;
    AUTO_FREE char *path = xasprintf("%.*sdocker.pid", folder_length, socket_path);
    AUTO_FREE char *text = small_file_text(path, NULL);
    return strtoul(text, NULL, 10);
}

// NULL unless the process is a dockerd.
static char *dockerd_arguments(unsigned long pid, size_t *size)
{
    AUTO_FREE char *path = xasprintf("/proc/%lu/cmdline", pid);
    AUTO_FREE char *arguments = small_file_text(path, size);
    const char *slash = strrchr(arguments, '/');
    return text_after(slash ? slash + 1 : arguments, "dockerd") ? MOVE(arguments) : NULL;
}

struct docker_settings docker_settings_read(const char *socket_path)
{
    size_t size = 0;
    AUTO_FREE char *arguments = dockerd_arguments(listening_pid(socket_path), &size);
    // With socket activation, the listener is systemd.
    if (!arguments)
        arguments = dockerd_arguments(recorded_pid(socket_path), &size);
    return docker_settings_from_arguments(arguments ? arguments : "", arguments ? size : 0);
}

void docker_settings_free(struct docker_settings *settings)
{
    VEC_FREE(settings->dns_servers);
    free(MOVE(settings->data_root));
    free(MOVE(settings->exec_root));
    free(MOVE(settings->cgroup_parent));
}

cJSON *docker_stored_host_config(const struct docker_settings *settings, const char *container_id)
{
    AUTO_FREE char *path =
        xasprintf("%s/containers/%s/hostconfig.json", settings->data_root, container_id);
    return small_file_json(path);
}

void host_resolvers_parse(const char *text, ip_list *servers)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        char *position = NULL;
        const char *keyword = strtok_r(line, " \t\r", &position);
        const char *value = keyword ? strtok_r(NULL, " \t\r#", &position) : NULL;
        struct ip address;
        if (value && text_equal(keyword, "nameserver") && docker_parse_address(value, &address))
            VEC_PUSH(*servers, address);
    }
}

struct host_resolvers host_resolvers_read(void)
{
    struct host_resolvers resolvers = {0};
    AUTO_FREE char *text = small_file_text("/etc/resolv.conf", NULL);
    host_resolvers_parse(text, &resolvers.configured);

    bool only_stub = resolvers.configured.count == 1 &&
                     text_equal(ip_text(resolvers.configured.items).text, "127.0.0.53");
    AUTO_FREE char *behind =
        only_stub ? small_file_text("/run/systemd/resolve/resolv.conf", NULL) : NULL;
    host_resolvers_parse(behind ? behind : text, &resolvers.upstream);
    return resolvers;
}

void host_resolvers_free(struct host_resolvers *resolvers)
{
    VEC_FREE(resolvers->configured);
    VEC_FREE(resolvers->upstream);
}
