// What the tests of the control socket share: a fixture, the real bastionctl, and raw requests.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cjson/cJSON.h>
#include <cmocka.h>
#undef fail // cmocka's

#include "bastion/protocol.h"
#include "unit/control/mock_daemon.h"

// No test should take this long, even in an emulator.
#define TEST_PATIENCE_MS 60000

// Fresh for each DAEMON_TEST.
extern struct mock_daemon *mock;
int start_mock(void **state);
int stop_mock(void **state);
#define DAEMON_TEST(test) cmocka_unit_test_setup_teardown(test, start_mock, stop_mock)

#define RUN_UNTIL(condition)                                                                       \
    for (uint64_t give_up = monotonic_ms() + TEST_PATIENCE_MS; !(condition);                       \
         mock_daemon_turn(mock))                                                                   \
    assert_true(monotonic_ms() < give_up)

#define assert_has(text, part)                                                                     \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            assert_string_equal(text, part);                                                       \
    } while (0)

// The latest run of bastionctl. Its texts and JSON last until the next one starts.
extern struct run {
    pid_t pid;
    int status; // -1 while it runs
    int out_fd, err_fd;
    char *out, *err;
    cJSON *json; // NULL unless `out` is JSON
} ran;

// Starts `bastionctl WORDS` under a shell, in the mock's folder.
void ctl_start(const char *words);
// Brings `ran` up to date, and returns whether bastionctl has ended.
bool ctl_poll(void);
// Runs the daemon until bastionctl ends, and returns its exit status.
int ctl_finish(void);
int ctl(const char *words);
// The value at a path such as "0.labels.app" in `ran.json`, as compact JSON; "" if there is none.
const char *json_at(const char *path);

// `name` is relative to the mock's folder.
void write_bytes(const char *name, const void *bytes, size_t size);
void write_file(const char *name, const char *text);

// Appends a field to a request, which may be empty at first, and keeps its header right.
void wire_add(byte_list *wire, uint32_t tag, const void *value, size_t size);
void wire_add_text(byte_list *wire, uint32_t tag, const char *text);
