// `explain` and `connectivity` on the workloads that the files describe.
#pragma once

#include "bastionctl/command.h"

int offline_check_usage(struct command *command, struct error *error);
enum exit_status offline_explain(const struct command *command, cJSON *rows, struct error *error);
// Prints as it goes, since the answer may be far larger than the files.
enum exit_status offline_connectivity(const struct command *command, cJSON *rows,
                                      struct error *error);
