#include "observe/history_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/draft.h"
#include "base/log.h"
#include "observe/history_format.h"

// A new flow is written soon, but each such write doubles the wait for the next. Counts wait
// longest.
#define FIRST_DELAY_MS 1000
#define LONGEST_DELAY_MS (3600 * UINT64_C(1000))
// So a large history is written still less often: at most 350 MB a day.
#define BYTES_PER_MS 4

static int load(struct history_file *file, struct error *error)
{
    AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return errno == ENOENT ? 0 : fail_errno(error, "can't open it");
    if (!status.st_size)
        return fail(error, -EINVAL, "it is empty");
    void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return fail_errno(error, "can't read it");
    int code = history_decode(file->history, bytes, status.st_size, error);
    munmap(bytes, status.st_size);
    return code;
}

static void limit(struct history_file *file, char *why)
{
    if (why && !file->limitation)
        log_warn("%s", why);
    free(file->limitation);
    file->limitation = why;
}

static void *write_bytes(void *context)
{
    struct history_file *file = context;
    AUTO(draft_discard) struct draft draft = {0};
    file->failure.text[0] = '\0';
    if (!draft_write_bytes(&draft, file->path, file->bytes.bytes, file->bytes.size, &file->failure))
        draft_commit(&draft, &file->failure);
    buffer_free(&file->bytes);
    return NULL;
}

static void note_outcome(struct history_file *file)
{
    bool has_failed = file->failure.text[0];
    file->has_writer = false;
    file->is_dirty |= has_failed;
    limit(file, has_failed ? xasprintf("flows are only in memory: %s", file->failure.text) : NULL);
}

// Returns whether it is free.
static bool reap_writer(struct history_file *file)
{
    if (file->has_writer && !pthread_tryjoin_np(file->writer, NULL))
        note_outcome(file);
    return !file->has_writer;
}

void history_file_wind(struct history_file *file)
{
    uint64_t seconds = (monotonic_ms() - file->watched_until_ms) / 1000;
    file->history->watched_seconds += seconds;
    file->watched_until_ms += seconds * 1000;
    reap_writer(file);
}

static void take_snapshot(struct history_file *file)
{
    history_file_wind(file);
    history_encode(file->history, &file->bytes);
    file->history->has_news = file->is_dirty = false;
}

static void save(void *context)
{
    struct history_file *file = context;
    if (!reap_writer(file)) {
        loop_start_timer(file->loop, &file->timer, FIRST_DELAY_MS);
        return;
    }
    file->news_delay_ms = file->history->has_news ? 2 * file->news_delay_ms : FIRST_DELAY_MS;
    if (file->news_delay_ms > LONGEST_DELAY_MS)
        file->news_delay_ms = LONGEST_DELAY_MS;
    take_snapshot(file);
    file->has_writer = !pthread_create(&file->writer, NULL, write_bytes, file);
    if (!file->has_writer) {
        buffer_free(&file->bytes);
        file->is_dirty = true;
    }
}

void history_file_open(struct history_file *file, struct loop *loop, struct history *history,
                       const char *state_dir)
{
    *file =
        (struct history_file){loop, history, .timer = {save, file},
                              .watched_until_ms = monotonic_ms(), .news_delay_ms = FIRST_DELAY_MS};
    if (!state_dir)
        return;
    struct error error;
    file->path = xasprintf("%s/" HISTORY_FILE, state_dir);
    AUTO_FREE char *aside = xasprintf("%s.broken", file->path);
    int code = load(file, &error);
    if (code == -EINVAL && !rename(file->path, aside)) {
        log_warn("%s: %s; it is kept as %s", file->path, error.text, aside);
    } else if (code) {
        limit(file, xasprintf("flows are only in memory, and %s is left alone: %s", file->path,
                              error.text));
        free(MOVE(file->path));
    }
}

void history_file_touch(struct history_file *file)
{
    if (!file->path)
        return;
    file->is_dirty = true;
    uint64_t delay = file->history->has_news ? file->news_delay_ms : LONGEST_DELAY_MS;
    if (delay < file->history->cost / BYTES_PER_MS && file->history->cost > HISTORY_LEAST_SIZE)
        delay = file->history->cost / BYTES_PER_MS;
    if (!file->timer.active || monotonic_ms() + delay < file->timer.due_ms)
        loop_start_timer(file->loop, &file->timer, delay);
}

void history_file_close(struct history_file *file)
{
    if (file->has_writer && !pthread_join(file->writer, NULL))
        note_outcome(file);
    if (file->path && (file->is_dirty || file->history->count)) {
        take_snapshot(file);
        write_bytes(file);
        note_outcome(file);
    }
    if (file->loop)
        loop_stop_timer(file->loop, &file->timer);
    free(MOVE(file->path));
    free(MOVE(file->limitation));
}
