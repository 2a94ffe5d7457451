#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text.h"
#include "observe/refusals.h"

static struct refusals *refusals;

static int set_up(UNUSED void **state)
{
    refusals = refusals_new();
    return 0;
}

static int tear_down(UNUSED void **state)
{
    refusals_free(MOVE(refusals));
    return 0;
}

static struct refusal packet(const char *from, uint16_t port)
{
    return (struct refusal){.from = from,
                            .to = "shop/db",
                            .protocol = "TCP",
                            .port = port,
                            .enforced = true,
                            .reason = "policy",
                            .hint = "",
                            .connections = 1,
                            .packets = 1,
                            .bytes = 60,
                            .first_seen = 100,
                            .last_seen = 100};
}

static uint64_t add(struct refusal seen)
{
    const struct refusal *record = refusals_add(refusals, &seen);
    assert_string_equal(record->from, seen.from);
    assert_int_equal(record->port, seen.port);
    assert_false(record->folded);
    return record->packets;
}

struct totals {
    uint64_t records, folded_records, packets;
};

// Of every sender if `from` is NULL.
static struct totals totals_of(const char *from)
{
    struct totals totals = {0};
    refusal_list list = refusals_list(refusals);
    VEC_EACH(record, list) {
        if (from && !text_equal((*record)->from, from))
            continue;
        totals.records++;
        totals.folded_records += (*record)->folded;
        totals.packets += (*record)->packets;
    }
    VEC_FREE(list);
    return totals;
}

static void repeats_are_summed(UNUSED void **state)
{
    add(packet("shop/api", 80));
    struct refusal later = packet("shop/api", 80);
    later.first_seen = 150;
    later.last_seen = 200;
    const struct refusal *sum = refusals_add(refusals, &later);
    assert_int_equal(sum->connections, 2);
    assert_int_equal(sum->bytes, 120);
    assert_int_equal(sum->first_seen, 100);
    assert_int_equal(sum->last_seen, 200);
}

static void any_difference_makes_a_record_and_they_are_listed_oldest_first(UNUSED void **state)
{
    struct refusal seen[8];
    for (size_t i = 0; i < ARRAY_SIZE(seen); i++) {
        seen[i] = packet("shop/api", 80);
        seen[i].bytes = i;
    }
    seen[1].from = "192.0.2.1";
    seen[2].to = "shop/web";
    seen[3].protocol = "UDP";
    seen[4].port = 81;
    seen[5].enforced = false;
    seen[6].reason = "spoof";
    seen[7].hint = "sourceMACs";
    for (size_t i = 0; i < ARRAY_SIZE(seen); i++)
        assert_int_equal(add(seen[i]), 1);
    assert_int_equal(add(seen[0]), 2);

    refusal_list list = refusals_list(refusals);
    assert_int_equal(list.count, ARRAY_SIZE(seen));
    for (uint32_t i = 0; i < list.count; i++)
        assert_int_equal(list.items[i]->bytes, i);
    VEC_FREE(list);
}

static void a_port_scan_folds_only_its_own_stale_records(UNUSED void **state)
{
    add(packet("shop/api", 80));
    for (unsigned port = 1; port <= UINT16_MAX; port++) {
        add(packet("guests/scanner", port));
        if (port % 64 == 0)
            assert_int_equal(add(packet("guests/scanner", 0)), port / 64);
    }
    struct totals scanner = totals_of("guests/scanner");
    assert_int_equal(scanner.records, REFUSALS_PER_SENDER);
    assert_int_equal(scanner.folded_records, 1);
    assert_int_equal(scanner.packets, UINT16_MAX + UINT16_MAX / 64);
    assert_int_equal(add(packet("shop/api", 80)), 2);
}

static void made_up_addresses_push_out_no_workload(UNUSED void **state)
{
    for (int port = 1; port <= 100; port++)
        add(packet("shop/api", port));
    for (int i = 0; i < 5000; i++) {
        AUTO_FREE char *address = xasprintf("2001:db8::%x", i);
        add(packet(address, 80));
    }
    assert_int_equal(totals_of("shop/api").records, 100);
    assert_int_equal(totals_of(REFUSAL_ANY).packets, 5000 - REFUSALS_FROM_ADDRESSES);
    assert_int_equal(totals_of(NULL).records, 100 + REFUSALS_FROM_ADDRESSES + 1);
}

static void many_scanners_yield_to_a_quiet_sender_and_lose_no_count(UNUSED void **state)
{
    static const char *const reasons[] = {"policy", "host", "spoof"};
    enum {
        PACKETS = 40000
    };
    unsigned short seed[3] = {1, 2, 3};
    add(packet("shop/api", 80));
    for (int i = 0; i < PACKETS; i++) {
        AUTO_FREE char *name = xasprintf("guests/scanner-%ld", nrand48(seed) % 100);
        struct refusal seen = packet(name, nrand48(seed) % 1000);
        seen.reason = reasons[nrand48(seed) % ARRAY_SIZE(reasons)];
        add(seen);
    }
    assert_int_equal(totals_of(NULL).packets, 1 + PACKETS);
    assert_int_equal(totals_of(NULL).records, REFUSALS_FROM_WORKLOADS + ARRAY_SIZE(reasons));
    assert_int_equal(add(packet("shop/api", 80)), 2);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(repeats_are_summed),
        TEST(any_difference_makes_a_record_and_they_are_listed_oldest_first),
        TEST(a_port_scan_folds_only_its_own_stale_records),
        TEST(made_up_addresses_push_out_no_workload),
        TEST(many_scanners_yield_to_a_quiet_sender_and_lose_no_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
