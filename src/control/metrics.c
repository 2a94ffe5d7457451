// Each label's values come from a fixed list, never from users' text, so none needs escaping.
#include "control/metrics.h"

#include <inttypes.h>

#include "base/text.h"
#include "control/health.h"
#include "control/selection.h"
#include "observe/flow_text.h"
#include "observe/recorder.h"

// A metric whose samples are being written.
struct family {
    struct buffer *out;
    const char *name;
};

static struct family begin(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP bastion_%s %s\n# TYPE bastion_%s %s\n", name, help, name, type);
    return (struct family){out, name};
}

static void add_sample(struct family family, const char *label, const char *value, uint64_t number)
{
    buffer_printf(family.out, "bastion_%s{%s=\"%s\"} %" PRIu64 "\n", family.name, label, value,
                  number);
}

static void add_single(struct buffer *out, const char *name, uint64_t number, const char *help)
{
    begin(out, name, text_ends_with(name, "_total") ? "counter" : "gauge", help);
    buffer_printf(out, "bastion_%s %" PRIu64 "\n", name, number);
}

// Several of the kernel's reasons share a word, and so a row.
struct verdict_row {
    const char *verdict, *reason;
    struct tally counts;
};

typedef VEC(struct verdict_row) verdict_rows;

static void add_to_row(verdict_rows *rows, struct flow_name name, const struct tally *counts)
{
    struct verdict_row more = {flow_verdict(&name), refusal_word(name.reason), *counts};
    VEC_EACH(row, *rows)
        if (text_equal(row->verdict, more.verdict) && text_equal(row->reason, more.reason)) {
            tally_add(&row->counts, counts);
            return;
        }
    if (name.reason == ALLOWED || *more.reason)
        VEC_PUSH(*rows, more);
}

static void add_verdict(struct family family, const struct verdict_row *row, uint64_t number)
{
    buffer_printf(family.out, "bastion_%s{verdict=\"%s\",reason=\"%s\"} %" PRIu64 "\n", family.name,
                  row->verdict, row->reason, number);
}

static void add_verdicts(struct buffer *out, const struct recorder *recorder)
{
    verdict_rows rows = {0};
    for (int reason = 0; reason < REFUSAL_REASON_COUNT; reason++)
        for (int enforced = 0; enforced < 2; enforced++)
            add_to_row(&rows, (struct flow_name){.reason = reason, .enforced = enforced},
                       &recorder->totals[reason][enforced]);

    struct family family =
        begin(out, "connections_total", "counter", "New connections, and attempts at one.");
    VEC_EACH(row, rows)
        add_verdict(family, row, row->counts.connections);
    family = begin(out, "packets_total", "counter", "Packets that were judged.");
    VEC_EACH(row, rows)
        add_verdict(family, row, row->counts.packets);
    family = begin(out, "bytes_total", "counter", "The size of those packets.");
    VEC_EACH(row, rows)
        add_verdict(family, row, row->counts.bytes);
    VEC_FREE(rows);
}

static void add_record_keeping(struct buffer *out, const struct recorder *recorder)
{
    add_single(out, "lost_events_total", recorder->lost,
               "Packets for which the kernel had no room to keep a count.");
    add_single(out, "folded_events_total", recorder->folded,
               "Packets that the kernel counted without their address or port.");
    add_single(out, "history_flows", recorder->history.count, "Rows in the history of flows.");
    add_single(out, "history_size_bytes", recorder->history.cost, "What the history takes.");
    add_single(out, "history_limit_bytes", recorder->history.limit, "The bound of --history.");
}

static void add_maps(struct buffer *out, const map_fill_list *maps)
{
    struct family family = begin(out, "map_entries", "gauge", "Entries in a BPF map.");
    VEC_EACH(map, *maps)
        add_sample(family, "map", map->name, map->entries);
    family = begin(out, "map_capacity", "gauge", "Entries that a BPF map can hold.");
    VEC_EACH(map, *maps)
        add_sample(family, "map", map->name, map->capacity);
}

static void add_reconciles(struct buffer *out, const struct measures *measures)
{
    const struct durations *durations = measures->reconciles;
    const char *name = "reconcile_duration_seconds";
    begin(out, name, "histogram", "Time taken to bring the kernel up to date after a change.");
    for (int i = 0; i < DURATION_BUCKETS; i++)
        buffer_printf(out, "bastion_%s_bucket{le=\"%g\"} %" PRIu64 "\n", name, duration_bounds[i],
                      durations->at_most[i]);
    buffer_printf(out, "bastion_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, durations->count);
    buffer_printf(out, "bastion_%s_sum %.6f\n", name, durations->sum);
    buffer_printf(out, "bastion_%s_count %" PRIu64 "\n", name, durations->count);
    add_single(out, "reconcile_failures_total", measures->failed_reconciles,
               "Changes that the kernel refused.");
}

static void add_workloads(struct buffer *out, const struct control_backend *backend)
{
    uint64_t counts[WORKLOAD_STATE_COUNT] = {0}, quarantined = 0;
    VEC_EACH(workload, backend->world->inventory->workloads) {
        counts[workload_state_of(backend, *workload)]++;
        quarantined += (*workload)->quarantined;
    }
    struct family family = begin(out, "workloads", "gauge", "Running workloads.");
    for (int state = 0; state < WORKLOAD_STATE_COUNT; state++)
        add_sample(family, "state", workload_state_name(state), counts[state]);
    add_single(out, "quarantined_workloads", quarantined, "Running workloads in quarantine.");
}

static void add_objects(struct buffer *out, const struct world *world)
{
    uint64_t counts[KIND_COUNT] = {0};
    VEC_EACH(object, world->objects)
        counts[(*object)->kind]++;
    struct family family = begin(out, "objects", "gauge", "Policy objects in force.");
    for (int kind = 0; kind < KIND_COUNT; kind++)
        add_sample(family, "kind", object_kind_name(kind), counts[kind]);
}

static void add_daemon(struct buffer *out, const struct control_backend *backend)
{
    AUTO(string_list_free) string_list problems = {0};
    AUTO(string_list_free) string_list limitations = {0};
    health_check(backend, true, &problems, &limitations);
    add_sample(begin(out, "build_info", "gauge", "The daemon's version."), "version",
               BASTION_VERSION, 1);
    add_sample(begin(out, "mode_info", "gauge", "The mode in force."), "mode",
               mode_name(backend->world->mode), 1);
    add_sample(begin(out, "datapath_info", "gauge", "The hook that forwards packets."), "datapath",
               backend->datapath(backend->context), 1);
    add_single(out, "ready", !problems.count, "1 if 'bastionctl status' finds no problem.");
    add_single(out, "problems", problems.count, "Problems that 'bastionctl status' lists.");
}

void metrics_write(const struct control_backend *backend, struct buffer *out)
{
    struct measures measures = backend->measure(backend->context);
    add_daemon(out, backend);
    add_workloads(out, backend);
    add_objects(out, backend->world);
    add_verdicts(out, measures.recorder);
    add_record_keeping(out, measures.recorder);
    add_maps(out, &measures.maps);
    add_reconciles(out, &measures);
    VEC_FREE(measures.maps);
}
