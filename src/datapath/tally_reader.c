#include "datapath/tally_reader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

// Bounds the daemon's work under a flood.
#define GATHER_MS 250

static bool take_refusal(void *context, const void *key)
{
    struct tally_reader *reader = context;
    struct tally count;
    if (!bpf_map_lookup_and_delete_elem(reader->kernel->tallies.fd, key, &count) && count.packets)
        reader->sink.counted(reader->sink.context, key, &count);
    return true;
}

void tally_reader_drain(struct tally_reader *reader)
{
    loop_stop_timer(reader->loop, &reader->timer);
    // First, so that whatever comes during the walk rings again.
    reader->kernel->settings.report_epoch++;
    kernel_write_settings(reader->kernel);
    kernel_map_filter(&reader->kernel->tallies, take_refusal, reader);
}

static void on_timer(void *reader)
{
    tally_reader_drain(reader);
}

static int ignore_ring(UNUSED void *context, UNUSED void *data, UNUSED size_t size)
{
    return 0;
}

static void on_ring(void *context, UNUSED uint32_t events)
{
    struct tally_reader *reader = context;
    ring_buffer__consume(reader->doorbell);
    if (!reader->timer.active)
        loop_start_timer(reader->loop, &reader->timer, GATHER_MS);
}

int tally_reader_open(struct tally_reader *reader, struct kernel *kernel, struct loop *loop,
                      struct tally_sink sink, struct error *error)
{
    *reader = (struct tally_reader){kernel,
                                    loop,
                                    sink,
                                    ring_buffer__new(kernel->doorbell.fd, ignore_ring, NULL, NULL),
                                    .watch = {on_ring, reader},
                                    .timer = {on_timer, reader}};
    if (!reader->doorbell)
        return fail_errno(error, "can't open the ring buffer");
    loop_watch(loop, &reader->watch, kernel->doorbell.fd, EPOLLIN);
    return 0;
}

void tally_reader_close(struct tally_reader *reader)
{
    if (!reader->doorbell)
        return;
    loop_unwatch(reader->loop, &reader->watch);
    loop_stop_timer(reader->loop, &reader->timer);
    ring_buffer__free(MOVE(reader->doorbell));
}
