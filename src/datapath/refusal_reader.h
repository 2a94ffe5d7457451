// Collects the kernel's counts of refused packets, soon after it rings.
#pragma once

#include "base/loop.h"
#include "datapath/kernel.h"

struct refusal_sink {
    void *context;
    void (*refused)(void *context, const struct refusal_key *key,
                    const struct refusal_count *count);
};

struct refusal_reader {
    struct kernel *kernel;
    struct loop *loop;
    struct refusal_sink sink;
    struct ring_buffer *doorbell;
    struct watch watch;
    struct timer timer;
};

int refusal_reader_open(struct refusal_reader *reader, struct kernel *kernel, struct loop *loop,
                        struct refusal_sink sink, struct error *error);
void refusal_reader_close(struct refusal_reader *reader);
void refusal_reader_drain(struct refusal_reader *reader);
