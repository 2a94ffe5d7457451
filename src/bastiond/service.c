#include "bastiond/service.h"

#include <limits.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/log.h"
#include "base/text.h"

#define READY "READY=1\n"

static void notify(const char *message)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un manager = {AF_UNIX};
    size_t length = path ? strlen(path) : 0;
    if (!length || length >= sizeof(manager.sun_path))
        return;
    memcpy(manager.sun_path, path, length + 1);
    if (path[0] == '@')
        manager.sun_path[0] = '\0';
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || sendto(fd, message, strlen(message), 0, (struct sockaddr *)&manager,
                         offsetof(struct sockaddr_un, sun_path) + length) < 0)
        log_warn("can't notify the service manager at %s: %s", path, strerror(errno));
}

static void feed_watchdog(void *context)
{
    struct service *service = context;
    notify("WATCHDOG=1\n");
    loop_start_timer(service->loop, &service->watchdog, service->interval_ms);
}

void service_ready(struct service *service, struct loop *loop, int ready_fd)
{
    notify(READY);
    if (ready_fd >= 0 && write(ready_fd, READY, strlen(READY)) < 0)
        log_warn("can't write to --ready-fd %d: %s", ready_fd, strerror(errno));
    if (ready_fd > STDERR_FILENO)
        close(ready_fd);
    const char *limit = getenv("WATCHDOG_USEC");
    unsigned long microseconds = 0;
    if (!limit || !text_to_number(limit, ULONG_MAX, &microseconds) || !microseconds)
        return;
    *service = (struct service){loop, {feed_watchdog, service}, microseconds / 3000 + 1};
    loop_start_timer(loop, &service->watchdog, service->interval_ms);
}

void service_stop(struct service *service)
{
    if (service->loop)
        loop_stop_timer(service->loop, &service->watchdog);
}
