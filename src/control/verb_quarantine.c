#include "control/verbs.h"

enum exit_status verb_quarantine(struct call *call)
{
    return fail(&call->error, STATUS_BAD_INPUT, "quarantine is not built yet");
}
