// The files that -f names.
#pragma once

#include "bastionctl/command.h"
#include "policy/reader.h"

int files_load(const struct command *command, source_list *sources, struct error *error);
// The verb `check`.
enum exit_status files_check(const struct command *command, cJSON *rows, struct error *error);
