#include "control/verbs.h"

enum exit_status verb_advise(struct call *call)
{
    return fail(&call->error, STATUS_BAD_INPUT, "advise is not built yet");
}
