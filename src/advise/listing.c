#include "advise/listing.h"

#include "base/text.h"
#include "compile/explain.h"
#include "observe/flow_text.h"

#define MAX_PORTS_SHOWN 4
#define MAX_ADDRESSES_SHOWN 3
// A longer cell pushes the rest of its own line aside, and leaves the other lines as they are.
#define MAX_CELL_WIDTH 44

void add_count(struct buffer *out, uint64_t count, const char *noun)
{
    buffer_number(out, count);
    buffer_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

void add_duration(struct buffer *out, uint64_t seconds)
{
    static const struct {
        const char *name;
        unsigned seconds;
    } units[] = {{"day", 86400}, {"hour", 3600}, {"minute", 60}, {"second", 1}};
    size_t at = 0;
    while (at + 1 < ARRAY_SIZE(units) && seconds < units[at].seconds)
        at++;
    add_count(out, seconds / units[at].seconds, units[at].name);
    seconds %= units[at].seconds;
    if (at + 1 < ARRAY_SIZE(units) && seconds >= units[at + 1].seconds) {
        buffer_text(out, " ");
        add_count(out, seconds / units[at + 1].seconds, units[at + 1].name);
    }
}

static bool are_alike(const struct advised_flow *a, const struct advised_flow *b)
{
    const struct flow_name *x = &a->record.name, *y = &b->record.name;
    return a->from == b->from && a->to == b->to && a->refusal == b->refusal &&
           a->doubt == b->doubt && x->reason == y->reason && x->folded == y->folded &&
           a->decided_by[INGRESS].rule == b->decided_by[INGRESS].rule &&
           a->decided_by[EGRESS].rule == b->decided_by[EGRESS].rule;
}

static bool share_port(const struct advised_flow *a, const struct advised_flow *b)
{
    const struct flow_name *x = &a->record.name, *y = &b->record.name;
    return x->ethertype == y->ethertype && x->protocol == y->protocol && x->port == y->port;
}

// Flows that share a line: several ports between the same ends, or many addresses on one port.
struct run {
    const struct advised_flow *const *flows;
    uint32_t count;
    bool is_of_addresses;
};

static struct run run_at(const flow_refs *flows, uint32_t start)
{
    struct run run = {flows->items + start, 1};
    const struct advised_flow *first = run.flows[0];
    uint32_t most = flows->count - start;
    while (run.count < most && are_alike(first, run.flows[run.count]) &&
           share_port(first, run.flows[run.count]))
        run.count++;
    run.is_of_addresses = run.count > MAX_ADDRESSES_SHOWN;
    if (run.is_of_addresses)
        return run;
    for (run.count = 1; run.count < most && are_alike(first, run.flows[run.count]); run.count++)
        if (first->outside && !ip_equal(first->outside, run.flows[run.count]->outside))
            break;
    return run;
}

static char *end_text(const struct run *run, enum flow_role role)
{
    const struct flow_name *name = &run->flows[0]->record.name;
    const struct flow_peer *peer = flow_peer(name, role);
    const char *arrow = role == FLOW_TO ? "-> " : "";
    if (!peer->party && run->is_of_addresses)
        return xasprintf("%s%u addresses", arrow, run->count);
    if (peer->party)
        return xasprintf("%s%s", arrow, peer->party->title);
    return xasprintf("%s%s", arrow, name->folded & role ? FLOW_ANY : ip_text(&peer->address).text);
}

static char *ports_text(const struct run *run)
{
    struct buffer text = {0};
    uint32_t count = run->is_of_addresses ? 1 : run->count;
    for (uint32_t i = 0; i < count && i < MAX_PORTS_SHOWN; i++) {
        const struct flow_name *name = &run->flows[i]->record.name;
        buffer_printf(&text, "%s%s", i ? " " : "", flow_protocol(name).text);
        if (name->port)
            buffer_printf(&text, "/%u", name->port);
    }
    if (count > MAX_PORTS_SHOWN)
        buffer_printf(&text, " +%u", count - MAX_PORTS_SHOWN);
    return buffer_take(&text);
}

static void add_rules(struct buffer *text, const struct advised_flow *flow)
{
    for (int direction = EGRESS; direction >= INGRESS; direction--) {
        const struct clause *clause = &flow->decided_by[direction];
        if (clause->object)
            buffer_printf(text, "%s%s %s:%u", text->size ? ", " : "", direction_name(direction),
                          clause->object->file, clause->rule->line);
    }
    buffer_text(text, text->size ? "" : "open: no policy isolates it");
}

static void add_refuser(struct buffer *text, const struct cast *cast,
                        const struct advised_flow *flow, enum direction direction)
{
    const struct actor *actor = direction == EGRESS ? flow->from : flow->to;
    AUTO(rights_free) struct rights rights = rights_of(&cast->world, actor->replicas.items[0]);
    explain_refusal(&rights, direction, &flow->decided_by[direction], text);
}

static char *note_text(const struct cast *cast, const struct advised_flow *flow)
{
    struct buffer text = {0};
    if (flow->doubt == DOUBT_GUARD)
        buffer_printf(&text, "%s: ", refusal_word(flow->record.name.reason));
    buffer_text(&text, advised_flow_reason(flow));
    if (flow->standing == FLOW_LEGITIMATE)
        add_rules(&text, flow);
    else if (flow->standing == FLOW_MISSING && flow->refusal == REFUSED_EGRESS)
        add_refuser(&text, cast, flow, EGRESS);
    else if (flow->standing == FLOW_MISSING && flow->refusal == REFUSED_INGRESS)
        add_refuser(&text, cast, flow, INGRESS);
    return buffer_take(&text);
}

void listing_take_flows(struct listing *listing, const struct cast *cast, flow_refs *flows,
                        const char *reason)
{
    uint32_t done = 0;
    while (done < flows->count && listing->lines.count < listing->limit) {
        struct run run = run_at(flows, done);
        VEC_PUSH(listing->lines,
                 (struct listing_line){{end_text(&run, FLOW_FROM), end_text(&run, FLOW_TO),
                                        ports_text(&run),
                                        reason ? xstrdup(reason) : note_text(cast, run.flows[0])}});
        done += run.count;
    }
    listing->left_out += flows->count - done;
    VEC_FREE(*flows);
}

void listing_flush(struct listing *listing, struct buffer *out)
{
    int widths[LISTING_COLUMNS] = {0};
    VEC_EACH(line, listing->lines)
        for (int column = 0; column < LISTING_COLUMNS && line->cells[column]; column++) {
            AUTO_FREE char *raw = line->cells[column];
            line->cells[column] = text_printable(raw);
            int width = text_width(line->cells[column]);
            if (width > widths[column] && width <= MAX_CELL_WIDTH)
                widths[column] = width;
        }
    VEC_EACH(line, listing->lines) {
        int padding = 0;
        for (int column = 0; column < LISTING_COLUMNS && line->cells[column]; column++) {
            AUTO_FREE char *cell = line->cells[column];
            buffer_spaces(out, padding);
            buffer_printf(out, "  %s", cell);
            padding = widths[column] - text_width(cell);
        }
        buffer_text(out, "\n");
    }
    if (listing->left_out)
        buffer_printf(out, "  and %u more; 'bastionctl advise --json' lists all\n",
                      listing->left_out);
    VEC_FREE(listing->lines);
    listing->left_out = 0;
}
