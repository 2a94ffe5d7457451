#include "platform/netns.h"

#include <dirent.h>
#include <fcntl.h>

static int open_file(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int netns_id_at(struct host *host, const char *path)
{
    AUTO_CLOSE int fd = open_file(path);
    if (fd < 0)
        return NO_NETNS;
    host_name_netns(host, fd);
    return host_netns_id(host, fd);
}

static int open_at(struct host *host, const char *path, int netns_id)
{
    AUTO_CLOSE int fd = open_file(path);
    if (fd < 0)
        return -errno;
    return host_netns_id(host, fd) == netns_id ? MOVE_FD(fd) : -ENOENT;
}

int netns_open_among(struct host *host, const char *folder, int netns_id)
{
    DIR *files = opendir(folder);
    if (!files)
        return -errno;
    int fd = -ENOENT;
    for (const struct dirent *file; fd < 0 && (file = readdir(files));) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, file->d_name);
        fd = open_at(host, path, netns_id);
    }
    closedir(files);
    return fd < 0 ? -ENOENT : fd;
}

int netns_open_near(struct host *host, const char *path, int netns_id)
{
    int fd = open_at(host, path, netns_id);
    const char *slash = strrchr(path, '/');
    if (fd >= 0 || !slash)
        return fd;
    AUTO_FREE char *folder = xstrndup(path, slash - path);
    return netns_open_among(host, folder, netns_id);
}
