#include "base/log.h"
#include "base/text.h"
#include "control/marking.h"

static void warn_of_packet_sockets(struct call *call, const struct workload *workload)
{
    AUTO_FREE char *text =
        xasprintf("%s/%s has NET_RAW in the host's network, so a packet socket can still send and "
                  "read on the host's uplink; stop the container to end that",
                  workload->namespace, workload->name);
    reply_warning(call->reply, text);
}

// Fails if a workload of that name is not as it was asked to be.
static int check_outcome(struct call *call, const struct mark *mark)
{
    const struct control_backend *backend = call->backend;
    VEC_EACH(each, backend->world->inventory->workloads) {
        const struct workload *workload = *each;
        if (!mark_covers(mark, workload))
            continue;
        if (call->request->lift && workload->quarantined)
            return fail(&call->error, -EPERM,
                        "%s/%s stays cut off by the quarantine of %s/%s; lift that too",
                        workload->namespace, workload->name, workload->namespace,
                        text_equal(mark->name, workload->name) ? workload->service
                                                               : workload->name);
        if (!call->request->lift && workload->can_capture)
            warn_of_packet_sockets(call, workload);
        const char *gap = workload->unprotected ?: backend->unprotected(backend->context, workload);
        if (!call->request->lift && gap)
            return fail(&call->error, -EAGAIN,
                        "the quarantine is stored, but %s/%s may not be cut off: %s",
                        workload->namespace, workload->name, gap);
    }
    return 0;
}

enum exit_status verb_quarantine(struct call *call)
{
    struct mark_store *marks = call->backend->marks;
    bool lift = call->request->lift;
    if (call->request->argument_count != 1)
        return fail(&call->error, STATUS_BAD_INPUT, "quarantine needs one WORKLOAD");
    AUTO(mark_free) struct mark mark = {0};
    if (marking_find(call, call->request->arguments[0], &mark))
        return STATUS_BAD_INPUT;

    int err = mark_store_quarantine(marks, mark.namespace, mark.name, !lift, &call->error);
    if (mark.quarantined == lift)
        log_info("%s/%s is %s", mark.namespace, mark.name,
                 lift ? "no longer quarantined" : "quarantined");
    if (marks->limitation)
        reply_warning(call->reply, marks->limitation);
    if (err)
        return fail(&call->error, STATUS_NO, "the change is stored, but may not be in force: %s",
                    call->error.text);
    if (check_outcome(call, &mark))
        return STATUS_NO;
    marking_reply(call, &mark);
    return STATUS_YES;
}
