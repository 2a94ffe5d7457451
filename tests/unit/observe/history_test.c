#include <fcntl.h>
#include <linux/if_ether.h>
#include <netinet/in.h>

#include "observe/history_file.h"
#include "observe/history_format.h"
#include "unit/base/scratch.h"

#define NOW 1000000
#define LARGE (16U << 20)

// Negative numbers are outside addresses.
static struct flow_peer peer(struct history *history, int number)
{
    if (number < 0)
        return (struct flow_peer){
            .address = {{0x20, 0x01, [12] = -number >> 16, -number >> 8, -number}}};
    AUTO_FREE char *name = xasprintf("w%d", number);
    struct workload workload = {.namespace = "shop", .name = name};
    labels_set(&workload.labels, "app", "\"odd\"\n\xff");
    VEC_PUSH(workload.named_ports, (struct named_port){"dns", IPPROTO_UDP, 53});
    struct flow_peer named = {history_party(history, &workload, NOW)};
    labels_free(&workload.labels);
    VEC_FREE(workload.named_ports);
    return named;
}

static void see(struct history *history, int from, int to, uint16_t port, bool is_answered)
{
    const struct flow_record seen = {
        {peer(history, from), peer(history, to), ETH_P_IP, port, IPPROTO_TCP},
        {1, is_answered, 1, 60},
        NOW,
        NOW,
    };
    history_add(history, &seen);
}

static bool is_peer(const struct flow_peer *end, int number)
{
    AUTO_FREE char *title = xasprintf("shop/w%d", number);
    return number < 0 ? !end->party : end->party && text_equal(end->party->title, title);
}

// Of the rows from one to the other, on that port.
static uint64_t packets_of(const struct history *history, int from, int to, uint16_t port)
{
    uint64_t packets = 0;
    flow_list list = history_list(history);
    VEC_EACH(row, list)
        if (is_peer(&(*row)->name.from, from) && is_peer(&(*row)->name.to, to) &&
            (*row)->name.port == port)
            packets += (*row)->counts.packets;
    VEC_FREE(list);
    return packets;
}

static uint64_t all_packets(const struct history *history)
{
    uint64_t packets = 0;
    flow_list list = history_list(history);
    assert_int_equal(list.count, history->count);
    VEC_EACH(row, list)
        packets += (*row)->counts.packets;
    VEC_FREE(list);
    return packets;
}

static void a_scan_folds_only_its_own_rows(UNUSED void **state)
{
    AUTO(history_free) struct history history;
    history_init(&history, LARGE, NOW);
    see(&history, 1, 2, 1, false);
    see(&history, 1, 2, 2, true);
    see(&history, 3, 2, 1, false);
    for (unsigned port = 3; port <= UINT16_MAX; port++)
        see(&history, 1, 2, port, port == 5000);

    assert_int_equal(history.count, HISTORY_NOISE_ROWS + 4);
    assert_int_equal(all_packets(&history), UINT16_MAX + 1);
    assert_int_equal(packets_of(&history, 1, 2, 1), 1);
    assert_int_equal(packets_of(&history, 1, 2, 2), 1);
    assert_int_equal(packets_of(&history, 1, 2, 5000), 1);
    assert_int_equal(packets_of(&history, 3, 2, 1), 1);
}

static void made_up_addresses_have_a_bound_of_their_own(UNUSED void **state)
{
    AUTO(history_free) struct history history;
    history_init(&history, LARGE, NOW);
    see(&history, 2, 1, 80, false);
    for (int address = 1; address <= 5000; address++)
        see(&history, -address, 2, 80, false);
    assert_int_equal(history.count, HISTORY_NOISE_ROWS + 2);
    assert_int_equal(packets_of(&history, 2, 1, 80), 1);
}

static void a_full_history_gives_up_addresses_first(UNUSED void **state)
{
    AUTO(history_free) struct history history;
    history_init(&history, HISTORY_LEAST_SIZE, NOW);
    for (int port = 1; port <= 100; port++)
        see(&history, 1, 2, port, true);
    for (int address = 1; address <= 20000; address++)
        see(&history, -address, 3, 443, true);
    for (int port = 1; port <= 100; port++)
        assert_int_equal(packets_of(&history, 1, 2, port), 1);
    assert_int_equal(packets_of(&history, -1, 3, 443), 20000);
}

static void a_server_that_answers_on_every_port_hides_nobody(UNUSED void **state)
{
    AUTO(history_free) struct history history;
    history_init(&history, HISTORY_LEAST_SIZE, NOW);
    see(&history, 3, 4, 80, true);
    for (int port = 1; port <= 20000; port++)
        see(&history, 1, 2, port, true);
    see(&history, 4, 3, 80, true);
    for (int port = 20001; port <= 22000; port++)
        see(&history, 1, 2, port, true);
    assert_int_equal(packets_of(&history, 3, 4, 80) + packets_of(&history, 4, 3, 80), 2);
}

static void a_crowd_costs_others_neither_rows_nor_addresses(UNUSED void **state)
{
    for (int has_visitors = false; has_visitors <= true; has_visitors++) {
        AUTO(history_free) struct history history;
        history_init(&history, HISTORY_LEAST_SIZE, NOW);
        const struct flow_record nightly[] = {
            {{peer(&history, 2), peer(&history, -1), ETH_P_IP, 443, IPPROTO_TCP}, {1, 1, 1, 60}},
            {{peer(&history, 2), peer(&history, 3), ETH_P_IP, 80, IPPROTO_TCP}, {1, 1, 1, 60}},
        };
        history_add(&history, &nightly[0]);
        history_add(&history, &nightly[1]);
        for (int i = 1; i <= 5000; i++)
            if (has_visitors)
                see(&history, -i, 1, 443, true);
            else
                see(&history, 1, 2, i, true);
        flow_list list = history_list(&history);
        assert_memory_equal(&list.items[0]->name, &nightly[0].name, sizeof(struct flow_name));
        assert_memory_equal(&list.items[1]->name, &nightly[1].name, sizeof(struct flow_name));
        VEC_FREE(list);
    }
}

static void fill(struct history *history, uint64_t *seed, int count)
{
    int parties = 1 + (int)random_below(seed, 300);
    for (int i = 0; i < count; i++) {
        int from = (int)random_below(seed, parties + 50) - 50;
        int to = (int)random_below(seed, parties + 50) - 50;
        see(history, from, to, random_below(seed, 40), random_below(seed, 3));
        assert_true(history->cost <= history->limit);
    }
}

static void any_traffic_stays_in_bounds_loses_no_count_and_is_stored_whole(UNUSED void **state)
{
    for (uint64_t round = 1; round <= 12; round++) {
        uint64_t seed = round;
        AUTO(history_free) struct history history, copy, smaller;
        history_init(&history, HISTORY_LEAST_SIZE << round % 4, NOW);
        history_init(&copy, history.limit, 0);
        history_init(&smaller, HISTORY_LEAST_SIZE, 0);
        fill(&history, &seed, 5000);
        assert_int_equal(all_packets(&history), 5000);

        AUTO(buffer_free) struct buffer bytes = {0};
        struct error error;
        history_encode(&history, &bytes);
        assert_true(bytes.size <= history.limit);
        assert_ok(history_decode(&copy, bytes.bytes, bytes.size, &error), &error);
        assert_ok(history_decode(&smaller, bytes.bytes, bytes.size, &error), &error);
        assert_int_equal(copy.count, history.count);
        assert_int_equal(copy.cost, history.cost);
        assert_int_equal(copy.since, NOW);
        assert_int_equal(packets_of(&copy, 0, -1, 7), packets_of(&history, 0, -1, 7));
        assert_int_equal(all_packets(&smaller), 5000);
    }
}

static void garbled_bytes_are_refused_or_read_but_never_half(UNUSED void **state)
{
    AUTO(history_free) struct history history;
    AUTO(buffer_free) struct buffer bytes = {0};
    uint64_t seed = 1;
    history_init(&history, LARGE, NOW);
    fill(&history, &seed, 8);
    history_encode(&history, &bytes);
    for (int round = 0; round < 3000; round++) {
        AUTO_FREE char *garbled = xmemdup(bytes.bytes, bytes.size);
        AUTO(history_free) struct history read;
        struct error error;
        garbled[random_below(&seed, bytes.size)] = (char)random_below(&seed, 256);
        history_init(&read, LARGE, 0);
        size_t size = round % 8 ? bytes.size : random_below(&seed, bytes.size);
        int code = history_decode(&read, garbled, size, &error);
        assert_int_equal(read.count == 0, code != 0);
    }
}

// What users stored must always open.
static void format_1_opens(UNUSED void **state)
{
    AUTO(history_free) struct history history;
    char bytes[1024];
    struct error error;
    AUTO_CLOSE int fd = open(SOURCE_DIR "/tests/unit/observe/format-1.history", O_RDONLY);
    ssize_t size = read(fd, bytes, sizeof(bytes));
    require(size > 0);
    history_init(&history, LARGE, 0);
    assert_ok(history_decode(&history, bytes, size, &error), &error);
    assert_int_equal(history.watched_seconds, 300);
    assert_int_equal(packets_of(&history, 1, 2, 6379), 12);
    assert_int_equal(packets_of(&history, -1, 1, 443), 9);
    const struct workload *server = history_find_party(&history, "shop/w2")->last_seen;
    assert_string_equal(labels_get(&server->labels, "app"), "db");
    assert_int_equal(server->named_ports.items[0].port, 6379);
}

// Runs a daemon's life with one flow, and returns how many rows it ended with.
static uint32_t live_once(int client, bool is_limited)
{
    struct loop *loop = NULL;
    struct error error;
    struct history_file file;
    AUTO(history_free) struct history history;
    assert_ok(loop_new(&loop, &error), &error);
    history_init(&history, LARGE, NOW);
    history_file_open(&file, loop, &history, ".");
    assert_int_equal(file.limitation != NULL, is_limited);
    see(&history, client, 0, 80, true);
    history_file_touch(&file);
    history_file_close(&file);
    loop_free(loop);
    return history.count;
}

static void a_broken_file_is_set_aside_and_a_newer_one_left_alone(UNUSED void **state)
{
    struct stat status;
    write_file(HISTORY_FILE, "{\"format\": 1, \"rows\": 2}\ncut short");
    assert_int_equal(live_once(1, false), 1);
    assert_int_equal(live_once(2, false), 2);
    assert_int_equal(access(HISTORY_FILE ".broken", F_OK), 0);

    write_file(HISTORY_FILE, "{\"format\":2}\n");
    assert_int_equal(live_once(3, true), 1);
    assert_int_equal(stat(HISTORY_FILE, &status), 0);
    assert_int_equal(status.st_size, 13);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_folds_only_its_own_rows),
        cmocka_unit_test(made_up_addresses_have_a_bound_of_their_own),
        cmocka_unit_test(a_full_history_gives_up_addresses_first),
        cmocka_unit_test(a_server_that_answers_on_every_port_hides_nobody),
        cmocka_unit_test(a_crowd_costs_others_neither_rows_nor_addresses),
        cmocka_unit_test(any_traffic_stays_in_bounds_loses_no_count_and_is_stored_whole),
        cmocka_unit_test(garbled_bytes_are_refused_or_read_but_never_half),
        cmocka_unit_test(format_1_opens),
        scratch_test(a_broken_file_is_set_aside_and_a_newer_one_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
