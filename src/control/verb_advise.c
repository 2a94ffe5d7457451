#include "advise/generate.h"
#include "advise/report.h"
#include "control/verbs.h"

static void answer_with_policy(struct call *call, struct advice *advice)
{
    struct generated generated =
        generate_policy(advice, call->request->json, reply_begin_text(call->reply));
    reply_end_text(call->reply);
    if (!generated.allowed)
        reply_warning(call->reply, "no flow in use has been recorded, so this allows nothing");
    // YAML lists them in its comments.
    if (generated.left_out && call->request->json)
        reply_warning(call->reply, "some flows get no rule; run this without --json to see them");
}

enum exit_status verb_advise(struct call *call)
{
    if (!call->caught_up)
        reply_warning(call->reply, ENGINE_IS_SLOW);
    AUTO(advice_free) struct advice advice;
    const struct history *history = call_history(call);
    if (call->request->generate) {
        advice_init_unjudged(&advice, call->backend->world, history, call->request->namespace);
        answer_with_policy(call, &advice);
        return STATUS_YES;
    }
    advice_init(&advice, call->backend->world, history, call->request->namespace);
    struct buffer *out = reply_begin_text(call->reply);
    if (call->request->json)
        report_as_json(&advice, out);
    else
        report_as_text(&advice, out);
    reply_end_text(call->reply);
    return STATUS_YES;
}
