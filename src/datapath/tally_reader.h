// Collects the kernel's counts, soon after it rings.
#pragma once

#include "base/loop.h"
#include "datapath/kernel.h"

struct tally_sink {
    void *context;
    void (*counted)(void *context, const struct tally_key *key, const struct tally *count);
    // Tells once of the open connections that were counted before, perhaps for an earlier daemon.
    void (*recalled)(void *context, const struct tally_key *key, const struct tally *count);
};

struct tally_reader {
    struct kernel *kernel;
    struct loop *loop;
    struct tally_sink sink;
    struct ring_buffer *doorbell;
    struct watch watch;
    struct timer timer;
    bool must_recall;
};

int tally_reader_open(struct tally_reader *reader, struct kernel *kernel, struct loop *loop,
                      struct tally_sink sink, struct error *error);
// Counts name links, so they wait in the kernel until the sink knows whose those are.
void tally_reader_start(struct tally_reader *reader);
void tally_reader_close(struct tally_reader *reader);
void tally_reader_drain(struct tally_reader *reader);
// Also takes what the open flows have counted since the last sweep.
void tally_reader_drain_flows(struct tally_reader *reader);
