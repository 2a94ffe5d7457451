#include "query/connectivity_report.h"

#include <sys/param.h>

#include "base/text.h"
#include "compile/connectivity.h"

#define DRAIN_SIZE 65536
#define COLUMN_GAP 2
// A longer name pushes the rest of its own row aside.
#define MAX_COLUMN_WIDTH 60

// Text that many rows repeat, and so is made once.
typedef VEC(struct buffer) cell_list;

struct report {
    const struct connectivity_options *options;
    struct buffer *out;
    struct connectivity connectivity;
    cell_list names; // by group
    cell_list ports; // by id; empty until it is needed
    int width;
    bool has_rows;
};

static void cells_free(cell_list *cells)
{
    VEC_EACH(cell, *cells)
        buffer_free(cell);
    VEC_FREE(*cells);
}

static int printable_width(const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    return text_width(printable);
}

static struct buffer name_cell(const struct report *report, const char *name)
{
    struct buffer cell = {0};
    if (report->options->json) {
        buffer_json_string(&cell, name);
    } else {
        buffer_printable(&cell, name);
        buffer_spaces(&cell, MAX(report->width - printable_width(name), 0) + COLUMN_GAP);
    }
    return cell;
}

static void add_names(struct report *report)
{
    AUTO(string_list_free) string_list titles = {0};
    report->width = (int)strlen(report->options->external ? "0.0.0.0-255.255.255.255" : "FROM");
    VEC_EACH(group, report->connectivity.groups) {
        char *title = xasprintf("%s/%s", group->namespace, group->name);
        int width = printable_width(title);
        report->width = MIN(MAX(report->width, width), MAX_COLUMN_WIDTH);
        VEC_PUSH(titles, title);
    }
    VEC_EACH(title, titles)
        VEC_PUSH(report->names, name_cell(report, *title));
}

static void add_span(struct buffer *cell, struct port_span span)
{
    buffer_text(cell, protocol_name(span.first >> 16));
    buffer_text(cell, "/");
    buffer_number(cell, (uint16_t)span.first);
    if (span.last == span.first)
        return;
    buffer_text(cell, "-");
    buffer_number(cell, (uint16_t)span.last);
}

static const struct buffer *ports_cell(struct report *report, ports_id id)
{
    while (report->ports.count <= id)
        VEC_PUSH(report->ports, (struct buffer){0});
    struct buffer *cell = &report->ports.items[id];
    if (cell->size)
        return cell;
    if (id == ALL_PORTS && !report->options->json) {
        buffer_text(cell, "all");
        return cell;
    }
    const char *quote = report->options->json ? "\"" : "";
    VEC_EACH(span, report->connectivity.pool.sets.items[id]) {
        buffer_text(cell, cell->size ? "," : "");
        buffer_text(cell, quote);
        add_span(cell, *span);
        buffer_text(cell, quote);
    }
    return cell;
}

static void add_cell(struct buffer *out, const struct buffer *cell)
{
    buffer_add(out, cell->bytes, cell->size);
}

static void start_rows(const struct report *report)
{
    if (report->options->json) {
        buffer_text(report->out, "[\n");
        return;
    }
    buffer_printf(report->out, "%-*s%-*sPORTS\n", report->width + COLUMN_GAP, "FROM",
                  report->width + COLUMN_GAP, "TO");
}

static void add_row(struct report *report, const struct buffer *from, const struct buffer *to,
                    struct passage passage)
{
    struct buffer *out = report->out;
    if (!report->has_rows)
        start_rows(report);
    if (report->options->json) {
        buffer_text(out, report->has_rows ? ",\n{\"from\":" : "{\"from\":");
        add_cell(out, from);
        buffer_text(out, ",\"to\":");
        add_cell(out, to);
        buffer_text(out, ",\"ports\":[");
        add_cell(out, ports_cell(report, passage.ports));
        buffer_text(out, passage.shares_network ? "]}" : "],\"separateNetworks\":true}");
    } else {
        add_cell(out, from);
        add_cell(out, to);
        add_cell(out, ports_cell(report, passage.ports));
        buffer_text(out, passage.shares_network ? "\n" : " (but they share no network)\n");
    }
    report->has_rows = true;
    if (report->options->drain && out->size >= DRAIN_SIZE) {
        report->options->drain(out);
        out->size = 0;
    }
}

static bool is_chosen(const struct report *report, const struct replica_group *group)
{
    return !report->options->namespace || text_equal(group->namespace, report->options->namespace);
}

static void add_rows_from(struct report *report, uint32_t from)
{
    struct connectivity *connectivity = &report->connectivity;
    const struct replica_group *groups = connectivity->groups.items;
    bool wants_all = is_chosen(report, &groups[from]);
    for (uint32_t to = 0; to < connectivity->groups.count; to++) {
        if (to == from || !(wants_all || is_chosen(report, &groups[to])))
            continue;
        struct passage passage = connectivity_between(connectivity, &groups[from], &groups[to]);
        if (passage.ports)
            add_row(report, &report->names.items[from], &report->names.items[to], passage);
    }
}

// Neighbouring ranges with the same ports make one row.
static void add_outside_rows(struct report *report, uint32_t index, enum direction direction)
{
    struct connectivity *connectivity = &report->connectivity;
    const struct replica_group *group = &connectivity->groups.items[index];
    const struct address_range *ranges = connectivity->ranges.items;
    for (uint32_t first = 0, next = 0; first < connectivity->ranges.count; first = next) {
        ports_id ports = connectivity_outside(connectivity, group, direction, first);
        while (next < connectivity->ranges.count &&
               ip_is_v4(&ranges[next].first) == ip_is_v4(&ranges[first].first) &&
               connectivity_outside(connectivity, group, direction, next) == ports)
            next++;
        if (!ports)
            continue;
        AUTO_FREE char *text = xasprintf("%s-%s", ip_text(&ranges[first].first).text,
                                         ip_text(&ranges[next - 1].last).text);
        AUTO(buffer_free) struct buffer range = name_cell(report, text);
        const struct buffer *name = &report->names.items[index];
        add_row(report, direction == EGRESS ? name : &range, direction == EGRESS ? &range : name,
                (struct passage){ports, .shares_network = true});
    }
}

void connectivity_report(const struct world *world, const struct connectivity_options *options,
                         struct buffer *out)
{
    struct report report = {options, out};
    connectivity_init(&report.connectivity, world, options->external);
    add_names(&report);
    for (uint32_t i = 0; i < report.names.count; i++)
        add_rows_from(&report, i);
    for (uint32_t i = 0; i < report.names.count; i++) {
        if (!is_chosen(&report, &report.connectivity.groups.items[i]))
            continue;
        add_outside_rows(&report, i, EGRESS);
        add_outside_rows(&report, i, INGRESS);
    }
    if (options->json)
        buffer_text(out, report.has_rows ? "\n]\n" : "[]\n");
    else if (!report.has_rows)
        buffer_text(out, "No workload can reach another.\n");
    cells_free(&report.names);
    cells_free(&report.ports);
    connectivity_free(&report.connectivity);
}
