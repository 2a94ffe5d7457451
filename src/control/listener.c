#include "control/listener.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/mem.h"
#include "bastion/protocol.h"

// A file of its own, since any user who can read the folder could lock that. It is never
// removed: two daemons could then each lock a different one.
static int take_lock(const char *run_dir, struct error *error)
{
    if (mkdir(run_dir, 0700) && errno != EEXIST)
        return fail_errno(error, "cannot create %s", run_dir);
    AUTO_FREE char *path = xasprintf("%s/bastiond.lock", run_dir);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, "cannot open %s", path);
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return MOVE_FD(fd);
    if (errno == EWOULDBLOCK)
        return fail(error, -EADDRINUSE, "another bastiond is already running in %s", run_dir);
    return fail_errno(error, "cannot lock %s", path);
}

static int listen_at(const struct sockaddr_un *address, struct error *error)
{
    if (unlink(address->sun_path) && errno != ENOENT)
        return fail_errno(error, "cannot replace %s", address->sun_path);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    // bind() gives the file the socket's mode, so it is never open to others, whatever the umask.
    if (fd < 0 || fchmod(fd, 0600) ||
        bind(fd, (const struct sockaddr *)address, sizeof(*address)) || listen(fd, SOMAXCONN))
        return fail_errno(error, "cannot listen on %s", address->sun_path);
    return MOVE_FD(fd);
}

int listener_open(struct listener *listener, const char *run_dir, struct error *error)
{
    struct sockaddr_un address;
    if (!control_address(run_dir, &address))
        return fail(error, -ENAMETOOLONG, "%s is too long a path to hold a socket", run_dir);
    AUTO_CLOSE int lock_fd = take_lock(run_dir, error);
    if (lock_fd < 0)
        return lock_fd;
    int fd = listen_at(&address, error);
    if (fd < 0)
        return fd;
    *listener = (struct listener){.fd = fd, .lock_fd = MOVE_FD(lock_fd), .address = address};
    return 0;
}

void listener_close(struct listener *listener)
{
    unlink(listener->address.sun_path);
    close_fd(&listener->fd);
    close_fd(&listener->lock_fd);
}
