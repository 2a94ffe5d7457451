#include "datapath/netns.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>

#include "base/log.h"

int netns_visit(const struct netns_opener *opener, const struct link *link, int netns_id,
                int (*work)(void *context), void *context)
{
    AUTO_CLOSE int away = opener->open(opener->context, link, netns_id);
    if (away < 0)
        return away;
    AUTO_CLOSE int home = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    if (home < 0 || setns(away, CLONE_NEWNET))
        return -errno;
    int code = work(context);
    if (setns(home, CLONE_NEWNET)) {
        log_error("can't return to the host's network namespace: %s", strerror(errno));
        abort();
    }
    return code;
}
