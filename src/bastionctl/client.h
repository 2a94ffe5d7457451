// One exchange with the daemon.
#pragma once

#include "base/buffer.h"
#include "bastionctl/command.h"

struct answer {
    cJSON *rows; // an array
    struct buffer text;
};

// Leaves `error` empty unless there is something to tell the user.
// With --follow it prints text as that comes.
enum exit_status ask_daemon(const struct command *command, struct answer *answer,
                            struct error *error);
