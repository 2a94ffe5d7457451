#include "compile/blocks.h"
#include "unit/base/unit.h"
#include "unit/compile/fake_maps.h"

#define HOST_BITS 6
#define RULES 5

// Rule N has one block, and allows port N.
struct example {
    struct rule rules[RULES];
    struct peer peers[RULES];
};

static struct ip host(bool is_v4, unsigned number)
{
    return is_v4 ? (struct ip){{[10] = 0xff, 0xff, 10, [15] = number}}
                 : (struct ip){{0xfd, [15] = number}};
}

static struct cidr random_range(uint64_t *random, bool is_v4)
{
    struct ip address = host(is_v4, random_below(random, 1U << HOST_BITS));
    return cidr_make(address, IP_BITS - random_below(random, HOST_BITS + 1));
}

static void fill_rule(uint64_t *random, struct example *example, int index)
{
    struct peer *peer = &example->peers[index];
    bool is_v4 = random_below(random, 3);
    *peer = (struct peer){.is_block = true, .block = random_range(random, is_v4)};
    // ::/0 must not swallow IPv4.
    if (!is_v4 && !random_below(random, 3))
        peer->block = (struct cidr){0};
    for (int tries = 0; tries < 5; tries++) {
        struct cidr hole = random_range(random, is_v4);
        if (hole.length > peer->block.length && cidr_covers(&peer->block, &hole))
            VEC_PUSH(peer->except, hole);
    }
    VEC_PUSH(example->rules[index].ports, (struct rule_port){IPPROTO_TCP, index, index});
}

static bool has_address(const struct peer *peer, const struct ip *address)
{
    bool found = cidr_contains(&peer->block, address);
    VEC_EACH(hole, peer->except)
        found &= !cidr_contains(hole, address);
    return found;
}

static void check_range(const struct example *example, const prefix_list *prefixes,
                        const struct cidr *range)
{
    bool touches = false;
    for (unsigned number = 0; number < 1U << HOST_BITS; number++) {
        struct ip address = host(ip_is_v4(&range->base), number);
        const struct port_table *table = prefixes_find(prefixes, &address);
        for (int i = 0; i < RULES; i++) {
            bool expected = has_address(&example->peers[i], &address);
            uint32_t port = PORT_SPAN(IPPROTO_TCP, i, i).first;
            struct ruled_lists lists = {{table ? &table->ports : NULL}};
            assert_int_equal(ruled_lists_next_allowed(&lists, port) == port, expected);
            touches |= expected && cidr_contains(range, &address);
        }
    }
    // It may err towards yes, where exceptions fill a whole range between them.
    assert_true(prefixes_touch(prefixes, range) || !touches);
    if (range->length == IP_BITS)
        assert_int_equal(prefixes_touch(prefixes, range), touches);
}

static void the_longest_prefix_says_what_the_rules_say(UNUSED void **state)
{
    uint64_t random = 1;
    for (int round = 0; round < 3000; round++) {
        struct fake_maps maps = {0};
        struct rule_writer writer = fake_writer(&maps);
        struct port_tables tables = {.next_id = FIRST_TABLE, .writer = &writer};
        struct example example = {0};
        block_clauses clauses = {0};
        for (int i = 0; i < RULES; i++) {
            fill_rule(&random, &example, i);
            clauses_add(&clauses, (struct ranked_rule){&example.rules[i], FINAL_ACCEPT},
                        &example.peers[i]);
        }
        prefix_list prefixes = blocks_flatten(&clauses, NULL, &tables);
        for (int is_v4 = 0; is_v4 < 2; is_v4++) {
            struct cidr range = random_range(&random, is_v4);
            check_range(&example, &prefixes, &range);
        }
        prefixes_free(&prefixes, &tables);
        assert_int_equal(tables.by_ports.count, 0);

        table_clear(&tables.by_ports, NULL);
        for (int i = 0; i < RULES; i++) {
            VEC_FREE(example.peers[i].except);
            VEC_FREE(example.rules[i].ports);
        }
        VEC_FREE(clauses);
        VEC_FREE(maps.ports);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_prefix_says_what_the_rules_say)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
