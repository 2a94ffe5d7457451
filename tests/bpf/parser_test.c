// Headers that are cut short, wrong, or built to hide a port.

#include <linux/ip.h>

#include "bpf/shop.h"

#define MAX_EXTENSIONS 6
#define TCP_FLAGS_END 14

static struct party db(enum family family)
{
    return pod_party(&shop[DB], family, DB_PORT);
}

static struct frame syn(enum family family, uint16_t port)
{
    return frame_tcp(shop_client(API, family), pod_party(&shop[DB], family, port), TH_SYN);
}

static void expect(struct frame frame, enum refusal_reason reason)
{
    assert_int_equal(rig_carry(shop_client(API, V4), db(V4), frame), reason ? DROPPED : BRIDGED);
    assert_int_equal(rig_take_reason(), reason == REFUSED_QUIETLY ? ALLOWED : reason);
}

static struct frame with_byte(struct frame frame, size_t at, uint8_t value)
{
    frame.bytes[at] = value;
    return frame;
}

static void a_truncated_frame_is_dropped_at_both_hooks(UNUSED void **state)
{
    struct party outsider = outside_party(subnet_address(V4, 0x101), 1000);
    const struct {
        struct party from;
        struct frame whole;
        size_t needed;
    } cases[] = {
        {shop_client(API, V4), syn(V4, DB_PORT), AT_V4_PAYLOAD + TCP_FLAGS_END},
        {shop_client(API, V6), syn(V6, DB_PORT), AT_V6_PAYLOAD + TCP_FLAGS_END},
        {outsider, frame_opening(outsider, db(V4), IPPROTO_UDP), AT_V4_PAYLOAD + 8},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct frame frame = cases[i].whole;
        assert_int_equal(rig_carry(cases[i].from, db(V4), frame), BRIDGED);
        for (frame.size = AT_IP; frame.size < cases[i].needed; frame.size++)
            assert_int_equal(rig_carry(cases[i].from, db(V4), frame), DROPPED);
    }
}

static void a_wrong_header_is_malformed(UNUSED void **state)
{
    struct frame v4 = syn(V4, DB_PORT), v6 = syn(V6, DB_PORT);
    expect(v4, ALLOWED);
    expect(v6, ALLOWED);
    expect(with_byte(v4, AT_IP, 0x65), REFUSED_MALFORMED);
    expect(with_byte(v4, AT_IP, 0x44), REFUSED_MALFORMED);
    expect(with_byte(v4, AT_IP, 0x4f), REFUSED_MALFORMED);
    expect(with_byte(v6, AT_IP, 0x40), REFUSED_MALFORMED);
    expect(with_byte(v4, AT_ETHERTYPE, 0x81), REFUSED_MALFORMED);
    // The ports are in the frame, but past the packet's stated end.
    expect(with_byte(v4, AT_V4_LENGTH + 1, 22), REFUSED_MALFORMED);
    expect(with_byte(v6, AT_V6_LENGTH + 1, 2), REFUSED_MALFORMED);

    struct ip mapped = shop_client(API, V4).address;
    memcpy(v6.bytes + AT_V6_SOURCE, &mapped, sizeof(mapped));
    expect(v6, REFUSED_MALFORMED);
}

static struct frame with_options(struct frame frame, const uint8_t options[8])
{
    frame_add_options(&frame, options, 8);
    return frame;
}

static void options_hide_no_port_and_name_no_route(UNUSED void **state)
{
    const uint8_t record_route[8] = {IPOPT_NOP, IPOPT_RR, 7, 4};
    expect(with_options(syn(V4, DB_PORT), record_route), ALLOWED);
    expect(with_options(syn(V4, CLOSED_PORT), record_route), REFUSED_INGRESS);
    const uint8_t refused[][8] = {
        {IPOPT_LSRR, 7, 4}, {IPOPT_NOP, IPOPT_SSRR, 7, 4}, {IPOPT_RR, 0, IPOPT_LSRR, 3, 4}};
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
        expect(with_options(syn(V4, DB_PORT), refused[i]), REFUSED_MALFORMED);

    struct party client = shop_client(API, V4);
    assert_true(rig_connect(client, db(V4), IPPROTO_TCP));
    expect(with_options(frame_tcp(client, db(V4), TH_ACK), refused[0]), REFUSED_MALFORMED);
}

static void extension_headers_hide_no_port(UNUSED void **state)
{
    static const uint8_t types[] = {IPPROTO_DSTOPTS, IPPROTO_AH, IPPROTO_HOPOPTS};
    struct frame open = syn(V6, DB_PORT), closed = syn(V6, CLOSED_PORT), routed = open;
    for (int i = 0; i < MAX_EXTENSIONS; i++) {
        frame_add_extension(&open, types[i % 3], 16 + i % 2 * 8);
        frame_add_extension(&closed, types[i % 3], 16 + i % 2 * 8);
        expect(open, ALLOWED);
        expect(closed, REFUSED_INGRESS);
    }
    frame_add_extension(&open, IPPROTO_DSTOPTS, 8);
    expect(open, REFUSED_MALFORMED);
    frame_add_extension(&routed, IPPROTO_ROUTING, 24);
    expect(routed, REFUSED_MALFORMED);
}

static void a_tail_shares_the_verdict_of_its_head(UNUSED void **state)
{
    for (enum family family = V4; family <= V6; family++) {
        struct frame open = syn(family, DB_PORT), closed = syn(family, CLOSED_PORT);
        expect(frame_fragment(open, 1, 0, 24), ALLOWED);
        expect(frame_fragment(open, 1, 24, 8), ALLOWED);
        expect(frame_fragment(closed, 2, 0, 24), REFUSED_INGRESS);
        expect(frame_fragment(closed, 2, 24, 8), REFUSED_QUIETLY);
    }
}

static void a_head_must_hold_the_ports_and_flags(UNUSED void **state)
{
    for (enum family family = V4; family <= V6; family++) {
        struct frame whole = syn(family, DB_PORT), tiny = frame_fragment(whole, 3, 0, 8);
        expect(frame_fragment(whole, 4, 0, 24), ALLOWED);
        expect(tiny, REFUSED_MALFORMED);
        frame_append(&tiny, (uint8_t[24]){0}, 24); // padding is no part of the packet
        expect(tiny, REFUSED_MALFORMED);
    }
    expect(frame_fragment(frame_fragment(syn(V6, DB_PORT), 5, 0, 32), 6, 0, 32), REFUSED_MALFORMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        shop_test(a_truncated_frame_is_dropped_at_both_hooks),
        shop_test(a_wrong_header_is_malformed),
        shop_test(options_hide_no_port_and_name_no_route),
        shop_test(extension_headers_hide_no_port),
        shop_test(a_tail_shares_the_verdict_of_its_head),
        shop_test(a_head_must_hold_the_ports_and_flags),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
