// The answer of `advise`, for people and for programs.
#pragma once

#include "advise/advice.h"

void report_as_text(const struct advice *advice, struct buffer *out);
void report_as_json(struct advice *advice, struct buffer *out);
// An entry of that JSON's `legitimate`, `missing` or `review`.
void report_add_json_flow(struct buffer *out, struct judge *judge, const struct advised_flow *flow);
// The clients or the servers of an unused part: the one workload, or else as the rule has them.
// It is users' text.
void report_add_excess_end(struct buffer *out, const struct excess *excess, bool is_client);
