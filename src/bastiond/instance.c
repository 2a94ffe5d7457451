#include "bastiond/instance.h"

#include <linux/capability.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

// An abstract name belongs to the network namespace, and is free again when its holder dies.
static const struct sockaddr_un place = {AF_UNIX, "\0bastiond"};

// Any host-network container could take the name, and must not keep the daemon down with it.
static bool is_held_by_a_daemon(void)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct ucred holder;
    socklen_t size = sizeof(holder);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&place, sizeof(place)) ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &holder, &size) || !holder.pid || holder.uid)
        return false;
    struct __user_cap_header_struct process = {_LINUX_CAPABILITY_VERSION_3, holder.pid};
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3] = {0};
    return !syscall(SYS_capget, &process, capabilities) &&
           capabilities[0].effective & CAP_TO_MASK(CAP_NET_ADMIN);
}

int instance_claim(int *claim, struct error *error)
{
    *claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*claim >= 0 && !bind(*claim, (const struct sockaddr *)&place, sizeof(place)) &&
        !listen(*claim, SOMAXCONN))
        return 0;
    close_fd(claim);
    return is_held_by_a_daemon()
               ? fail(error, -EBUSY, "another bastiond is already running on this host")
               : 0;
}
