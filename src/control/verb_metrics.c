#include "control/verbs.h"

enum exit_status verb_metrics(struct call *call)
{
    return fail(&call->error, STATUS_BAD_INPUT, "metrics is not built yet");
}
