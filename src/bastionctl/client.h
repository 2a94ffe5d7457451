// One exchange with the daemon.
#pragma once

#include "bastionctl/command.h"

struct row_sink {
    void *context;
    // Takes the row over. A failure ends the exchange.
    int (*take)(void *context, cJSON *row, struct error *error);
};

// Leaves `error` empty unless there is something to tell the user.
enum exit_status ask_daemon(const struct command *command, struct row_sink sink,
                            struct error *error);
