// The answer of `advise --generate`.
#pragma once

#include "advise/advice.h"

struct generated {
    uint32_t allowed, left_out; // flows
};

// As YAML documents, or as one JSON List.
struct generated generate_policy(struct advice *advice, bool as_json, struct buffer *out);
