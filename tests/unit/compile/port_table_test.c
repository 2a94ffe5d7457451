#include "unit/base/unit.h"
#include "unit/compile/fake_maps.h"

static struct port_table *get(struct port_tables *tables, const struct port_span *spans,
                              size_t count)
{
    ruled_ports ports = {0};
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(ports, (struct ruled_span){spans[i], FINAL_ACCEPT});
    struct port_table *table = port_table_get(tables, &ports);
    VEC_FREE(ports);
    return table;
}

static void entries_cover_exactly_the_ports(UNUSED void **state)
{
    // The window straddles the end of one protocol and the start of the next.
    const uint32_t start = (IPPROTO_UDP << 16) - 150, width = 300;
    uint64_t random = 1;
    for (int round = 0; round < 500; round++) {
        struct fake_maps maps = {0};
        struct rule_writer writer = fake_writer(&maps);
        struct port_tables tables = {.next_id = FIRST_TABLE, .writer = &writer};
        struct port_span spans[4];
        for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
            spans[i].first = start + random_below(&random, width);
            spans[i].last = spans[i].first + random_below(&random, 1U << 2 * i);
        }
        struct port_table *table = get(&tables, spans, ARRAY_SIZE(spans));
        for (uint32_t port = start - width; port < start + 2 * width; port++) {
            bool listed = false;
            for (size_t i = 0; i < ARRAY_SIZE(spans); i++)
                listed |= spans[i].first <= port && port <= spans[i].last;
            assert_int_equal(fake_table_allows(&maps, port_table_id(table), port), listed);
        }
        port_table_release(&tables, table);
        table_clear(&tables.by_ports, NULL);
        VEC_FREE(maps.ports);
    }
}

static void equal_sets_share_a_table_until_the_last_release(UNUSED void **state)
{
    struct fake_maps maps = {0};
    struct rule_writer writer = fake_writer(&maps);
    struct port_tables tables = {.next_id = FIRST_TABLE, .writer = &writer};
    const struct port_span whole = PORT_SPAN(IPPROTO_TCP, 0, 65535);
    const struct port_span halves[] = {PORT_SPAN(IPPROTO_TCP, 81, 65535),
                                       PORT_SPAN(IPPROTO_TCP, 0, 80)};
    struct port_table *table = get(&tables, &whole, 1), *all = get(&tables, &PORT_SPAN_ALL, 1);
    assert_ptr_equal(get(&tables, halves, 2), table);
    assert_int_equal(port_table_id(all), TABLE_ALL);
    assert_null(get(&tables, NULL, 0));
    assert_int_equal(maps.written, 1);

    port_table_release(&tables, table);
    assert_int_equal(writer.garbage, 0);
    port_table_release(&tables, table);
    assert_int_equal(writer.garbage, 1U << PORT_RULES);
    port_table_release(&tables, all);
    assert_int_equal(tables.by_ports.count, 0);
    table_clear(&tables.by_ports, NULL);
    VEC_FREE(maps.ports);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_cover_exactly_the_ports),
        cmocka_unit_test(equal_sets_share_a_table_until_the_last_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
