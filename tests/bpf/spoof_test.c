// However a frame is damaged, it never leaves a link in another's name.

#include <net/ethernet.h>

#include "bpf/shop.h"

#define ROUNDS 40000

static bool holds_address(const struct frame *frame, size_t at, struct ip address)
{
    size_t offset = ip_is_v4(&address) ? IP_V4_OFFSET : 0, size = sizeof(address) - offset;
    return at + size <= frame->size && memcmp(frame->bytes + at, address.bytes + offset, size) == 0;
}

// A workload with no address yet speaks from the unspecified one.
static bool is_own_address(const struct frame *frame, size_t at, enum family family)
{
    struct ip none = ip_from_bytes(family == V4 ? AF_INET : AF_INET6, (uint8_t[16]){0});
    return holds_address(frame, at, none) ||
           holds_address(frame, at, subnet_address(family, shop[WEB].host));
}

static bool is_honest(const struct frame *frame)
{
    struct mac mac = pod_party(&shop[WEB], V4, 0).mac;
    if (memcmp(frame->bytes + AT_SOURCE_MAC, &mac, sizeof(mac)))
        return false;
    switch (frame_get16(frame, AT_ETHERTYPE)) {
    case ETHERTYPE_IP:
        return is_own_address(frame, AT_V4_SOURCE, V4);
    case ETHERTYPE_IPV6:
        return is_own_address(frame, AT_V6_SOURCE, V6) ||
               is_own_address(frame, AT_V6_SOURCE, LINK_LOCAL);
    case ETHERTYPE_ARP:
        return is_own_address(frame, AT_ARP_SOURCE, V4) &&
               memcmp(frame->bytes + AT_ARP_MAC, &mac, sizeof(mac)) == 0;
    default:
        return false;
    }
}

static void damage(uint64_t *random, struct frame *frame)
{
    uint8_t *byte = &frame->bytes[random_below(random, frame->size)];
    switch (random_below(random, 8)) {
    case 0:
        frame->size -= random_below(random, frame->size - AT_IP + 1);
        break;
    case 1 ... 3:
        *byte ^= 1U << random_below(random, 8);
        break;
    default:
        *byte = random_below(random, 256);
    }
}

static struct frame some_frame(uint64_t *random, struct party from, struct party to)
{
    switch (random_below(random, 6)) {
    case 0:
        return frame_question(from, to.address);
    case 1:
        return frame_opening(from, to, IPPROTO_ICMP);
    case 2:
        return frame_opening(from, to, IPPROTO_UDP);
    case 3:
        return frame_fragment(frame_tcp(from, to, TH_ACK), 1, 8 * random_below(random, 2), 24);
    default:
        return frame_tcp(from, to, TH_ACK);
    }
}

static void no_forged_frame_passes(UNUSED void **state)
{
    uint64_t random = test_seed();
    unsigned passed = 0, forged = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        enum family family = random_below(&random, FAMILY_COUNT);
        struct party web = pod_party(&shop[WEB], family, 1000), from = web;
        struct party api = pod_party(&shop[API], family, 1000);
        struct party db = pod_party(&shop[DB], family, DB_PORT);
        // Both have flows on the shortcut, where the least is checked.
        if (!random_below(&random, 20)) {
            uint8_t protocol = random_below(&random, 2) ? IPPROTO_TCP : IPPROTO_UDP;
            assert_true(rig_connect(web, db, protocol));
            assert_true(rig_connect(api, db, protocol));
        }
        if (!random_below(&random, 4))
            from.mac = api.mac;
        if (!random_below(&random, 4))
            from.address = api.address;
        struct frame frame = some_frame(&random, from, db);
        for (unsigned count = random_below(&random, 4); count; count--)
            damage(&random, &frame);

        bool honest = is_honest(&frame), passes = rig_send(web, &frame) != TC_ACT_SHOT;
        if (passes && !honest)
            fail_msg("a forged frame passed in round %u", round);
        passed += passes;
        forged += !honest;
    }
    assert_in_range(passed, ROUNDS / 10, ROUNDS);
    assert_in_range(forged, ROUNDS / 10, ROUNDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {shop_test(no_forged_frame_passes)};
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
