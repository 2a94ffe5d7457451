// Takes the kernel's counts, which name links and addresses, into the history, which names
// workloads.
#pragma once

#include "model/world.h"
#include "observe/history_file.h"
#include "observe/refusal_log.h"

struct recorder {
    const struct world *world;
    struct history history;
    struct history_file file;
    struct refusal_log log;
    struct table links; // by ifindex, whose each one was

    // Since the daemon started.
    struct tally totals[REFUSAL_REASON_COUNT][2]; // by reason, and by whether it was enforced
    uint64_t lost;   // packets for which the kernel had no room to keep a count
    uint64_t folded; // packets that it counted without their address or port
};

// Tells of each row's new counts.
struct flow_listener {
    void *context;
    void (*seen)(void *context, const struct flow_record *seen);
};

// With a NULL `state_dir` the history is only in memory.
void recorder_open(struct recorder *recorder, struct loop *loop, const struct world *world,
                   const char *state_dir, size_t limit);
void recorder_close(struct recorder *recorder);
void recorder_take(struct recorder *recorder, const struct tally_key *key,
                   const struct tally *counts, uint32_t now, struct flow_listener listener);
// Adds open connections that the history has lost, as by a crash. The kernel tells of each answer
// only once, so their later packets would show them as unanswered.
void recorder_recall(struct recorder *recorder, const struct tally_key *key,
                     const struct tally *counts, uint32_t now);
