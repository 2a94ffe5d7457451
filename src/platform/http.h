// GET requests for JSON, in the event loop.
#pragma once

#include "base/loop.h"
#include "platform/json.h"

struct http;
struct http_request;

enum http_outcome {
    HTTP_DONE,
    HTTP_PARTIAL, // whole, but for objects that could not be read
    HTTP_ABSENT,
    HTTP_FAILED,
};

struct http_handler {
    void *context;
    // For each object of a successful answer, as it arrives. It must not start or cancel requests.
    void (*object)(void *context, const cJSON *object);
    // The request is freed by now. `why` explains any outcome but HTTP_DONE.
    void (*finished)(void *context, enum http_outcome outcome, const char *why);
};

int http_new(struct http **http, struct loop *loop, const char *socket_path, struct error *error);
// Cancel the requests first.
void http_free(struct http *http);

// `path` is already escaped. A timeout of 0 is for a stream without end.
struct http_request *http_get(struct http *http, const char *path, long timeout_ms,
                              struct http_handler handler);
// Takes NULL. The handler hears no more.
void http_cancel(struct http_request *request);
