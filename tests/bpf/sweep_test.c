// What the kernel's timer forgets. It has to wait for one sweep.

#include <bpf/bpf.h>

#include "bastion/flow_key.h"
#include "bpf/shop.h"

#define TICKS_IN_30_DAYS (30 * 24 * 120)
#define PATIENCE_SECONDS 120

static struct flow_key key_of(struct party a, struct party b, uint8_t protocol)
{
    struct address from = to_address(&a.address), to = to_address(&b.address);
    struct flow_key key = {0};
    order_flow_key(&key, &from, a.port, &to, b.port, protocol);
    return key;
}

static void age(const struct flow_key *key)
{
    struct flow flow;
    assert_int_equal(bpf_map_lookup_elem(rig.kernel.flows.fd, key, &flow), 0);
    flow.seen -= TICKS_IN_30_DAYS;
    assert_int_equal(bpf_map_update_elem(rig.kernel.flows.fd, key, &flow, BPF_EXIST), 0);
}

static void only_open_tcp_survives_a_month_of_silence(UNUSED void **state)
{
    struct party api = shop_client(API, V4), web = shop_client(WEB, V4);
    struct party db = pod_party(&shop[DB], V4, DB_PORT);
    assert_true(rig_connect(api, db, IPPROTO_TCP));
    assert_true(rig_connect(api, db, IPPROTO_UDP));
    assert_int_not_equal(rig_carry(web, db, frame_tcp(web, db, TH_SYN)), DROPPED);
    const struct flow_key keys[] = {key_of(api, db, IPPROTO_TCP), key_of(api, db, IPPROTO_UDP),
                                    key_of(web, db, IPPROTO_TCP)};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        age(&keys[i]);

    for (int i = 0; i < PATIENCE_SECONDS && count_entries(&rig.kernel.flows) > 1; i++)
        sleep(1);
    assert_int_equal(count_entries(&rig.kernel.flows), 1);
    // `db` may open nothing, so it speaks only on a flow.
    assert_int_not_equal(rig_carry(db, api, frame_tcp(db, api, TH_ACK)), DROPPED);
    assert_int_equal(rig_carry(db, api, frame_answer(api, db, IPPROTO_UDP)), DROPPED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {shop_test(only_open_tcp_survives_a_month_of_silence)};
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
