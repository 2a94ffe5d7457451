// The text of `metrics`, and the HTTP listener that serves it.
#include "unit/control/harness.h"

#include "base/text.h"
#include "control/exporter.h"
#include "control/http_answer.h"

#define GET "GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n"
// More than the sockets hold, so that a client who reads nothing stalls its answer.
#define LARGE_PAGE (8 << 20)

static void reasons_that_share_a_word_are_summed(UNUSED void **state)
{
    mock->recorder.totals[ALLOWED][false] = (struct tally){7, 7, 70, 1ULL << 60};
    mock->recorder.totals[REFUSED_INGRESS][true].connections = 2;
    mock->recorder.totals[REFUSED_EGRESS][true].connections = 3;
    mock->recorder.totals[REFUSED_METADATA][false].packets = 4;
    mock->recorder.lost = 9;
    assert_int_equal(ctl("metrics"), 0);
    assert_has(ran.out, "\nbastion_connections_total{verdict=\"deny\",reason=\"policy\"} 5\n");
    assert_has(ran.out, "\nbastion_packets_total{verdict=\"would-deny\",reason=\"host\"} 4\n");
    assert_has(ran.out, "_bytes_total{verdict=\"allow\",reason=\"\"} 1152921504606846976\n");
    assert_has(ran.out, "\nbastion_lost_events_total 9\n");
    assert_null(strstr(ran.out, "shop"));
}

static void buckets_are_cumulative(UNUSED void **state)
{
    durations_add(&mock->reconciles, 0.001);
    durations_add(&mock->reconciles, 0.3);
    durations_add(&mock->reconciles, 20);
    assert_int_equal(ctl("metrics"), 0);
    assert_has(ran.out, "{le=\"0.001\"} 1\n");
    assert_has(ran.out, "{le=\"10\"} 2\n");
    assert_has(ran.out, "{le=\"+Inf\"} 3\n");
    assert_has(ran.out, "_seconds_sum 20.301000\n");
}

static void readiness_agrees_with_status(UNUSED void **state)
{
    assert_int_equal(ctl("metrics"), 0);
    assert_has(ran.out, "\nbastion_ready 1\n");
    mock->unprotected_name = "db";
    assert_int_equal(ctl("metrics"), 0);
    assert_has(ran.out, "\nbastion_ready 0\n");
    assert_has(ran.out, "{state=\"protected\"} 2\n");
    assert_has(ran.out, "{state=\"unprotected\"} 1\n");
}

static void addresses_are_numeric_and_have_a_port(UNUSED void **state)
{
    static const char *const good[] = {":1", "127.0.0.1:65535", "[::1]:80", "localhost:80"};
    static const char *const bad[] = {"",        "80",      ":",      ":0",
                                      ":65536",  ":+80",    "::1:80", "[]:80",
                                      "[::1]80", "[::1:80", "db:80",  "1.2.3:80"};
    struct listen_address address;
    for (size_t i = 0; i < ARRAY_SIZE(good); i++)
        assert_true(listen_address_parse(good[i], &address));
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_false(listen_address_parse(bad[i], &address));
}

static const struct buffer *small_page(UNUSED void *context)
{
    static const struct buffer page = {"page\n", 5};
    return &page;
}

static void each_request_gets_its_status(UNUSED void **state)
{
    static const char *const cases[][3] = {
        {GET, "200", "\r\n\r\npage\n"},
        {"GET /metrics?a=b HTTP/1.0\n\n", "200", "\r\n\r\npage\n"},
        {"HEAD /metrics HTTP/1.1\r\n\r\n", "200", "\r\n\r\n"},
        {"HEAD / HTTP/1.1\r\n\r\n", "404", "\r\n\r\n"},
        {"GET /metricsx HTTP/1.1\r\n\r\n", "404", "GET /metrics\n"},
        {"POST /metrics HTTP/1.1\r\n\r\n", "405", "GET /metrics\n"},
        {"GET /metrics\r\n\r\n", "400", "GET /metrics\n"},
        {"\n\n", "400", "GET /metrics\n"},
        {"GET /metrics HTTP/1.1\r\nCookie: 0123456789", "431", "GET /metrics\n"},
    };
    const struct page_source source = {NULL, small_page};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct buffer answer = {0};
        size_t size = strlen(cases[i][0]);
        assert_false(http_answer(cases[i][0], size - 1, size, source, &answer));
        assert_true(http_answer(cases[i][0], size, size, source, &answer));
        AUTO_FREE char *text = buffer_take(&answer);
        assert_memory_equal(text + strlen("HTTP/1.1 "), cases[i][1], 3);
        assert_true(text_ends_with(text, cases[i][2]));
    }
}

static void write_large_page(UNUSED void *context, struct buffer *page)
{
    buffer_spaces(page, LARGE_PAGE);
}

static void note_recovery(void *has_recovered)
{
    *(bool *)has_recovered = true;
}

// It finds its port taken, and gets it once that is free.
static void start_exporter(struct exporter *exporter)
{
    bool has_recovered = false;
    *exporter = (struct exporter){mock->loop, .context = &has_recovered,
                                  .write_page = write_large_page, .recovered = note_recovery};
    struct listen_address *address = &exporter->address;
    socklen_t size = sizeof(address->v4);
    assert_true(listen_address_parse("127.0.0.1:1", address));
    address->v4.sin_port = 0;
    AUTO_CLOSE int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_false(holder < 0 || bind(holder, &address->any, size) || listen(holder, 1) ||
                 getsockname(holder, &address->any, &size));
    exporter_start(exporter);
    assert_has(exporter->failure, "in use");
    close_fd(&holder);
    // NOLINTNEXTLINE(clang-diagnostic-for-loop-analysis): a callback sets it
    RUN_UNTIL(has_recovered);
    assert_null(exporter->failure);
    exporter->context = NULL;
}

static int dial(const struct exporter *exporter, const char *request)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_false(fd < 0 || connect(fd, &exporter->address.any, sizeof(exporter->address.v4)));
    mock_daemon_turn(mock);
    mock_daemon_send(mock, fd, request, strlen(request));
    return fd;
}

static size_t read_to_end(int fd)
{
    size_t size = 0;
    for (ssize_t count = -1; count; mock_daemon_turn(mock)) {
        count = recv(fd, NULL, LARGE_PAGE, MSG_DONTWAIT | MSG_TRUNC);
        assert_true(count >= 0 || errno == EAGAIN);
        size += count > 0 ? count : 0;
    }
    return size;
}

static void stalled_clients_hold_nothing_up_and_are_dropped(UNUSED void **state)
{
    struct exporter exporter;
    int stalled[EXPORTER_MAX_CLIENTS + 2];
    start_exporter(&exporter);
    for (size_t i = 0; i < ARRAY_SIZE(stalled); i++)
        stalled[i] = dial(&exporter, i % 16 == 15 ? GET : "GET /met");
    assert_int_equal(exporter.scrapers.count, EXPORTER_MAX_CLIENTS);
    assert_int_equal(read_to_end(stalled[0]), 0);

    AUTO_CLOSE int scraper = dial(&exporter, GET "bytes that it never reads");
    assert_in_range(read_to_end(scraper), LARGE_PAGE, LARGE_PAGE + 200);
    assert_int_equal(ctl("status"), 0);

    RUN_UNTIL(!exporter.scrapers.count);
    for (size_t i = 0; i < ARRAY_SIZE(stalled); i++)
        close(stalled[i]);
    AUTO_CLOSE int last = dial(&exporter, "");
    exporter_stop(&exporter);
    assert_int_equal(read_to_end(last), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(reasons_that_share_a_word_are_summed),
        DAEMON_TEST(buckets_are_cumulative),
        DAEMON_TEST(readiness_agrees_with_status),
        cmocka_unit_test(addresses_are_numeric_and_have_a_port),
        cmocka_unit_test(each_request_gets_its_status),
        DAEMON_TEST(stalled_clients_hold_nothing_up_and_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
