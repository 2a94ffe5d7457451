// The daemon's figures, in Prometheus' text format. docs/metrics.md lists them.
#pragma once

#include "base/buffer.h"
#include "control/control.h"

void metrics_write(const struct control_backend *backend, struct buffer *out);
