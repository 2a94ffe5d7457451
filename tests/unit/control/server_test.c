// The socket, and clients that misbehave on it.
#include "unit/control/harness.h"

#include <poll.h>
#include <sys/stat.h>

#include "control/server.h"

static bool hung_up(int fd)
{
    struct pollfd watched = {.fd = fd};
    return poll(&watched, 1, 0) > 0;
}

static bool has_input(int fd)
{
    return recv(fd, &(char){0}, 1, MSG_PEEK) > 0;
}

static void assert_told(int fd, const char *part)
{
    RUN_UNTIL(hung_up(fd));
    char text[1024] = "";
    assert_true(read(fd, text, sizeof(text) - 1) > 0);
    assert_has(text, part);
}

static int send_and_free(byte_list *wire)
{
    int fd = mock_daemon_connect(mock);
    mock_daemon_send(mock, fd, wire->items, wire->count);
    VEC_FREE(*wire);
    return fd;
}

static int ask_for_flows(bool follow)
{
    byte_list wire = {0};
    wire_add_text(&wire, FIELD_VERB, "flows");
    wire_add_text(&wire, FIELD_JSON, "");
    if (follow)
        wire_add_text(&wire, FIELD_FOLLOW, "");
    return send_and_free(&wire);
}

// Enough that the answer to `flows` overflows a socket's buffer.
static void record_many_flows(void)
{
    for (int sender = 0; sender < 30; sender++) {
        AUTO_FREE char *name = xasprintf("shop/sender-%d", sender);
        for (int port = 1; port <= 100; port++)
            mock_daemon_refuse(mock, name, "shop/db", port);
    }
}

static void close_all(int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        close_fd(&fds[i]);
}

static void the_socket_is_private_whatever_the_umask(UNUSED void **state)
{
    control_free(MOVE(mock->control));
    assert_int_equal(unlink("run/bastiond.lock") || rmdir("run"), 0);
    struct error error;
    mode_t before = umask(0);
    assert_int_equal(mock_daemon_listen(mock, &mock->control, &error), 0);
    umask(before);

    struct stat file;
    assert_int_equal(stat("run", &file), 0);
    assert_int_equal(file.st_mode & 0777, 0700);
    assert_int_equal(stat("run/bastiond.sock", &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);
}

static void a_second_daemon_refuses_and_leaves_the_first_alone(UNUSED void **state)
{
    struct control *second = NULL;
    struct error error;
    assert_int_equal(mock_daemon_listen(mock, &second, &error), -EADDRINUSE);
    assert_has(error.text, "already running");
    assert_int_equal(ctl("status"), 0);
}

static void a_stale_socket_is_replaced(UNUSED void **state)
{
    assert_int_equal(link("run/bastiond.sock", "stale"), 0);
    control_free(MOVE(mock->control));
    assert_int_equal(rename("stale", "run/bastiond.sock"), 0);
    assert_int_equal(ctl("status"), 3);
    assert_has(ran.err, "not running");

    struct error error;
    assert_int_equal(mock_daemon_listen(mock, &mock->control, &error), 0);
    assert_int_equal(ctl("status"), 0);
}

static void garbage_is_refused_with_a_reason(UNUSED void **state)
{
    AUTO_CLOSE int fd = mock_daemon_connect(mock);
    mock_daemon_send(mock, fd, "\n", 1);
    assert_told(fd, "malformed request");
}

static void requests_that_no_bastionctl_sends_are_refused(UNUSED void **state)
{
    static const struct {
        const char *verb;
        uint32_t tag;
        const char *value;
    } cases[] = {
        {"frobnicate", FIELD_ARGUMENT, "x"}, {"get", FIELD_FOLLOW, ""},
        {"reload", FIELD_WAIT_MS, "1000"},   {"explain", FIELD_ARGUMENT, "api"},
        {"delete", FIELD_ARGUMENT, "grant"}, {"delete", FIELD_DRY_RUN, ""},
        {"flows", FIELD_SINCE, "soon"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        byte_list wire = {0};
        wire_add_text(&wire, FIELD_VERB, cases[i].verb);
        wire_add_text(&wire, cases[i].tag, cases[i].value);
        AUTO_CLOSE int fd = send_and_free(&wire);
        assert_told(fd, "{\"exit\":2,\"error\":");
    }
}

static void silent_and_deaf_clients_time_out_but_a_follower_stays(UNUSED void **state)
{
    AUTO_CLOSE int follower = ask_for_flows(true);
    AUTO_CLOSE int silent = mock_daemon_connect(mock);
    assert_int_equal(ctl("status"), 0);
    record_many_flows();
    char discarded[65536];
    AUTO_CLOSE int deaf = ask_for_flows(false);
    assert_int_equal(ctl("status"), 0);

    RUN_UNTIL(read(follower, discarded, sizeof(discarded)) < 0 && hung_up(deaf));
    assert_told(silent, "gave up");
    assert_false(hung_up(follower));
}

static void idle_clients_make_way(UNUSED void **state)
{
    int idle[2 * SERVER_MAX_CLIENTS];
    for (size_t i = 0; i < ARRAY_SIZE(idle); i++) {
        idle[i] = mock_daemon_connect(mock);
        mock_daemon_turn(mock);
    }
    assert_told(idle[0], "too many clients");
    assert_int_equal(ctl("status"), 0);
    close_all(idle, ARRAY_SIZE(idle));
}

static void followers_cannot_take_every_place(UNUSED void **state)
{
    int followers[SERVER_MAX_CLIENTS];
    for (size_t i = 0; i < ARRAY_SIZE(followers); i++)
        followers[i] = ask_for_flows(true);
    assert_told(followers[ARRAY_SIZE(followers) - 1], "too many clients");
    assert_int_equal(ctl("status"), 0);

    close_all(followers, ARRAY_SIZE(followers));
    assert_int_equal(ctl("status --wait 30"), 0);
}

static void unfinished_requests_share_a_bound(UNUSED void **state)
{
    AUTO_FREE char *filler = xcalloc(1, REQUEST_MAX_SIZE);
    struct request_header header = {PROTOCOL_MAGIC, PROTOCOL_VERSION, REQUEST_MAX_SIZE};
    int hogs[2];
    for (size_t i = 0; i < ARRAY_SIZE(hogs); i++) {
        hogs[i] = mock_daemon_connect(mock);
        mock_daemon_send(mock, hogs[i], &header, sizeof(header));
        mock_daemon_send(mock, hogs[i], filler, REQUEST_MAX_SIZE - 1);
    }
    assert_told(hogs[0], "other large requests");
    assert_false(hung_up(hogs[1]));
    assert_int_equal(ctl("status"), 0);
    close_all(hogs, ARRAY_SIZE(hogs));
}

// Reads what there is, and returns whether the daemon has closed.
static bool read_to_end(int fd, char *text, size_t capacity, size_t *size)
{
    ssize_t count = read(fd, text + *size, capacity - *size);
    *size += count > 0 ? count : 0;
    return count == 0;
}

static void a_follower_that_falls_behind_is_told(UNUSED void **state)
{
    AUTO_CLOSE int follower = ask_for_flows(true);
    mock_daemon_refuse(mock, "shop/api", "shop/db", 80);
    RUN_UNTIL(has_input(follower));
    for (int i = 0; i < 30000; i++)
        mock_daemon_refuse(mock, "shop/api", "shop/db", 80);

    AUTO_FREE char *text = xcalloc(1, SERVER_MAX_BUFFERED);
    size_t size = 0;
    RUN_UNTIL(read_to_end(follower, text, SERVER_MAX_BUFFERED - 1, &size));
    assert_in_range(size, 1 << 20, 5 << 20);
    assert_has(text + size - 100, "faster than this client");
}

static void a_large_answer_arrives_whole(UNUSED void **state)
{
    record_many_flows();
    assert_int_equal(ctl("flows --denied --json"), 0);
    assert_int_equal(cJSON_GetArraySize(ran.json), 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(the_socket_is_private_whatever_the_umask),
        DAEMON_TEST(a_second_daemon_refuses_and_leaves_the_first_alone),
        DAEMON_TEST(a_stale_socket_is_replaced),
        DAEMON_TEST(garbage_is_refused_with_a_reason),
        DAEMON_TEST(requests_that_no_bastionctl_sends_are_refused),
        DAEMON_TEST(silent_and_deaf_clients_time_out_but_a_follower_stays),
        DAEMON_TEST(idle_clients_make_way),
        DAEMON_TEST(followers_cannot_take_every_place),
        DAEMON_TEST(unfinished_requests_share_a_bound),
        DAEMON_TEST(a_follower_that_falls_behind_is_told),
        DAEMON_TEST(a_large_answer_arrives_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
