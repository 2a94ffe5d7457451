// As much of HTTP as a scrape needs: one request a connection, and no body.
#pragma once

#include "base/buffer.h"

struct page_source {
    void *context;
    const struct buffer *(*page)(void *context);
};

// Adds the whole answer to what has arrived so far, or returns false if more is to come.
// No byte of the request goes into the answer.
bool http_answer(const char *request, size_t size, size_t max_size, struct page_source source,
                 struct buffer *answer);
