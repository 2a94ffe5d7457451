// The handlers of bastionctl's verbs. Each describes its answer as rows of JSON, or as text.
#pragma once

#include "control/control.h"
#include "control/reply.h"
#include "control/request.h"

#define ENGINE_IS_SLOW "the engine has not answered in time, so recent changes may be missing"

struct call {
    const struct control_backend *backend;
    const struct request *request;
    struct reply *reply;
    bool caught_up;     // false if the wait for the engine ran out
    struct error error; // if set, shown to the user with any status but STATUS_YES
};

enum exit_status verb_status(struct call *call);
enum exit_status verb_workloads(struct call *call);
enum exit_status verb_apply(struct call *call);
enum exit_status verb_delete(struct call *call);
enum exit_status verb_get(struct call *call);
enum exit_status verb_reload(struct call *call);
enum exit_status verb_explain(struct call *call);
enum exit_status verb_flows(struct call *call);
enum exit_status verb_connectivity(struct call *call);
enum exit_status verb_advise(struct call *call);
enum exit_status verb_graph(struct call *call);
enum exit_status verb_metrics(struct call *call);
enum exit_status verb_label(struct call *call);
enum exit_status verb_quarantine(struct call *call);

// With all that the kernel has counted so far. Warns the client if some counts were lost.
const struct history *call_history(struct call *call);
// Adds a line for a follower, unless its request leaves that flow out.
void flows_follow(struct reply *reply, const struct request *request,
                  const struct inventory *inventory, const struct flow_record *seen);
