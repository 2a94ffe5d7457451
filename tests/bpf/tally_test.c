// What the daemon is told of allowed flows.

#include <bpf/bpf.h>

#include "bpf/shop.h"

#define KEYS_IN_USE 512

static struct party db(void)
{
    return pod_party(&shop[DB], V4, DB_PORT);
}

static struct party outsider(unsigned number, uint16_t port)
{
    const uint8_t bytes[] = {198, 18, number >> 8, number};
    return outside_party(ip_from_bytes(AF_INET, bytes), port);
}

// The sum of the entries from one link to another, of which 0 is any address.
static struct tally sum_of(const refusal_list *list, struct party from, struct party to,
                           enum refusal_reason reason)
{
    struct tally sum = {0};
    VEC_EACH(entry, *list)
        if (entry->key.from_ifindex == from.ifindex && entry->key.to_ifindex == to.ifindex &&
            entry->key.port == to.port && entry->key.reason == reason) {
            sum.connections += entry->count.connections;
            sum.answered += entry->count.answered;
            sum.packets += entry->count.packets;
            sum.bytes += entry->count.bytes;
        }
    return sum;
}

static void free_list(refusal_list *list)
{
    VEC_FREE(*list);
}

static void each_packet_counts_once_on_either_path(UNUSED void **state)
{
    struct party api = {0};
    size_t size = 0;
    for (int i = 0; i < 3; i++) {
        api = shop_client(API, V4);
        assert_true(rig_connect(api, db(), IPPROTO_TCP));
        size = frame_tcp(api, db(), TH_ACK).size;
        assert_int_equal(rig_carry(db(), api, frame_tcp(db(), api, TH_ACK)), REDIRECTED);
    }
    assert_int_not_equal(rig_carry(api, db(), frame_tcp(api, db(), TH_RST)), DROPPED);

    AUTO(free_list) refusal_list list = rig_take_tallies();
    struct tally sum = sum_of(&list, api, db(), ALLOWED);
    assert_int_equal(sum.connections, 3);
    assert_int_equal(sum.answered, 3);
    assert_int_equal(sum.packets, 13);
    assert_int_equal(sum.bytes, 13 * size);
    AUTO(free_list) refusal_list again = rig_take_tallies();
    assert_int_equal(again.count, 0);
}

static void a_reset_or_silence_is_no_answer(UNUSED void **state)
{
    struct party closed = pod_party(&shop[WEB], V4, 1), half_open = pod_party(&shop[WEB], V4, 2);
    struct party silent = pod_party(&shop[WEB], V4, 3), api = shop_client(API, V4);
    rig_carry(api, closed, frame_opening(api, closed, IPPROTO_TCP));
    rig_carry(closed, api, frame_tcp(closed, api, TH_RST | TH_ACK));
    rig_carry(api, half_open, frame_opening(api, half_open, IPPROTO_TCP));
    rig_carry(half_open, api, frame_answer(api, half_open, IPPROTO_TCP));
    rig_carry(api, half_open, frame_tcp(api, half_open, TH_RST));
    rig_carry(api, silent, frame_opening(api, silent, IPPROTO_UDP));

    AUTO(free_list) refusal_list list = rig_take_tallies();
    const struct party servers[] = {closed, half_open, silent};
    for (size_t i = 0; i < ARRAY_SIZE(servers); i++) {
        assert_int_equal(sum_of(&list, api, servers[i], ALLOWED).connections, 1);
        assert_int_equal(sum_of(&list, api, servers[i], ALLOWED).answered, 0);
    }
}

static void set_audit(bool audit)
{
    rig.kernel.settings.audit = audit;
    assert_int_equal(kernel_next_generation(&rig.kernel), 0);
}

static void audit_counts_a_whole_connection_under_its_reason(UNUSED void **state)
{
    struct party guest = shop_client(GUEST, V4), forger = shop_client(GUEST, V4);
    forger.address = shop_client(API, V4).address;
    set_audit(true);
    assert_true(rig_connect(guest, db(), IPPROTO_TCP));
    assert_int_equal(rig_carry(forger, db(), frame_opening(forger, db(), IPPROTO_UDP)), BRIDGED);
    AUTO(free_list) refusal_list list = rig_take_tallies();
    set_audit(false);

    struct tally sum = sum_of(&list, guest, db(), REFUSED_INGRESS);
    assert_int_equal(sum.connections, 1);
    assert_int_equal(sum.answered, 1);
    assert_int_equal(sum.packets, 3);
    VEC_EACH(entry, list) {
        assert_false(entry->key.enforced);
        assert_true(entry->key.protocol == IPPROTO_TCP ||
                    entry->key.reason == REFUSED_SOURCE_ADDRESS);
    }
}

static void a_scan_hides_not_even_the_scanners_own_connections(UNUSED void **state)
{
    for (unsigned port = 1; port <= 2000; port++) {
        struct party api = shop_client(API, V4), web = pod_party(&shop[WEB], V4, port);
        rig_carry(api, web, frame_opening(api, web, IPPROTO_TCP));
        rig_carry(web, api, frame_tcp(web, api, TH_RST | TH_ACK));
    }
    struct party api = shop_client(API, V4);
    assert_true(rig_connect(api, db(), IPPROTO_TCP));

    AUTO(free_list) refusal_list list = rig_take_tallies();
    uint64_t connections = 0;
    VEC_EACH(entry, list)
        connections += entry->count.connections;
    assert_in_range(list.count, 2, 140);
    assert_int_equal(connections, 2001);
    assert_int_equal(sum_of(&list, api, db(), ALLOWED).answered, 1);
}

static void many_clients_lose_only_their_addresses(UNUSED void **state)
{
    struct party web = pod_party(&shop[WEB], V4, 443);
    for (unsigned number = 0; number < 2 * KEYS_IN_USE; number++)
        assert_true(rig_connect(outsider(number, 40000), web, IPPROTO_TCP));

    AUTO(free_list) refusal_list list = rig_take_tallies();
    struct tally sum = sum_of(&list, outsider(0, 0), web, ALLOWED);
    assert_in_range(list.count, KEYS_IN_USE, 2 * KEYS_IN_USE - 1);
    assert_int_equal(sum.connections, 2 * KEYS_IN_USE);
    assert_int_equal(sum.answered, 2 * KEYS_IN_USE);
}

static void a_full_map_counts_what_it_loses(UNUSED void **state)
{
    for (uint32_t i = 0; i < MAX_TALLIES; i++)
        assert_int_equal(bpf_map_update_elem(rig.kernel.tallies.fd,
                                             &(struct tally_key){.from_ifindex = ~i},
                                             &(struct tally){0}, BPF_ANY),
                         0);
    struct party api = shop_client(API, V4);
    assert_false(rig_connect(shop_client(GUEST, V4), db(), IPPROTO_TCP));
    assert_true(rig_connect(api, db(), IPPROTO_TCP));

    AUTO(free_list) refusal_list list = rig_take_tallies();
    uint64_t lost = 0;
    VEC_EACH(entry, list)
        lost += entry->key.detail == TALLY_LOST ? entry->count.packets : 0;
    assert_int_equal(lost, 1);
    // An open flow keeps its counts until there is room.
    assert_int_equal(sum_of(&list, api, db(), ALLOWED).packets, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        shop_test(each_packet_counts_once_on_either_path),
        shop_test(a_reset_or_silence_is_no_answer),
        shop_test(audit_counts_a_whole_connection_under_its_reason),
        shop_test(a_scan_hides_not_even_the_scanners_own_connections),
        shop_test(many_clients_lose_only_their_addresses),
        shop_test(a_full_map_counts_what_it_loses),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
