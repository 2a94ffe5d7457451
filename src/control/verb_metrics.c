#include "control/metrics.h"
#include "control/verbs.h"

enum exit_status verb_metrics(struct call *call)
{
    metrics_write(call->backend, reply_begin_text(call->reply));
    reply_end_text(call->reply);
    return STATUS_YES;
}
