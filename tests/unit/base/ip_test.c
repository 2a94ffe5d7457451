#include "base/ip.h"
#include "unit.h"

static struct cidr range(const char *text)
{
    struct cidr cidr = {0};
    assert_true(cidr_parse(text, &cidr));
    return cidr;
}

static bool holds(const char *block, const char *address)
{
    struct cidr cidr = range(block);
    struct ip ip = {0};
    assert_true(ip_parse(address, &ip));
    return cidr_contains(&cidr, &ip);
}

static void prefixes_lose_their_host_bits(UNUSED void **state)
{
    const char *const cases[][2] = {{"10.1.2.3/12", "10.0.0.0/12"},
                                    {"10.1.2.3/32", "10.1.2.3/32"},
                                    {"10.1.2.3/0", "0.0.0.0/0"},
                                    {"FD00::ff/121", "fd00::80/121"},
                                    {"fd00::1/0", "::/0"}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct cidr cidr = range(cases[i][0]);
        assert_string_equal(cidr_text(&cidr).text, cases[i][1]);
    }
}

static void malformed_prefixes_are_refused(UNUSED void **state)
{
    const char *const cases[] = {"",       "10.0.0.0",    "10.0.0.0/",    "10.0.0.0/33",
                                 "::/129", "10.0.0.0/-1", "010.0.0.0/8",  "10.0.0/8",
                                 "/8",     "10.0.0.0/8 ", "fe80::1%lo/64"};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_false(cidr_parse(cases[i], &(struct cidr){0}));
}

static void versions_do_not_mix(UNUSED void **state)
{
    assert_true(holds("0.0.0.0/0", "192.0.2.1"));
    assert_false(holds("0.0.0.0/0", "fd00::1"));
    assert_true(holds("::/0", "fd00::1"));
    assert_false(holds("::/0", "192.0.2.1"));
}

static void a_prefix_holds_just_the_addresses_that_share_its_bits(UNUSED void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct ip ip = {.bytes = {0xfd}};
        for (size_t i = 1; i < sizeof(ip.bytes); i++)
            ip.bytes[i] = random_below(&seed, 256);
        struct cidr cidr = cidr_make(ip, random_below(&seed, IP_BITS + 1));
        unsigned bit = random_below(&seed, IP_BITS);
        ip.bytes[bit / 8] ^= 0x80 >> bit % 8;
        assert_int_equal(cidr_contains(&cidr, &ip), bit >= cidr.length);
    }
}

static void covering_needs_the_shorter_prefix(UNUSED void **state)
{
    struct cidr outer = range("10.0.0.0/8"), inner = range("10.0.0.0/9");
    assert_true(cidr_covers(&outer, &inner));
    assert_true(cidr_covers(&outer, &outer));
    assert_false(cidr_covers(&inner, &outer));
}

static void macs_are_six_pairs(UNUSED void **state)
{
    struct mac mac;
    assert_true(mac_parse("02:42:AC:11:00:0b", &mac));
    assert_string_equal(mac_text(&mac).text, "02:42:ac:11:00:0b");
    assert_false(mac_parse("02:42:ac:11:00", &mac));
    assert_false(mac_parse("02:42:ac:11:00:0b:", &mac));
    assert_false(mac_parse("2:42:ac:11:00:0b", &mac));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prefixes_lose_their_host_bits),
        cmocka_unit_test(malformed_prefixes_are_refused),
        cmocka_unit_test(versions_do_not_mix),
        cmocka_unit_test(a_prefix_holds_just_the_addresses_that_share_its_bits),
        cmocka_unit_test(covering_needs_the_shorter_prefix),
        cmocka_unit_test(macs_are_six_pairs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
