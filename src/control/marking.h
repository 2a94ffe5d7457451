// What `label`, `quarantine` and `status` share: whom a name stands for, and how a mark is shown.
#pragma once

#include "control/verbs.h"

// Gives a copy of the mark of NAME or NAMESPACE/NAME, which may be empty. The name must be that of
// a running workload, of its service, or of a mark, so that a slip of the pen is no silent success.
int marking_find(struct call *call, const char *text, struct mark *mark);
// With the names of the running workloads that it covers.
cJSON *marking_describe(const struct world *world, const struct mark *mark);
// Answers with what that name has now.
void marking_reply(struct call *call, const struct mark *named);
