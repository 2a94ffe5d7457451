#include "control/verbs.h"
#include "query/connectivity_report.h"

enum exit_status verb_connectivity(struct call *call)
{
    const struct request *request = call->request;
    if (!call->caught_up)
        reply_warning(call->reply, ENGINE_IS_SLOW);
    if (call->backend->world->mode == MODE_AUDIT)
        reply_warning(call->reply, "in audit mode, what policy refuses passes too");
    struct connectivity_options options = {request->namespace, request->json, request->external};
    connectivity_report(call->backend->world, &options, reply_begin_text(call->reply));
    reply_end_text(call->reply);
    return STATUS_YES;
}
