#include "control/verbs.h"

enum exit_status verb_graph(struct call *call)
{
    return fail(&call->error, STATUS_BAD_INPUT, "graph is not built yet");
}
