// The answer to `connectivity`, as a table or as JSON. It may have millions of rows.
#pragma once

#include "base/buffer.h"
#include "model/world.h"

struct connectivity_options {
    const char *namespace; // only rows with an end in it; may be NULL
    bool json, external;
    // Called now and then with the text so far, which is then dropped. May be NULL.
    void (*drain)(const struct buffer *text);
};

void connectivity_report(const struct world *world, const struct connectivity_options *options,
                         struct buffer *out);
