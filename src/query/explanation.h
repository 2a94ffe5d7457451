// The answer to `explain`, in the daemon or offline.
#pragma once

#include <cjson/cJSON.h>

#include "bastion/protocol.h"
#include "query/ends.h"

// `words` are FROM, TO and PORT. Unless they are bad input, the caller gets `*row` to delete.
enum exit_status explanation_make(const struct query_scope *scope, const char *const words[3],
                                  cJSON **row, struct error *error);
