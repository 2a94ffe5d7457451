#include <inttypes.h>
#include <time.h>

#include "base/text.h"
#include "control/verbs.h"
#include "observe/flow_text.h"

#define COLUMN_GAP 2
// A longer name pushes the rest of its own row aside, and leaves the other rows as they are.
#define MAX_NAME_WIDTH 60
#define STREAM_NAME_WIDTH 20

struct filter {
    const struct request *request;
    const char *namespace, *name; // either may be NULL
    char *copy;
    const struct ip *address;
    struct ip parsed;
    uint32_t not_before;
};

static void filter_free(struct filter *filter)
{
    free(filter->copy);
}

// A replica stands for its service.
static void choose_workload(struct filter *filter, const struct inventory *inventory,
                            const char *word)
{
    const char *slash = strrchr(word, '/');
    filter->name = slash ? slash + 1 : word;
    if (slash)
        filter->namespace = filter->copy = xstrndup(word, slash - word);
    VEC_EACH(each, inventory->workloads)
        if (text_equal((*each)->name, filter->name) &&
            (!filter->namespace || text_equal((*each)->namespace, filter->namespace))) {
            if (!text_equal(workload_group_name(*each), filter->name))
                filter->namespace = (*each)->namespace;
            filter->name = workload_group_name(*each);
            return;
        }
}

static void filter_init(struct filter *filter, const struct request *request,
                        const struct inventory *inventory)
{
    uint32_t now = time(NULL);
    *filter = (struct filter){request, request->namespace};
    if (request->since_seconds && request->since_seconds < now)
        filter->not_before = now - request->since_seconds;
    if (request->argument_count && ip_parse(request->arguments[0], &filter->parsed))
        filter->address = &filter->parsed;
    else if (request->argument_count)
        choose_workload(filter, inventory, request->arguments[0]);
}

static bool is_chosen_party(const struct filter *filter, const struct party *party)
{
    return party && (!filter->name || text_equal(party->last_seen->name, filter->name)) &&
           (!filter->namespace || text_equal(party->last_seen->namespace, filter->namespace));
}

static bool passes(const struct filter *filter, const struct flow_record *record)
{
    const struct flow_name *name = &record->name;
    const char *verdict = filter->request->verdict;
    if (record->last_seen < filter->not_before ||
        (filter->request->denied && name->reason == ALLOWED) ||
        (verdict && !text_equal(verdict, flow_verdict(name))))
        return false;
    if (filter->address && !ip_equal(&name->from.address, filter->address) &&
        !ip_equal(&name->to.address, filter->address))
        return false;
    return (!filter->name && !filter->namespace) || is_chosen_party(filter, name->from.party) ||
           is_chosen_party(filter, name->to.party);
}

static void add_json(struct buffer *out, const struct flow_record *record)
{
    buffer_text(out, "{");
    flow_add_json_name(out, &record->name);
    buffer_text(out, ",\"verdict\":\"");
    buffer_text(out, flow_verdict(&record->name));
    buffer_text(out, "\",\"reason\":\"");
    buffer_text(out, refusal_word(record->name.reason));
    buffer_text(out, "\",\"hint\":\"");
    buffer_text(out, flow_hint(record));
    buffer_text(out, "\"");
    flow_add_json_counts(out, record);
    buffer_text(out, record->name.folded ? ",\"folded\":true}" : ",\"folded\":false}");
}

struct widths {
    int from, to;
};

static const struct widths stream_widths = {STREAM_NAME_WIDTH, STREAM_NAME_WIDTH};

static void pad(struct buffer *out, int width, int used)
{
    buffer_spaces(out, (width > used ? width - used : 0) + COLUMN_GAP);
}

static void add_word(struct buffer *out, int width, const char *word)
{
    buffer_text(out, word);
    pad(out, width, (int)strlen(word));
}

static void add_count(struct buffer *out, int width, uint64_t count)
{
    size_t start = out->size;
    buffer_number(out, count);
    pad(out, width, (int)(out->size - start));
}

static void add_heading(struct buffer *out, struct widths widths)
{
    add_word(out, 20, "LAST SEEN");
    add_word(out, widths.from, "FROM");
    add_word(out, widths.to, "TO");
    buffer_text(out, "PROTOCOL  PORT   CONNECTIONS  PACKETS  BYTES       VERDICT     REASON\n");
}

static void add_line(struct buffer *out, const struct flow_record *record, struct widths widths)
{
    const struct flow_name *name = &record->name;
    const char *hint = flow_hint(record);
    flow_add_time(out, record->last_seen);
    buffer_spaces(out, COLUMN_GAP);
    pad(out, widths.from, flow_add_peer(out, name, FLOW_FROM));
    pad(out, widths.to, flow_add_peer(out, name, FLOW_TO));
    add_word(out, 8, flow_protocol(name).text);
    add_count(out, 5, name->port);
    add_count(out, 11, record->counts.connections);
    add_count(out, 7, record->counts.packets);
    add_count(out, 10, record->counts.bytes);
    add_word(out, 10, flow_verdict(name));
    buffer_text(out, refusal_word(name->reason));
    buffer_text(out, name->reason == ALLOWED ? "" : ": ");
    buffer_text(out, *hint ? hint : "-");
    buffer_text(out, "\n");
}

static int widen(int width, struct buffer *scratch, const struct flow_name *name,
                 enum flow_role role)
{
    scratch->size = 0;
    int needed = flow_add_peer(scratch, name, role);
    return needed > width && needed <= MAX_NAME_WIDTH ? needed : width;
}

static void add_table(struct buffer *out, const flow_list *list)
{
    AUTO(buffer_free) struct buffer scratch = {0};
    struct widths widths = {sizeof("FROM") - 1, sizeof("TO") - 1};
    VEC_EACH(record, *list) {
        widths.from = widen(widths.from, &scratch, &(*record)->name, FLOW_FROM);
        widths.to = widen(widths.to, &scratch, &(*record)->name, FLOW_TO);
    }
    add_heading(out, widths);
    VEC_EACH(record, *list)
        add_line(out, *record, widths);
}

static void add_array(struct buffer *out, const flow_list *list)
{
    buffer_text(out, "[");
    VEC_EACH(record, *list) {
        buffer_text(out, record == list->items ? "\n" : ",\n");
        add_json(out, *record);
    }
    buffer_text(out, list->count ? "\n]\n" : "]\n");
}

static void add_streamed(struct buffer *out, const struct request *request,
                         const struct flow_record *record)
{
    if (request->json) {
        add_json(out, record);
        buffer_text(out, "\n");
    } else {
        add_line(out, record, stream_widths);
    }
}

static void add_answer(struct buffer *out, const struct request *request, const flow_list *list)
{
    if (request->follow) {
        if (!request->json)
            add_heading(out, stream_widths);
        VEC_EACH(record, *list)
            add_streamed(out, request, *record);
    } else if (request->json) {
        add_array(out, list);
    } else if (list->count) {
        add_table(out, list);
    } else {
        buffer_text(out, request->denied ? "No refused flows.\n" : "No flows.\n");
    }
}

void flows_follow(struct reply *reply, const struct request *request,
                  const struct inventory *inventory, const struct flow_record *seen)
{
    AUTO(filter_free) struct filter filter;
    filter_init(&filter, request, inventory);
    if (!passes(&filter, seen))
        return;
    add_streamed(reply_begin_text(reply), request, seen);
    reply_end_text(reply);
}

const struct history *call_history(struct call *call)
{
    const struct history *history = call->backend->history(call->backend->context);
    if (history->lost) {
        AUTO_FREE char *warning =
            xasprintf("%" PRIu64 " packets are missing here: the kernel had no room to count them",
                      history->lost);
        reply_warning(call->reply, warning);
    }
    return history;
}

enum exit_status verb_flows(struct call *call)
{
    flow_list list = history_list(call_history(call));
    AUTO(filter_free) struct filter filter;
    filter_init(&filter, call->request, call->backend->world->inventory);
    uint32_t kept = 0;
    VEC_EACH(record, list)
        if (passes(&filter, *record))
            list.items[kept++] = *record;
    list.count = kept;
    add_answer(reply_begin_text(call->reply), call->request, &list);
    reply_end_text(call->reply);
    VEC_FREE(list);
    return STATUS_YES;
}
