// A Deny holds also where the kernel lacks a packet's port, or a peer's labels are new to it.

#include "bpf/shop.h"

#define FROM_API "from: [pods: {podSelector: {matchLabels: {app: api}}}]"
#define ON_DB_PORT ", protocols: [tcp: {destinationPort: {number: 5432}}]"
#define ON_A_PORT ", protocols: [tcp: {destinationPort: {number: 22}}]"

static void enforce(const char *tier, const char *rules)
{
    AUTO_FREE char *policy = xasprintf("apiVersion: policy.networking.k8s.io/v1alpha2\n"
                                       "kind: ClusterNetworkPolicy\n"
                                       "metadata: {name: fence}\n"
                                       "spec:\n"
                                       "  tier: %s\n"
                                       "  priority: 0\n"
                                       "  subject: {namespaces: {}}\n"
                                       "  ingress: [%s]\n",
                                       tier, rules);
    rig_enforce(shop, ROLE_COUNT, policy);
}

static bool lone_tail_passes(const char *tier, const char *rules)
{
    static uint16_t last_id;
    enforce(tier, rules);
    struct party from = shop_client(API, V4), to = pod_party(&shop[DB], V4, DB_PORT);
    struct frame tail = frame_fragment(frame_tcp(from, to, TH_SYN), ++last_id, 24, 8);
    return rig_carry(from, to, tail) != DROPPED;
}

static void a_tail_passes_only_where_some_port_does(UNUSED void **state)
{
    const struct {
        const char *rules;
        bool passes;
    } cases[] = {
        {"{action: Deny, " FROM_API "}", false},
        {"{action: Deny, " FROM_API ON_A_PORT "}", true},
        {"{action: Accept, " FROM_API ON_A_PORT "}, {action: Deny, " FROM_API "}", true},
        {"{action: Deny, " FROM_API "}, {action: Accept, " FROM_API ON_A_PORT "}", false},
        {"{action: Pass, " FROM_API ON_A_PORT "}, {action: Deny, " FROM_API "}", true},
        {"{action: Pass, " FROM_API "}, {action: Deny, " FROM_API "}", true},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(lone_tail_passes("Admin", cases[i].rules), cases[i].passes);
        assert_int_equal(lone_tail_passes("Baseline", cases[i].rules), cases[i].passes);
    }
    rig.world.mode = MODE_STRICT;
    assert_false(lone_tail_passes("Admin", "{action: Deny, " FROM_API ON_A_PORT "}"));
    rig.world.mode = MODE_STANDARD;
}

static bool reaches_db(enum role role)
{
    return rig_connect(shop_client(role, V4), pod_party(&shop[DB], V4, DB_PORT), IPPROTO_TCP);
}

// The last daemon's sets have never heard of it, and would take it for an outsider.
static void a_newcomer_waits_for_the_sets_that_know_it(UNUSED void **state)
{
    const char *rules = "{action: Deny, " FROM_API ON_DB_PORT "}";
    unsigned id = shop[API].id;
    shop[API].id = 0;
    enforce("Admin", rules);
    rules_collect_garbage(&rig.rules);
    rules_close(&rig.rules);
    rules_open(&rig.rules, &rig.kernel);
    shop[API].id = id;
    enforce("Admin", rules);

    // As if the daemon had been killed just before its last write.
    rig.kernel.settings.generation--;
    assert_int_equal(kernel_write_settings(&rig.kernel), 0);
    assert_true(reaches_db(WEB));
    assert_false(reaches_db(API));

    rules_close(&rig.rules);
    rules_open(&rig.rules, &rig.kernel);
    enforce("Admin", "");
    assert_true(reaches_db(API));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        shop_test(a_tail_passes_only_where_some_port_does),
        shop_test(a_newcomer_waits_for_the_sets_that_know_it),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
