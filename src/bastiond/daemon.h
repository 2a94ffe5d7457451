// The two things that bastiond does.
#pragma once

#include "base/error.h"
#include "bastiond/options.h"

// Returns on SIGTERM or SIGINT.
int daemon_run(const struct options *options, struct error *error);
int cleanup_run(const struct options *options, struct error *error);
