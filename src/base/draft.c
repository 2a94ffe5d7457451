#include "base/draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/dirname.h"
#include "base/log.h"
#include "base/mem.h"

// These three return -1 and set errno, as system calls do.
static int sync_parent(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_CLOSE int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -1 : fsync(fd);
}

static int make_parent(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    const char *parent = dirname(copy);
    if (access(parent, F_OK) == 0)
        return 0;
    if (errno != ENOENT || make_parent(parent) || mkdir(parent, S_IRWXU))
        return -1;
    return sync_parent(parent);
}

static int write_synced(const char *path, const char *text, size_t size)
{
    AUTO_CLOSE int fd =
        open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return -1;
    for (const char *end = text + size; text < end;) {
        ssize_t written = write(fd, text, end - text);
        if (written < 0 && errno != EINTR)
            return -1;
        text += written > 0 ? written : 0;
    }
    return fsync(fd);
}

int draft_write(struct draft *draft, const char *path, const char *text, struct error *error)
{
    return draft_write_bytes(draft, path, text, strlen(text), error);
}

int draft_write_bytes(struct draft *draft, const char *path, const char *bytes, size_t size,
                      struct error *error)
{
    // A fixed name, so that crashes leave no more than one behind.
    *draft = (struct draft){.path = xstrdup(path), .temporary = xasprintf("%s.new", path)};
    if (make_parent(path) || write_synced(draft->temporary, bytes, size))
        return fail_errno(error, "cannot write %s", path);
    return 0;
}

int draft_commit(struct draft *draft, struct error *error)
{
    if (!draft->temporary)
        return 0;
    if (rename(draft->temporary, draft->path))
        return fail_errno(error, "cannot replace %s", draft->path);
    free(MOVE(draft->temporary));
    // Too late to fail: the new content is what a restart would find.
    if (sync_parent(draft->path))
        log_warn("%s may not survive a power cut: %s", draft->path, strerror(errno));
    return 0;
}

void draft_discard(struct draft *draft)
{
    if (draft->temporary)
        unlink(draft->temporary);
    free(MOVE(draft->temporary));
    free(MOVE(draft->path));
}
