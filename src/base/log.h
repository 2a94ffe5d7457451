// One line a message on standard error, made printable.
#pragma once

#include "base/scope.h"

PRINTF(2) void log_line(const char *level, const char *format, ...);

#define log_info(...) log_line("", __VA_ARGS__)
#define log_warn(...) log_line("warning: ", __VA_ARGS__)
#define log_error(...) log_line("error: ", __VA_ARGS__)
