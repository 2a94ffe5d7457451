// Flows as an aligned list for people, with those that are alike on one line.
#pragma once

#include "advise/advised_flow.h"

#define LISTING_COLUMNS 4

// Cells hold users' text as it is.
struct listing_line {
    char *cells[LISTING_COLUMNS];
};

// Set `limit`, and zero the rest.
struct listing {
    uint32_t limit, left_out;
    VEC(struct listing_line) lines;
};

// Leaves the list empty. `reason`, unless NULL, is said of each in place of its own.
void listing_take_flows(struct listing *listing, const struct cast *cast, flow_refs *flows,
                        const char *reason);
// Indented, and fit for a terminal. Leaves the listing empty.
void listing_flush(struct listing *listing, struct buffer *out);
// Such as "1 flow" or "2 flows".
void add_count(struct buffer *out, uint64_t count, const char *noun);
// In its two largest units, such as "3 hours 5 minutes".
void add_duration(struct buffer *out, uint64_t seconds);
