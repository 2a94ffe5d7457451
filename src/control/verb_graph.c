#include "base/text.h"
#include "control/verbs.h"
#include "graph/formats.h"
#include "graph/from_advice.h"

static const struct format {
    const char *name;
    void (*write)(struct buffer *out, const struct graph *graph);
} formats[] = {
    {"dot", graph_write_dot},
    {"mermaid", graph_write_mermaid},
    {"html", graph_write_html},
};

static const struct format *format_named(const char *name)
{
    for (size_t i = 0; name && i < ARRAY_SIZE(formats); i++)
        if (text_equal(formats[i].name, name))
            return &formats[i];
    return NULL;
}

enum exit_status verb_graph(struct call *call)
{
    const struct format *format = format_named(call->request->format);
    if (!format)
        return fail(&call->error, STATUS_BAD_INPUT, "--format must be dot, mermaid or html");

    AUTO(advice_free) struct advice advice;
    advice_init(&advice, call->backend->world, call_history(call), call->request->namespace);
    AUTO(graph_free) struct graph graph = {0};
    graph_from_advice(&graph, &advice);

    struct buffer *out = reply_begin_text(call->reply);
    size_t start = out->size;
    format->write(out, &graph);
    bool exceeds_mermaid =
        graph.edges.count > MERMAID_MOST_EDGES || out->size - start > MERMAID_MOST_BYTES;
    reply_end_text(call->reply);
    if (format->write == graph_write_mermaid && exceeds_mermaid)
        reply_warning(call->reply, "this is more than Mermaid draws by default; "
                                   "narrow it with -n, or use --format html");
    return STATUS_YES;
}
