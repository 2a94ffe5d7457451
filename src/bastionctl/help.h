#pragma once

#include "bastionctl/command.h"

// For the whole tool if `verb` is NULL.
void print_help(const struct verb *verb);
// One line for standard error, after a mistake.
void print_usage_hint(const struct verb *verb);
