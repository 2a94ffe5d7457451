#include "advise/listing.h"
#include "advise/report.h"
#include "advise/rule_text.h"
#include "observe/flow_text.h"

// What needs no action gets less room.
#define MAX_LEGITIMATE_LINES 50
#define MAX_LINES 200

void report_add_excess_end(struct buffer *out, const struct excess *excess, bool is_client)
{
    const struct peer own = {.subject = excess->clause.object->policy.subject};
    bool is_subject = is_client == (excess->direction == EGRESS);
    const struct peer *peer = is_subject ? &own : excess->clause.peer;
    const actor_list *actors = is_subject ? excess->subjects : excess->peers;
    if (peer && !peer->is_block && actors->count == 1)
        buffer_text(out, actors->items[0]->party->title);
    else
        rule_add_peer_text(out, peer);
}

static void add_section(struct buffer *out, const char *heading, struct listing *listing)
{
    if (!listing->lines.count)
        return;
    buffer_printf(out, "\n%s:\n", heading);
    listing_flush(listing, out);
}

static void add_flows(struct buffer *out, const struct advice *advice, enum standing standing,
                      const char *heading)
{
    flow_refs flows = {0};
    VEC_EACH(flow, advice->flows)
        if (flow->standing == standing)
            VEC_PUSH(flows, flow);
    struct listing listing = {standing == FLOW_LEGITIMATE ? MAX_LEGITIMATE_LINES : MAX_LINES};
    listing_take_flows(&listing, &advice->cast, &flows, NULL);
    add_section(out, heading, &listing);
}

static struct listing_line line_of_excess(const struct excess *excess)
{
    struct buffer from = {0}, to = {0}, port = {0};
    const struct object *policy = excess->clause.object;
    report_add_excess_end(&from, excess, true);
    buffer_text(&to, "-> ");
    report_add_excess_end(&to, excess, false);
    rule_add_port_text(&port, excess->port);
    return (struct listing_line){
        {buffer_take(&from), buffer_take(&to), buffer_take(&port),
         xasprintf("%s of %s%s%s, %s:%u", direction_name(excess->direction),
                   policy->namespace ?: "", policy->namespace ? "/" : "", policy->name,
                   policy->file, excess->line)}};
}

static void add_excess(struct buffer *out, const struct advice *advice)
{
    struct listing listing = {MAX_LINES};
    VEC_EACH(excess, advice->excess) {
        if (listing.lines.count < listing.limit)
            VEC_PUSH(listing.lines, line_of_excess(excess));
        else
            listing.left_out++;
    }
    add_section(out, "Excess (allowed, but never used)", &listing);
}

static struct listing_line line_of_warning(const struct warning *warning)
{
    if (!warning->object)
        return (struct listing_line){{xstrdup(warning->text)}};
    AUTO_FREE char *title = object_title(warning->object);
    return (struct listing_line){
        {xasprintf("%s:%u: %s: %s", warning->object->file, warning->line, title, warning->text)}};
}

static void add_warnings(struct buffer *out, const struct advice *advice)
{
    struct listing listing = {MAX_LINES};
    VEC_EACH(warning, advice->warnings) {
        if (listing.lines.count < listing.limit)
            VEC_PUSH(listing.lines, line_of_warning(warning));
        else
            listing.left_out++;
    }
    add_section(out, "Warnings", &listing);
}

void report_as_text(const struct advice *advice, struct buffer *out)
{
    buffer_text(out, "Watched for ");
    add_duration(out, advice->history->watched_seconds);
    buffer_text(out, ", since ");
    flow_add_time(out, advice->history->since);
    buffer_printf(out, ". The mode is %s.\n%u legitimate, %u missing, %u excess, %u to review, ",
                  mode_name(advice->cast.world.mode), advice->counts[FLOW_LEGITIMATE],
                  advice->counts[FLOW_MISSING], advice->excess.count,
                  advice->counts[FLOW_FOR_REVIEW]);
    add_count(out, advice->warnings.count, "warning");
    buffer_text(out, ".\n");

    add_flows(out, advice, FLOW_MISSING, "Missing (used or tried, but not allowed)");
    add_excess(out, advice);
    add_warnings(out, advice);
    add_flows(out, advice, FLOW_FOR_REVIEW, "Review (seen, but no ground for a rule)");
    add_flows(out, advice, FLOW_LEGITIMATE, "Legitimate (used and allowed)");
}
