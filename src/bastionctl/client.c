#include "bastionctl/client.h"

#include <poll.h>
#include <sys/time.h>

#include "base/log.h"
#include "base/loop.h"
#include "bastionctl/encode.h"
#include "bastionctl/files.h"
#include "bastionctl/output.h"

// How long a daemon that has accepted the request may stay silent, beyond any --wait.
#define ANSWER_TIMEOUT_SECONDS 60
#define RECONNECT_PAUSE_MS 25

static int connect_to_daemon(const struct command *command, struct error *error)
{
    struct sockaddr_un address;
    if (!control_address(command->run_dir, &address))
        return fail(error, -ENAMETOOLONG, "%s is too long a path to hold a socket",
                    command->run_dir);

    struct timeval timeout = {.tv_sec = ANSWER_TIMEOUT_SECONDS + (time_t)command->wait_seconds};
    struct timeval read_timeout =
        command_has(command, OPTION_FOLLOW) ? (struct timeval){0} : timeout;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &read_timeout, sizeof(read_timeout)))
        return fail_errno(error, "cannot create a socket");
    if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
        return MOVE_FD(fd);

    if (errno == EACCES)
        return fail(error, -EACCES, "only root may use %s; try sudo", address.sun_path);
    if (errno == ENOENT || errno == ECONNREFUSED)
        return fail(error, -ECONNREFUSED, "bastiond is not running: nothing listens on %s",
                    address.sun_path);
    return fail_errno(error, "cannot connect to %s", address.sun_path);
}

// A daemon that stops reading has usually said why, so a failure is left to show in the reply.
static void send_request(int fd, const struct encoded_request *request)
{
    for (size_t sent = 0; sent < request->size;) {
        ssize_t count = send(fd, request->bytes + sent, request->size - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return;
        sent += count > 0 ? count : 0;
    }
}

static void delete_json(cJSON **json)
{
    cJSON_Delete(*json);
}

struct reading_reply {
    FILE *stream;
    struct answer *answer;
    bool follows;
};

// Text that is cut short leaves the stream at its end, which the caller reports.
static int take_text(const struct reading_reply *reply, size_t size, struct error *error)
{
    struct buffer *text = &reply->answer->text;
    buffer_grow(text, size);
    text->size += fread(text->bytes + text->size, 1, size, reply->stream);
    if (!reply->follows)
        return 0;
    print_buffer(text);
    buffer_free(text);
    return output_flush(error);
}

// Returns whether the reply goes on. If not, `*status` is set.
static bool take_line(const char *line, const struct reading_reply *reply, enum exit_status *status,
                      struct error *error)
{
    AUTO(delete_json) cJSON *message = cJSON_Parse(line);
    cJSON *row = cJSON_DetachItemFromObject(message, "row");
    if (row)
        return cJSON_AddItemToArray(reply->answer->rows, row);
    const cJSON *size = cJSON_GetObjectItem(message, "text");
    if (cJSON_IsNumber(size) && size->valueint >= 0) {
        *status = STATUS_BAD_INPUT;
        return !take_text(reply, size->valueint, error);
    }
    const char *warning = cJSON_GetStringValue(cJSON_GetObjectItem(message, "warning"));
    if (warning) {
        log_warn("%s", warning);
        return true;
    }

    const cJSON *code = cJSON_GetObjectItem(message, "exit");
    const char *why = cJSON_GetStringValue(cJSON_GetObjectItem(message, "error"));
    if (!cJSON_IsNumber(code) || code->valueint < STATUS_YES || code->valueint > STATUS_NO_DAEMON) {
        *status = fail(error, STATUS_NO_DAEMON, "bastiond's answer is garbled or cut short");
        return false;
    }
    *status = fail(error, code->valueint, "%s", why ? why : "");
    return false;
}

static void close_stream(FILE **stream)
{
    fclose(*stream);
}

static enum exit_status read_reply(int fd, struct reading_reply reply, struct error *error)
{
    AUTO(close_stream) FILE *stream = must_allocate(fdopen(fd, "r"));
    reply.stream = stream;
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    enum exit_status status = STATUS_NO_DAEMON;
    while (getline(&line, &capacity, stream) > 0)
        if (!take_line(line, &reply, &status, error))
            return status;
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not see AUTO_FREE
    if (ferror(stream) && errno == EAGAIN)
        return fail(error, STATUS_NO_DAEMON, "bastiond does not answer");
    return fail(error, STATUS_NO_DAEMON, "bastiond closed the connection before it had finished");
}

// Closes `fd`.
static enum exit_status exchange(int fd, const struct encoded_request *request,
                                 struct reading_reply reply, struct error *error)
{
    send_request(fd, request);
    return read_reply(fd, reply, error);
}

static uint64_t time_left(uint64_t deadline_ms)
{
    uint64_t now = monotonic_ms();
    return deadline_ms > now ? deadline_ms - now : 0;
}

enum exit_status ask_daemon(const struct command *command, struct answer *answer,
                            struct error *error)
{
    AUTO(sources_free) source_list files = {0};
    if (files_load(command, &files, error))
        return STATUS_BAD_INPUT;

    const struct reading_reply reply = {NULL, answer, command_has(command, OPTION_FOLLOW)};
    // --wait outlasts a daemon that is not there yet, or that restarts meanwhile.
    uint64_t deadline_ms = monotonic_ms() + command->wait_seconds * 1000;
    for (;;) {
        struct encoded_request request;
        if (request_encode(command, &files, time_left(deadline_ms), &request, error))
            return STATUS_BAD_INPUT;
        int fd = connect_to_daemon(command, error);
        enum exit_status status = fd < 0 ? STATUS_NO_DAEMON : exchange(fd, &request, reply, error);
        free(request.bytes);

        bool hopeless = fd < 0 && fd != -ECONNREFUSED;
        if (status != STATUS_NO_DAEMON || hopeless || !time_left(deadline_ms))
            return status;
        poll(NULL, 0, RECONNECT_PAUSE_MS);
    }
}
