#include "base/table.h"
#include "unit.h"

#define KEYS 300

static void it_agrees_with_an_array(UNUSED void **state)
{
    struct table table = {0};
    char values[8];
    void *expected[KEYS] = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint32_t key = random_below(&seed, KEYS);
        assert_ptr_equal(table_get(&table, &key, sizeof(key)), expected[key]);
        void *value = random_below(&seed, 3) ? &RANDOM_ITEM(&seed, values) : NULL;
        if (value)
            table_put(&table, &key, sizeof(key), value);
        else
            assert_ptr_equal(table_remove(&table, &key, sizeof(key)), expected[key]);
        expected[key] = value;
    }
    table_clear(&table, NULL);
}

static void keys_differ_by_length(UNUSED void **state)
{
    struct table table = {0};
    const char zeros[20] = {0};
    for (size_t size = 0; size < sizeof(zeros); size++)
        table_put(&table, zeros, size, xmemdup(&size, sizeof(size)));
    for (size_t size = 0; size < sizeof(zeros); size++)
        assert_memory_equal(table_get(&table, zeros, size), &size, sizeof(size));
    table_clear(&table, free);
    assert_null(table_get(&table, zeros, 1));
}

static void a_loop_may_remove_each_entry(UNUSED void **state)
{
    struct table table = {0};
    for (uint32_t key = 0; key < KEYS; key++)
        table_put(&table, &key, sizeof(key), &table);
    unsigned visited = 0;
    TABLE_EACH(entry, &table)
        visited += table_remove(&table, entry->key, entry->key_size) != NULL;
    assert_int_equal(visited, KEYS);
    assert_int_equal(table.count, 0);
    table_clear(&table, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_an_array),
        cmocka_unit_test(keys_differ_by_length),
        cmocka_unit_test(a_loop_may_remove_each_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
