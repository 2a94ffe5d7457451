#include <fcntl.h>

#include "base/log.h"
#include "bastionctl/client.h"
#include "bastionctl/help.h"
#include "bastionctl/output.h"

static void print_answer(const struct command *command, const struct answer *answer)
{
    const struct verb *verb = command->verb;
    const cJSON *rows = answer->rows;
    print_buffer(&answer->text);
    if (!verb->table && !rows->child)
        return;
    if (command_has(command, OPTION_JSON))
        print_json(verb->table ? rows : rows->child);
    else if (verb->table)
        print_table(verb->table, rows);
    else if (verb->print)
        verb->print(rows->child);
}

// Reads all of the answer before it prints any, so that a slow pager holds nothing up.
static enum exit_status answer_verb(const struct command *command, struct error *error)
{
    const struct verb *verb = command->verb;
    struct answer answer = {must_allocate(cJSON_CreateArray())};
    enum exit_status status = verb->run_locally && command->files.count
                                  ? verb->run_locally(command, answer.rows, error)
                                  : ask_daemon(command, &answer, error);
    if (!*error->text)
        print_answer(command, &answer);
    cJSON_Delete(answer.rows);
    buffer_free(&answer.text);
    return status;
}

static enum exit_status run(const struct command *command, struct error *error)
{
    // With standard output closed, the socket would get its number, and the output with it.
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0)
        return fail(error, STATUS_BAD_INPUT, "standard output is closed");

    enum exit_status status = STATUS_YES;
    if (command_has(command, OPTION_VERSION))
        print_line("bastionctl " BASTION_VERSION);
    else if (command_has(command, OPTION_HELP))
        print_help(command->verb);
    else
        status = answer_verb(command, error);
    return !*error->text && output_flush(error) ? STATUS_BAD_INPUT : status;
}

int main(int argc, char **argv)
{
    AUTO(command_free) struct command command = {0};
    struct error error = {0};
    if (command_parse(&command, argc, argv, &error)) {
        log_error("%s", error.text);
        print_usage_hint(command.verb);
        return STATUS_BAD_INPUT;
    }

    enum exit_status status = run(&command, &error);
    if (*error.text)
        log_error("%s", error.text);
    return status;
}
