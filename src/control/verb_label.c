#include "control/verbs.h"

enum exit_status verb_label(struct call *call)
{
    return fail(&call->error, STATUS_BAD_INPUT, "label is not built yet");
}
