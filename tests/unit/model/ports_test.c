#include "model/ports.h"
#include "unit/base/unit.h"

#define PORTS 40

// Returns the same ports as bits.
static uint64_t fill_at_random(uint64_t *seed, port_set *set)
{
    uint64_t bits = 0;
    for (uint32_t spans = random_below(seed, 6); spans; spans--) {
        unsigned first = random_below(seed, PORTS), last = first + random_below(seed, 5);
        VEC_PUSH(*set, PORT_SPAN(IPPROTO_TCP, first, last));
        bits |= (2ULL << last) - (1ULL << first);
    }
    ports_normalise(set);
    return bits;
}

static void sets_agree_with_bitmaps(UNUSED void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        port_set a = {0}, b = {0};
        uint64_t a_bits = fill_at_random(&seed, &a), b_bits = fill_at_random(&seed, &b);
        port_set rest = ports_without(&a, &b);
        for (unsigned port = 0; port < 64; port++) {
            assert_int_equal(ports_contain(&rest, IPPROTO_TCP, port),
                             (a_bits & ~b_bits) >> port & 1);
            assert_int_equal(ports_contain(&a, IPPROTO_TCP, port), a_bits >> port & 1);
            assert_false(ports_contain(&a, IPPROTO_UDP, port));
        }
        assert_int_equal(ports_overlap(&a, &b), (a_bits & b_bits) != 0);
        assert_int_equal(a.count, __builtin_popcountll(a_bits & ~(a_bits << 1)));
        VEC_FREE(a);
        VEC_FREE(b);
        VEC_FREE(rest);
    }
}

static void only_protocols_with_ports_are_taken_by_name(UNUSED void **state)
{
    assert_int_equal(protocol_from_name("sctp"), IPPROTO_SCTP);
    assert_int_equal(protocol_from_name("ICMP"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sets_agree_with_bitmaps),
        cmocka_unit_test(only_protocols_with_ports_are_taken_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
