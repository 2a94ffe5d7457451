#include "control/verbs.h"
#include "query/explanation.h"

enum exit_status verb_explain(struct call *call)
{
    if (call->request->argument_count != 3)
        return fail(&call->error, STATUS_BAD_INPUT, "explain needs FROM, TO and PORT");
    if (!call->caught_up)
        reply_warning(call->reply, ENGINE_IS_SLOW);

    struct query_scope scope = {call->backend->world, .namespace = call->request->namespace};
    cJSON *row = NULL;
    enum exit_status status =
        explanation_make(&scope, call->request->arguments, &row, &call->error);
    if (row)
        reply_row(call->reply, row);
    return status;
}
