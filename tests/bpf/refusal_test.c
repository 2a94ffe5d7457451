// What the daemon is told of refusals.

#include "bpf/shop.h"

#define REPORTS_PER_LINK 128
#define SCANNED_PORTS 1000

static void knock(enum role role, uint16_t port)
{
    assert_false(rig_connect(shop_client(role, V4), pod_party(&shop[DB], V4, port), IPPROTO_TCP));
}

static void repeats_share_an_entry(UNUSED void **state)
{
    struct party db = pod_party(&shop[DB], V4, DB_PORT), guest = shop_client(GUEST, V4);
    assert_true(rig_connect(shop_client(API, V4), db, IPPROTO_TCP));
    knock(GUEST, DB_PORT);
    knock(GUEST, DB_PORT);
    assert_int_equal(rig_carry(guest, db, frame_tcp(guest, db, TH_ACK)), DROPPED);

    refusal_list list = rig_take_refusals();
    require(list.count == 1);
    const struct refusal *refusal = list.items;
    assert_int_equal(refusal->key.reason, REFUSED_INGRESS);
    assert_int_equal(refusal->key.from_ifindex, guest.ifindex);
    assert_int_equal(refusal->key.to_ifindex, db.ifindex);
    assert_int_equal(refusal->key.port, DB_PORT);
    assert_int_equal(refusal->count.connections, 2);
    assert_int_equal(refusal->count.packets, 3);
    VEC_FREE(list);
}

static void a_scan_is_folded_and_hides_nobody_else(UNUSED void **state)
{
    assert_true(rig_connect(shop_client(API, V4), pod_party(&shop[DB], V4, DB_PORT), IPPROTO_TCP));
    // Each reading renews the budget.
    for (int reading = 0; reading < 2; reading++) {
        for (int port = 1; port <= SCANNED_PORTS; port++)
            knock(GUEST, port);
        knock(API, CLOSED_PORT);

        refusal_list list = rig_take_refusals();
        assert_int_equal(list.count, REPORTS_PER_LINK + 2);
        uint64_t folded = 0, of_api = 0;
        VEC_EACH(refusal, list) {
            if (refusal->key.from_ifindex == shop_client(API, V4).ifindex)
                of_api += refusal->key.port == CLOSED_PORT;
            else if (refusal->key.detail)
                folded += refusal->count.connections;
        }
        assert_int_equal(folded, SCANNED_PORTS - REPORTS_PER_LINK);
        assert_int_equal(of_api, 1);
        VEC_FREE(list);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        shop_test(repeats_share_an_entry),
        shop_test(a_scan_is_folded_and_hides_nobody_else),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
