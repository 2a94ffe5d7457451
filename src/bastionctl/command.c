#include "bastionctl/command.h"

#include <getopt.h>

#include "base/text.h"
#include "policy/spelling.h"

#define MAX_TYPOS 2

// What getopt_long returns for a word that is no option, and for an option that has no letter.
#define PLAIN_WORD 1
#define LONG_ONLY 256

const struct option_spec option_specs[OPTION_COUNT] = {
    [OPTION_FILE] = {"filename", 'f', "PATH",
                     "A file, a folder (recursively) or - for standard input; may be repeated"},
    [OPTION_DRY_RUN] = {"dry-run", 0, NULL, "Say what would change, and store nothing",
                        FIELD_DRY_RUN},
    [OPTION_WAIT] = {"wait", 0, "SECONDS", "Wait this long for the daemon to start and be ready"},
    [OPTION_DENIED] = {"denied", 0, NULL, "Show only what policy or a guard refused", FIELD_DENIED},
    [OPTION_VERDICT] = {"verdict", 0, "allow|deny|would-deny", "Show only flows with that verdict",
                        FIELD_VERDICT},
    [OPTION_SINCE] = {"since", 0, "AGE", "Show only what was seen within 90s, 15m, 2h or 7d"},
    [OPTION_FOLLOW] = {"follow", 0, NULL, "Go on to print flows as they happen", FIELD_FOLLOW},
    [OPTION_GENERATE] = {"generate", 0, NULL, "Print the policy that allows just what was in use",
                         FIELD_GENERATE},
    [OPTION_FORMAT] = {"format", 0, "dot|mermaid|html", "The kind of picture", FIELD_FORMAT},
    [OPTION_LIFT] = {"lift", 0, NULL, "End the quarantine", FIELD_LIFT},
    [OPTION_EXTERNAL] = {"external", 0, NULL, "Also list ranges of outside addresses",
                         FIELD_EXTERNAL},
    [OPTION_MODE] = {"mode", 0, "standard|strict", "With -f, the mode to judge in"},
    [OPTION_NAMESPACE] = {"namespace", 'n', "NAMESPACE", "Look or act in this namespace",
                          FIELD_NAMESPACE},
    [OPTION_JSON] = {"json", 0, NULL, "Print JSON, for scripts", FIELD_JSON},
    [OPTION_RUN_DIR] = {"run-dir", 0, "DIR",
                        "The daemon's folder (default: $BASTION_RUN_DIR, else " DEFAULT_RUN_DIR
                        ")"},
    [OPTION_HELP] = {"help", 'h', NULL, "Show help, also for one verb"},
    [OPTION_VERSION] = {"version", 0, NULL, "Show the version"},
};

struct getopt_tables {
    char letters[2 * OPTION_COUNT + 3];
    struct option names[OPTION_COUNT + 1];
};

static int option_code(int id)
{
    return option_specs[id].letter ? option_specs[id].letter : LONG_ONLY + id;
}

// OPTION_COUNT if there is none.
static enum option_id option_with_code(int code)
{
    int id = 0;
    while (id < OPTION_COUNT && option_code(id) != code)
        id++;
    return id;
}

static struct getopt_tables make_getopt_tables(void)
{
    // "-" keeps words in their order whatever POSIXLY_CORRECT says; ":" leaves messages to us.
    struct getopt_tables tables = {.letters = "-:"};
    char *next = strchr(tables.letters, '\0');
    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = &option_specs[id];
        tables.names[id] = (struct option){
            spec->name, spec->value ? required_argument : no_argument, NULL, option_code(id)};
        if (spec->letter)
            *next++ = spec->letter;
        if (spec->letter && spec->value)
            *next++ = ':';
    }
    return tables;
}

static int take_verb(struct command *command, const char *word, struct error *error)
{
    const char *nearest = NULL;
    unsigned least = MAX_TYPOS + 1;
    for (const struct verb *verb = verbs; verb->name; verb++) {
        if (text_equal(verb->name, word)) {
            command->verb = verb;
            return 0;
        }
        unsigned distance = spelling_distance(word, verb->name);
        if (distance < least) {
            least = distance;
            nearest = verb->name;
        }
    }
    if (nearest)
        return fail(error, -EINVAL, "unknown verb '%s'; did you mean '%s'?", word, nearest);
    return fail(error, -EINVAL, "unknown verb '%s'", word);
}

static int take_word(struct command *command, const char *word, struct error *error)
{
    if (command->verb)
        VEC_PUSH(command->arguments, word);
    else if (text_equal(word, "help"))
        command->given |= OPTION_BIT(OPTION_HELP);
    else
        return take_verb(command, word, error);
    return 0;
}

static bool is_among(const char *value, const char *choices)
{
    AUTO_FREE char *list = xasprintf("|%s|", choices), *item = xasprintf("|%s|", value);
    return !strchr(value, '|') && strstr(list, item);
}

static int take_age(struct command *command, const char *value, struct error *error)
{
    static const unsigned long seconds[] = {1, 60, 3600, 86400};
    if (text_to_amount(value, "smhd", seconds, REQUEST_MAX_SINCE_SECONDS,
                       &command->since_seconds) &&
        command->since_seconds)
        return 0;
    return fail(error, -EINVAL, "--since takes an age such as 90s, 15m, 2h or 7d, not '%s'", value);
}

static int take_option(struct command *command, enum option_id id, const char *value,
                       struct error *error)
{
    command->given |= OPTION_BIT(id);
    if (!option_specs[id].value)
        return 0;
    // An unset shell variable must not quietly widen a command to the default.
    if (!value || !*value)
        return fail(error, -EINVAL, "--%s needs a value", option_specs[id].name);

    if (strchr(option_specs[id].value, '|') && !is_among(value, option_specs[id].value))
        return fail(error, -EINVAL, "--%s takes %s, not '%s'", option_specs[id].name,
                    option_specs[id].value, value);

    command->values[id] = value;
    if (id == OPTION_FILE)
        VEC_PUSH(command->files, value);
    else if (id == OPTION_NAMESPACE)
        command->namespace = value;
    else if (id == OPTION_RUN_DIR)
        command->run_dir = value;
    else if (id == OPTION_SINCE)
        return take_age(command, value, error);
    else if (id == OPTION_WAIT &&
             !text_to_number(value, REQUEST_MAX_WAIT_SECONDS, &command->wait_seconds))
        return fail(error, -EINVAL, "--wait takes whole seconds, up to %u, not '%s'",
                    REQUEST_MAX_WAIT_SECONDS, value);
    return 0;
}

static int take_all(struct command *command, int argc, char **argv, struct error *error)
{
    struct getopt_tables tables = make_getopt_tables();
    int err = 0;
    while (!err) {
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, tables.letters, tables.names, NULL);
        if (code == -1)
            break;
        enum option_id id = option_with_code(code == ':' ? optopt : code);
        if (code == PLAIN_WORD)
            err = take_word(command, optarg, error);
        else if (id == OPTION_COUNT)
            err = fail(error, -EINVAL, "unknown option '%s'", word);
        else
            err = take_option(command, id, code == ':' ? NULL : optarg, error);
    }
    // What follows "--".
    while (!err && optind < argc)
        err = take_word(command, argv[optind++], error);
    return err;
}

static int check_usage(const struct command *command, struct error *error)
{
    const struct verb *verb = command->verb;
    for (int id = 0; id < FIRST_GLOBAL_OPTION; id++) {
        const char *name = option_specs[id].name;
        if (command_has(command, id) && !(verb->options & OPTION_BIT(id)))
            return fail(error, -EINVAL, "%s does not take --%s", verb->name, name);
        if (!command_has(command, id) && (verb->required & OPTION_BIT(id)))
            return fail(error, -EINVAL, "%s needs --%s", verb->name, name);
    }
    if (command->arguments.count > verb->max_arguments)
        return fail(error, -EINVAL, "unexpected argument '%s'",
                    command->arguments.items[verb->max_arguments]);
    if (command->arguments.count < verb->min_arguments)
        return fail(error, -EINVAL, "%s needs %u arguments", verb->name, verb->min_arguments);
    return 0;
}

int command_parse(struct command *command, int argc, char **argv, struct error *error)
{
    const char *run_dir = getenv("BASTION_RUN_DIR");
    *command = (struct command){.run_dir = run_dir && *run_dir ? run_dir : DEFAULT_RUN_DIR};
    int err = take_all(command, argc, argv, error);
    if (err || command_has(command, OPTION_HELP) || command_has(command, OPTION_VERSION))
        return err;
    if (!command->verb)
        return fail(error, -EINVAL, "no verb given");
    err = check_usage(command, error);
    return !err && command->verb->prepare ? command->verb->prepare(command, error) : err;
}

void command_free(struct command *command)
{
    VEC_FREE(command->arguments);
    VEC_FREE(command->files);
}
