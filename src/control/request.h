// Puts a request together from the pieces in which it arrives.
#pragma once

#include <sys/uio.h>

#include "bastion/protocol.h"
#include "policy/reader.h"

// A zeroed one is ready to receive. Its strings point into `body`.
struct request {
    struct request_header header;
    char *body;
    size_t received;

    const char *verb;
    const char *namespace, *verdict, *format; // may be NULL
    const char *arguments[REQUEST_MAX_ARGUMENTS];
    unsigned argument_count;
    source_list files;
    unsigned long wait_ms, since_seconds;
    bool dry_run, follow, json, denied, generate, lift, external;
};

// Where the next bytes go. It is empty once the request is whole.
struct iovec request_space(struct request *request);
// Takes note of `count` bytes that were written there. After a failure, only free the request.
int request_advance(struct request *request, size_t count, struct error *error);
// Leaves it zeroed.
void request_free(struct request *request);
