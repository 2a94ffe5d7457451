// Sends each input to the real control server, which must answer with lines of JSON, and text
// that steers no terminal.
#include <assert.h>
#include <cjson/cJSON.h>

#include "bastion/protocol.h"
#include "unit/control/mock_daemon.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct mock_daemon *mock;

static void stop_mock(void)
{
    mock_daemon_free(mock);
}

static void start_mock(void)
{
    mock = mock_daemon_new();
    mock_daemon_refuse(mock, "shop/api", "shop/db", 80);
    mock_daemon_see(mock, "shop/api", "192.0.2.1", 443, ALLOWED, true);
    // So that no input depends on an earlier one.
    mock->refuses_objects = true;
    atexit(stop_mock);
}

static void assert_json_lines(const byte_list *reply)
{
    for (const char *line = reply->items, *end = line + reply->count; line < end;) {
        const char *newline = memchr(line, '\n', end - line);
        assert(newline);
        cJSON *message = cJSON_ParseWithLength(line, newline - line);
        assert(cJSON_IsObject(message));
        const cJSON *text = cJSON_GetObjectItem(message, "text");
        line = newline + 1;
        assert(!text || text->valueint <= end - line);
        for (int left = text ? text->valueint : 0; left; left--, line++)
            assert((unsigned char)*line >= ' ' || *line == '\n');
        cJSON_Delete(message);
    }
}

static void exchange(const struct request_header *header, const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = mock_daemon_connect(mock);
    mock_daemon_send(mock, fd, header, header ? sizeof(*header) : 0);
    mock_daemon_send(mock, fd, data, size);
    shutdown(fd, SHUT_WR);

    byte_list reply = {0};
    // A few turns of silence mean a follower, which the daemon does not hang up on.
    for (int silent_turns = 0; silent_turns < 4;) {
        char piece[4096];
        ssize_t count = read(fd, piece, sizeof(piece));
        if (count == 0 || (count < 0 && errno != EAGAIN))
            break;
        silent_turns = count < 0 ? silent_turns + 1 : 0;
        if (count < 0)
            mock_daemon_turn(mock);
        for (ssize_t i = 0; i < count; i++)
            VEC_PUSH(reply, piece[i]);
    }
    if (reply.count)
        assert_json_lines(&reply);
    VEC_FREE(reply);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!mock)
        start_mock();
    exchange(NULL, data, size);
    // Behind a true header, mutations get to the fields and the verbs.
    exchange(&(struct request_header){PROTOCOL_MAGIC, PROTOCOL_VERSION, size}, data, size);
    return 0;
}
