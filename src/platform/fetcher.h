// Keeps asking for resources until they are read: one request at a time for each, so that answers
// come in order, and again if it was wanted anew in the meantime.
#pragma once

#include "base/vec.h"
#include "platform/http.h"

struct fetcher;

struct fetch {
    const struct resource *resource;
    char *id;
    uint64_t asked_ns; // the answer is no older than this
};

// A kind of thing to fetch. The path is `before`, an id, then `after`.
struct resource {
    const char *before, *after;
    const char *root; // NULL for the fetcher's
    // The server may sit on the request while the thing is busy.
    bool may_block;
    // A missing one is news, not a failure.
    bool may_be_absent;
    // Returns false if the object is malformed.
    bool (*object)(void *context, const struct fetch *fetch, const cJSON *object);
    // Called for HTTP_DONE, HTTP_PARTIAL and HTTP_ABSENT. May be NULL.
    void (*finished)(void *context, const struct fetch *fetch, enum http_outcome outcome);
};

enum fetch_need {
    FETCH_AWAITED, // the fetcher is busy until it ends
    FETCH_IN_BACKGROUND,
};

// Each path starts with `root`. `progressed` is called when a fetch ends or stops being awaited.
struct fetcher *fetcher_new(struct loop *loop, struct http *http, const char *root,
                            void (*progressed)(void *context), void *context);
// Not from one of its own callbacks.
void fetcher_free(struct fetcher *fetcher);

void fetcher_want(struct fetcher *fetcher, const struct resource *resource, const char *id,
                  enum fetch_need need);
// Tries at once those that wait for another try.
void fetcher_retry_now(struct fetcher *fetcher);
// Whether it is waiting, under way, or due to be tried again.
bool fetcher_has(const struct fetcher *fetcher, const struct resource *resource, const char *id);
// Fetches that failed, or that the server has sat on for long, do not count.
bool fetcher_is_busy(const struct fetcher *fetcher);
void fetcher_report_failures(const struct fetcher *fetcher, const char *server,
                             string_list *problems);
