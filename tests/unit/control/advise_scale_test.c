// Advice on 100,000 flows. It checks the answers and prints the times, but asserts no timing.
#include "unit/control/sightings.h"

#include "unit/control/documents.h"

#define FLOWS 100000
#define TRIES 3

static void time_ctl(const char *words)
{
    AUTO_FREE char *quiet = xasprintf("%s >/dev/null", words);
    uint64_t best = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t start = monotonic_ms();
        assert_int_equal(ctl(quiet), 0);
        uint64_t took = monotonic_ms() - start;
        best = took < best ? took : best;
    }
    print_message("%5u ms  %s\n", (unsigned)best, words);
}

static void time_advice(const char *summary)
{
    print_message("%s\n", summary);
    assert_int_equal(ctl("advise"), 0);
    assert_has(ran.out, summary);
    time_ctl("advise");
    time_ctl("advise --json");
}

static void time_each_stage(void)
{
    furnish_host();
    assert_int_equal(mock->history.count, FLOWS);
    time_advice("100000 legitimate, 0 missing, 0 excess");
    mock->world.mode = MODE_STRICT;
    time_advice("0 legitimate, 100000 missing, 0 excess");
    time_ctl("advise --generate");
    apply_generated("");
    time_advice("100000 legitimate, 0 missing, 0 excess, 0 to review, 0 warnings");
    write_file("db.yaml", DB_POLICY);
    time_ctl("apply --dry-run -f db.yaml");
}

// Each of 1,000 workloads uses 10 ports of 10 others.
static void many_workloads(UNUSED void **state)
{
    AUTO(string_list_free) string_list titles = {0};
    for (int i = 0; i < FLOWS / 100; i++) {
        AUTO_FREE char *namespace = xasprintf("team-%d", i % 20), *name = xasprintf("app-%d", i);
        AUTO_FREE char *address = xasprintf("10.0.%d.%d", 1 + i / 250, 1 + i % 250);
        mock_daemon_add(mock, namespace, name, address);
        VEC_PUSH(titles, xasprintf("%s/%s", namespace, name));
    }
    for (unsigned i = 0; i < FLOWS; i++)
        SEE(titles.items[i % titles.count],
            titles.items[(i + 1 + i / titles.count % 10 * 37) % titles.count],
            8000 + 2 * (i / titles.count / 10));
    time_each_stage();
}

static void many_addresses(UNUSED void **state)
{
    for (unsigned i = 0; i < FLOWS; i++) {
        unsigned mixed = i * 40503 & 0xffffff;
        AUTO_FREE char *address =
            xasprintf("8.%u.%u.%u", mixed >> 16, mixed >> 8 & 255, mixed & 255);
        SEE(i % 2 ? address : "shop/api", i % 2 ? "shop/api" : address, 443);
    }
    time_each_stage();
}

int main(void)
{
    const struct CMUnitTest tests[] = {DAEMON_TEST(many_workloads), DAEMON_TEST(many_addresses)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
