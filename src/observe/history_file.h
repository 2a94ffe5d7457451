// Keeps the history in the state folder. It writes seldom, for the sake of an SD card, and in a
// thread, since a slow disk must not hold up a container that is starting.
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/loop.h"
#include "observe/history.h"

#define HISTORY_FILE "flows.history"

struct history_file {
    struct loop *loop;
    struct history *history;
    char *path;       // NULL if nothing is stored
    char *limitation; // why the history won't outlast the daemon, or NULL
    struct timer timer;
    uint64_t watched_until_ms;
    uint64_t news_delay_ms;
    bool is_dirty, has_writer;

    // The writer's, while it runs.
    pthread_t writer;
    struct buffer bytes;
    struct error failure;
};

// With a NULL `state_dir` nothing is stored. A broken file is set aside, and a newer one left
// alone.
void history_file_open(struct history_file *file, struct loop *loop, struct history *history,
                       const char *state_dir);
// Call it after `history_add`.
void history_file_touch(struct history_file *file);
// Brings the history's `watched_seconds` up to date.
void history_file_wind(struct history_file *file);
// Writes what is left, and waits for that.
void history_file_close(struct history_file *file);
