// Who may use a flow, and when its entry goes. `db` may open nothing, so it speaks only on a flow.

#include <bpf/bpf.h>

#include "bastion/flow_key.h"
#include "bpf/shop.h"
#include "datapath/pins.h"

#define LINK_QUOTA 65536

static bool is_stored(struct party a, struct party b, uint8_t protocol)
{
    struct address from = to_address(&a.address), to = to_address(&b.address);
    struct flow_key key = {0};
    struct flow flow;
    order_flow_key(&key, &from, a.port, &to, b.port, protocol);
    return bpf_map_lookup_elem(rig.kernel.flows.fd, &key, &flow) == 0;
}

static bool passes(struct party from, struct party to, uint8_t flags)
{
    return rig_carry(from, to, frame_tcp(from, to, flags)) != DROPPED;
}

static struct party outsider(uint16_t port)
{
    return outside_party(subnet_address(V4, 0x101), port);
}

static void close_in_turn(struct party first, struct party second)
{
    assert_true(passes(first, second, TH_FIN | TH_ACK));
    first.sequence++;
    assert_true(passes(second, first, TH_ACK));
    assert_true(passes(second, first, TH_FIN | TH_ACK));
    assert_true(passes(first, second, TH_ACK)); // not yet of the second FIN
    assert_true(is_stored(first, second, IPPROTO_TCP));
    second.sequence++;
    assert_true(passes(first, second, TH_ACK));
    assert_false(is_stored(first, second, IPPROTO_TCP));
}

static void the_last_acknowledgement_frees_the_entry(UNUSED void **state)
{
    struct party clients[] = {shop_client(API, V4), shop_client(API, V6), outsider(1000)};
    for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
        struct party db = pod_party(&shop[DB], ip_is_v4(&clients[i].address) ? V4 : V6, DB_PORT);
        assert_true(rig_connect(clients[i], db, IPPROTO_TCP));
        close_in_turn(clients[i], db);
        assert_true(rig_connect(clients[i], db, IPPROTO_TCP));
        close_in_turn(db, clients[i]);
        assert_false(passes(db, clients[i], TH_ACK));
    }
}

static void only_a_workloads_reset_frees_the_entry(UNUSED void **state)
{
    struct party api = shop_client(API, V4), db = pod_party(&shop[DB], V4, DB_PORT);
    assert_true(rig_connect(api, db, IPPROTO_TCP));
    assert_true(passes(api, db, TH_RST));
    assert_false(is_stored(api, db, IPPROTO_TCP));

    struct party remote = outsider(1001);
    assert_true(rig_connect(remote, db, IPPROTO_TCP));
    assert_true(passes(remote, db, TH_RST));
    assert_true(passes(db, remote, TH_ACK));
    assert_true(passes(db, remote, TH_RST));
    assert_false(is_stored(remote, db, IPPROTO_TCP));
}

static void the_shortcut_follows_a_handshake_over_the_bridge(UNUSED void **state)
{
    struct party api = shop_client(API, V4), db = pod_party(&shop[DB], V4, DB_PORT);
    assert_int_equal(rig_carry(api, db, frame_tcp(api, db, TH_SYN)), BRIDGED);
    assert_int_equal(rig_carry(db, api, frame_tcp(db, api, TH_SYN | TH_ACK)), BRIDGED);
    assert_int_equal(rig_carry(api, db, frame_tcp(api, db, TH_ACK)), REDIRECTED);
    assert_int_equal(rig_carry(db, api, frame_tcp(db, api, TH_ACK)), REDIRECTED);
    assert_false(passes(db, api, TH_SYN));
}

static void an_heir_inherits_no_flow(UNUSED void **state)
{
    // With the same ifindex and address, and then with the address alone.
    for (unsigned link = API; link <= ROLE_COUNT; link += ROLE_COUNT) {
        assert_int_equal(shop_open(NULL), 0);
        struct party api = shop_client(API, V4), db = pod_party(&shop[DB], V4, DB_PORT);
        assert_true(rig_connect(api, db, IPPROTO_TCP));
        assert_true(rig_connect(api, db, IPPROTO_UDP));
        shop_commit();
        assert_true(passes(db, api, TH_ACK));

        // It has the labels too, so policy would allow the flow if it were the heir's.
        shop[API].id += 1000;
        shop[API].link = link;
        shop_commit();
        struct party heir = pod_party(&shop[API], V4, api.port);
        assert_false(passes(db, heir, TH_ACK));
        assert_int_equal(rig_carry(db, heir, frame_answer(heir, db, IPPROTO_UDP)), DROPPED);
        assert_true(rig_connect(heir, db, IPPROTO_TCP));
    }
}

// Returns whether the last of its connections still got an entry.
static bool flood(struct party from)
{
    struct party to = {0};
    for (unsigned i = 0; i < LINK_QUOTA + 100; i++) {
        to = outside_party(subnet_address(V4, 0x200 + i / 1000), 1000 + i % 1000);
        assert_true(passes(from, to, TH_SYN));
    }
    return is_stored(from, to, IPPROTO_TCP);
}

// A sweep would make room in mid-flood, on a machine that is slow enough. Writing the clock cancels
// its timer, and the programs go on believing that it runs.
static void stop_sweeps(void)
{
    AUTO_FREE char *path = pins_path(rig.kernel.pin_dir, "flow_clock");
    AUTO_CLOSE int map = bpf_obj_get(path);
    const uint32_t first = 0;
    unsigned char clock[256];
    assert_int_equal(bpf_map_lookup_elem(map, &first, clock), 0);
    assert_int_equal(bpf_map_update_elem(map, &first, clock, BPF_ANY), 0);
}

static void a_flood_spends_only_its_own_quota(UNUSED void **state)
{
    struct party api = shop_client(API, V4), web = shop_client(WEB, V4);
    struct party db = pod_party(&shop[DB], V4, DB_PORT);
    assert_true(rig_connect(api, db, IPPROTO_TCP));
    assert_true(rig_connect(web, db, IPPROTO_TCP));
    stop_sweeps();
    size_t before = count_entries(&rig.kernel.flows);
    assert_false(flood(web));
    assert_in_range(count_entries(&rig.kernel.flows), LINK_QUOTA, before + LINK_QUOTA - 1);
    assert_true(passes(db, web, TH_ACK));

    // Closing one makes room for one.
    assert_true(passes(web, db, TH_RST));
    assert_true(rig_connect(shop_client(WEB, V4), db, IPPROTO_TCP));

    // Enough floods to fill the whole table. Each guest is a new link, with a quota of its own.
    for (unsigned count = 1; count < MAX_FLOWS / LINK_QUOTA; count++) {
        shop[GUEST].id += 1000;
        shop_commit();
        assert_false(flood(shop_client(GUEST, V4)));
    }
    assert_true(passes(db, api, TH_ACK));
    assert_true(rig_connect(shop_client(API, V4), db, IPPROTO_TCP));
    assert_true(rig_connect(outsider(1002), db, IPPROTO_TCP));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        shop_test(the_last_acknowledgement_frees_the_entry),
        shop_test(only_a_workloads_reset_frees_the_entry),
        shop_test(the_shortcut_follows_a_handshake_over_the_bridge),
        shop_test(an_heir_inherits_no_flow),
        shop_test(a_flood_spends_only_its_own_quota),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
