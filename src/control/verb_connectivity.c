#include "control/verbs.h"

enum exit_status verb_connectivity(struct call *call)
{
    return fail(&call->error, STATUS_BAD_INPUT, "connectivity is not built yet");
}
