#include "platform/folder_watch.h"

#include <sys/inotify.h>

#include "base/vec.h"

#define EVENTS (IN_CREATE | IN_DELETE | IN_ONLYDIR)

struct folder {
    int descriptor;
    bool wanted;
};

struct folder_watch {
    struct loop *loop;
    void (*changed)(void *context);
    void *context;
    struct watch queue; // inactive until there is a folder
    VEC(struct folder) folders;
};

static void events_ready(void *context, UNUSED uint32_t events)
{
    struct folder_watch *watch = context;
    char unread[4096];
    if (read(watch->queue.fd, unread, sizeof(unread)) > 0)
        watch->changed(watch->context);
}

struct folder_watch *folder_watch_new(struct loop *loop, void (*changed)(void *context),
                                      void *context)
{
    struct folder_watch *watch = NEW(struct folder_watch);
    *watch = (struct folder_watch){loop, changed, context, {events_ready, watch}};
    return watch;
}

void folder_watch_free(struct folder_watch *watch)
{
    if (!watch)
        return;
    if (watch->queue.active) {
        int fd = watch->queue.fd;
        loop_unwatch(watch->loop, &watch->queue);
        close(fd);
    }
    VEC_FREE(watch->folders);
    free(watch);
}

static int add_one(struct folder_watch *watch, const char *path)
{
    // The kernel gives the same descriptor for a folder that it already watches.
    int descriptor = inotify_add_watch(watch->queue.fd, path, EVENTS | IN_MASK_ADD);
    if (descriptor < 0)
        return -errno;
    VEC_EACH(folder, watch->folders) {
        if (folder->descriptor == descriptor) {
            folder->wanted = true;
            return 0;
        }
    }
    VEC_PUSH(watch->folders, (struct folder){descriptor, true});
    return 0;
}

// A folder that is missing shows up in the nearest one above it that is not.
static int add_with_parent(struct folder_watch *watch, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash || slash == path)
        return add_one(watch, path);
    AUTO_FREE char *parent = xstrndup(path, slash - path);
    int err = add_one(watch, parent);
    if (err == -ENOENT)
        err = add_with_parent(watch, parent);
    if (!err)
        err = add_one(watch, path);
    return err == -ENOENT || err == -ENOTDIR ? 0 : err;
}

int folder_watch_add(struct folder_watch *watch, const char *path)
{
    if (!watch->queue.active) {
        int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
        if (fd < 0)
            return -errno;
        loop_watch(watch->loop, &watch->queue, fd, EPOLLIN);
    }
    return add_with_parent(watch, path);
}

void folder_watch_sweep(struct folder_watch *watch)
{
    uint32_t kept = 0;
    VEC_EACH(folder, watch->folders) {
        if (folder->wanted)
            watch->folders.items[kept++] = (struct folder){folder->descriptor};
        else
            inotify_rm_watch(watch->queue.fd, folder->descriptor);
    }
    watch->folders.count = kept;
}
