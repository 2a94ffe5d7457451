// The command line: the verbs and options that exist, and what the user asked for.
#pragma once

#include <cjson/cJSON.h>

#include "base/error.h"
#include "base/vec.h"
#include "bastion/protocol.h"

enum option_id {
    OPTION_FILE,
    OPTION_DRY_RUN,
    OPTION_WAIT,
    OPTION_DENIED,
    OPTION_VERDICT,
    OPTION_SINCE,
    OPTION_FOLLOW,
    OPTION_GENERATE,
    OPTION_FORMAT,
    OPTION_LIFT,
    OPTION_EXTERNAL,
    OPTION_MODE,
    FIRST_GLOBAL_OPTION,
    OPTION_NAMESPACE = FIRST_GLOBAL_OPTION,
    OPTION_JSON,
    OPTION_RUN_DIR,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT,
};

#define OPTION_BIT(id) (1U << (id))

struct option_spec {
    const char *name;
    char letter;       // or 0
    const char *value; // what help calls its value, or its choices as a|b; NULL for a flag
    const char *help;
    enum field_tag field; // by which the daemon gets it as it was typed, if any
};

struct command {
    const struct verb *verb; // NULL if there is only --help or --version
    VEC(const char *) arguments;
    VEC(const char *) files;
    const char *run_dir, *namespace;
    const char *values[OPTION_COUNT];
    unsigned long wait_seconds, since_seconds;
    unsigned given; // OPTION_BIT of each option
};

struct example {
    const char *words, *purpose;
};

struct verb {
    const char *name, *synopsis, *summary, *details;
    struct example examples[3];
    unsigned options, required; // OPTION_BITs, besides the global ones
    unsigned min_arguments, max_arguments;
    // Further rules of usage, and what the daemon is told beyond what was typed. May be NULL.
    int (*prepare)(struct command *command, struct error *error);
    // Appends the rows of the answer if -f is given. Otherwise, or if it is NULL, the daemon does.
    enum exit_status (*run_locally)(const struct command *command, cJSON *rows,
                                    struct error *error);
    // The answer is a list, which people see as a table, or a single row. With neither, it is text.
    const struct table_layout *table;
    void (*print)(const cJSON *row);
};

extern const struct option_spec option_specs[OPTION_COUNT];
// Ends with one that has no name.
extern const struct verb verbs[];

// Sets `command->verb` if it can, even on failure.
int command_parse(struct command *command, int argc, char **argv, struct error *error);
void command_free(struct command *command);

static inline bool command_has(const struct command *command, enum option_id option)
{
    return command->given & OPTION_BIT(option);
}
