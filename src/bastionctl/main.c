#include <fcntl.h>
#include <locale.h>

#include "base/log.h"
#include "bastionctl/client.h"
#include "bastionctl/help.h"
#include "bastionctl/output.h"

static int collect_row(void *rows, cJSON *row, UNUSED struct error *error)
{
    cJSON_AddItemToArray(rows, row);
    return 0;
}

static void print_answer(const struct command *command, const cJSON *rows)
{
    const struct verb *verb = command->verb;
    if (command_has(command, OPTION_JSON))
        print_json(verb->table ? rows : rows->child, false);
    else if (verb->table)
        print_table(verb->table, rows);
    else
        verb->print(rows->child);
}

// Reads all of the answer before it prints any, so that a slow pager holds nothing up.
static enum exit_status answer_once(const struct command *command, struct error *error)
{
    const struct verb *verb = command->verb;
    cJSON *rows = must_allocate(cJSON_CreateArray());
    enum exit_status status =
        verb->run_locally ? verb->run_locally(command, rows, error)
                          : ask_daemon(command, (struct row_sink){rows, collect_row}, error);
    if (!*error->text && (verb->table || rows->child))
        print_answer(command, rows);
    cJSON_Delete(rows);
    return status;
}

struct stream {
    const struct command *command;
    bool has_heading;
};

static int stream_row(void *context, cJSON *row, struct error *error)
{
    struct stream *stream = context;
    if (command_has(stream->command, OPTION_JSON)) {
        print_json(row, true);
    } else {
        if (!stream->has_heading)
            print_streamed_row(stream->command->verb->table, NULL);
        stream->has_heading = true;
        print_streamed_row(stream->command->verb->table, row);
    }
    cJSON_Delete(row);
    return output_flush(error);
}

static enum exit_status run(const struct command *command, struct error *error)
{
    // With standard output closed, the socket would get its number, and the output with it.
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0)
        return fail(error, STATUS_BAD_INPUT, "standard output is closed");

    enum exit_status status = STATUS_YES;
    struct stream stream = {.command = command};
    if (command_has(command, OPTION_VERSION))
        print_line("bastionctl " BASTION_VERSION);
    else if (command_has(command, OPTION_HELP))
        print_help(command->verb);
    else if (command_has(command, OPTION_FOLLOW))
        status = ask_daemon(command, (struct row_sink){&stream, stream_row}, error);
    else
        status = answer_once(command, error);
    return !*error->text && output_flush(error) ? STATUS_BAD_INPUT : status;
}

int main(int argc, char **argv)
{
    // Names and labels are UTF-8, whatever the user's locale.
    setlocale(LC_CTYPE, "C.UTF-8");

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
