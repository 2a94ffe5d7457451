// The maps are back at their baseline after many containers have come and gone.

#include <stdio.h>

#include "bpf/shop.h"

#define CONTAINERS 10000
#define COMMITS_PER_COLLECTION 100

static size_t all_entries(void)
{
    rules_collect_garbage(&rig.rules);
    size_t count = 0;
    for (int map = 0; map < RULE_MAP_COUNT; map++)
        count += count_entries(&rig.kernel.rule_maps[map]);
    for (int map = 0; map < PLAN_MAP_COUNT; map++)
        count += count_entries(&rig.kernel.plan_maps[map]);
    return count + rig.rules.compiler.sets.identities.by_id.count;
}

static void containers_leave_no_entry_behind(UNUSED void **state)
{
    size_t baseline = all_entries();
    char revision[16];
    for (unsigned commit = 0; commit < CONTAINERS / ROLE_COUNT; commit++) {
        // Each has an identity and addresses that its forerunner did not.
        snprintf(revision, sizeof(revision), "r%u", commit);
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            shop[role].id += ROLE_COUNT;
            shop[role].host = 1 + (commit * ROLE_COUNT + role) % 200;
            shop[role].labels.values[1] = revision;
        }
        shop_commit();
        if (commit % COMMITS_PER_COLLECTION == 0)
            assert_int_equal(all_entries(), baseline);
    }
    assert_int_equal(all_entries(), baseline);
    // Slots have gone round twice.
    struct party db = pod_party(&shop[DB], V4, DB_PORT);
    assert_true(rig_connect(shop_client(API, V4), db, IPPROTO_TCP));
    assert_false(rig_connect(shop_client(GUEST, V4), db, IPPROTO_TCP));
}

int main(void)
{
    const struct CMUnitTest tests[] = {shop_test(containers_leave_no_entry_behind)};
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
