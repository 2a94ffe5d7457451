#pragma once

#include "bastionctl/command.h"
#include "policy/reader.h"

struct encoded_request {
    char *bytes; // the caller frees them
    size_t size;
};

// Fails if the daemon would find it too large.
int request_encode(const struct command *command, const source_list *files, uint64_t wait_ms,
                   struct encoded_request *request, struct error *error);
