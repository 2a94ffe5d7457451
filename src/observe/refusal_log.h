// Logs refusals, with the rule or guard behind each, at a rate that no sender can raise or use up.
#pragma once

#include "model/world.h"
#include "observe/history.h"

// In each minute.
#define LOG_LINES_PER_SENDER 5
#define LOG_LINES 60

// A zeroed one is ready.
struct refusal_log {
    uint32_t since;
    struct table logged;  // the rows of this minute
    struct table senders; // how many of them each has
    uint64_t left_out;
};

void refusal_log_add(struct refusal_log *log, const struct world *world,
                     const struct tally_key *key, const struct flow_record *seen);
void refusal_log_free(struct refusal_log *log);
