#include "datapath/tally_reader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_ether.h>

#include "base/table.h"
#include "bastion/flow_key.h"

// Bounds the daemon's work under a flood.
#define GATHER_MS 250
#define BATCH_SIZE 256

static void take_tallies(const struct tally_reader *reader)
{
    struct tally_key keys[BATCH_SIZE];
    struct tally counts[BATCH_SIZE];
    uint32_t bucket = 0;
    for (int code = 0; !code;) {
        uint32_t count = BATCH_SIZE;
        code = bpf_map_lookup_and_delete_batch(reader->kernel->tallies.fd, &bucket, &bucket, keys,
                                               counts, &count, NULL);
        for (uint32_t i = 0; (!code || code == -ENOENT) && i < count; i++)
            reader->sink.counted(reader->sink.context, &keys[i], &counts[i]);
    }
}

static void take_losses(const struct tally_reader *reader)
{
    const uint32_t first = 0;
    int map = reader->kernel->lost_tally.fd;
    struct tally lost;
    if (!bpf_map_lookup_elem(map, &first, &lost) && (lost.packets || lost.connections) &&
        !bpf_map_update_elem(map, &first, &(struct tally){0}, BPF_ANY))
        reader->sink.counted(reader->sink.context, &(struct tally_key){.detail = TALLY_LOST},
                             &lost);
}

void tally_reader_drain(struct tally_reader *reader)
{
    if (!reader->must_recall)
        loop_stop_timer(reader->loop, &reader->timer);
    // First, so that whatever comes during the walk rings again.
    reader->kernel->settings.report_epoch++;
    kernel_write_settings(reader->kernel);
    take_tallies(reader);
    take_losses(reader);
}

// Sums the connections by the key that the programs count them under.
static void note_answered(struct table *answered, const struct flow *flow, uint8_t protocol)
{
    if (!flow->told_answer || flow->cut)
        return;
    const struct tally_key key = tally_key_of(flow, protocol);
    struct tally *sum = table_get(answered, &key, sizeof(key));
    if (!sum)
        sum = table_put(answered, &key, sizeof(key), NEW(struct tally))->value;
    sum->connections++;
    sum->answered++;
}

static struct table list_answered(const struct kernel *kernel)
{
    struct table answered = {0};
    struct flow_key keys[BATCH_SIZE];
    struct flow flows[BATCH_SIZE];
    uint32_t bucket = 0;
    for (int code = 0; !code;) {
        uint32_t count = BATCH_SIZE;
        code = bpf_map_lookup_batch(kernel->flows.fd, &bucket, &bucket, keys, flows, &count, NULL);
        for (uint32_t i = 0; (!code || code == -ENOENT) && i < count; i++)
            note_answered(&answered, &flows[i], keys[i].protocol);
    }
    return answered;
}

void tally_reader_drain_flows(struct tally_reader *reader)
{
    // Listed first, so that the sink has had whatever the programs still had to tell of them.
    struct table answered = reader->must_recall ? list_answered(reader->kernel) : (struct table){0};
    reader->must_recall = false;
    tally_reader_drain(reader);
    // A TC program needs a frame, though this one never looks at it.
    const unsigned char frame[ETH_ZLEN] = {0};
    LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame, .data_size_in = sizeof(frame));
    bpf_prog_test_run_opts(reader->kernel->programs[PROGRAM_TALLY], &options);
    tally_reader_drain(reader);
    TABLE_EACH(entry, &answered)
        reader->sink.recalled(reader->sink.context, (const void *)entry->key, entry->value);
    table_clear(&answered, free);
}

static void on_timer(void *context)
{
    struct tally_reader *reader = context;
    (reader->must_recall ? tally_reader_drain_flows : tally_reader_drain)(reader);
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
    return reader->doorbell ? 0 : fail_errno(error, "can't open the ring buffer");
}

void tally_reader_start(struct tally_reader *reader)
{
    if (reader->watch.active)
        return;
    loop_watch(reader->loop, &reader->watch, reader->kernel->doorbell.fd, EPOLLIN);
    reader->must_recall = true;
    // A daemon that was killed may have taken the ring, and left the counts.
    loop_start_timer(reader->loop, &reader->timer, GATHER_MS);
}

void tally_reader_close(struct tally_reader *reader)
{
    if (!reader->doorbell)
        return;
    loop_unwatch(reader->loop, &reader->watch);
    loop_stop_timer(reader->loop, &reader->timer);
    ring_buffer__free(MOVE(reader->doorbell));
}
