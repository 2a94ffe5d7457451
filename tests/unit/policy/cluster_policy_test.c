#include "base/buffer.h"
#include "support.h"

#define HEAD                                                                                       \
    "apiVersion: policy.networking.k8s.io/v1alpha2\n"                                              \
    "kind: ClusterNetworkPolicy\n"                                                                 \
    "metadata: {name: fence}\n"                                                                    \
    "spec:\n"
// Three lines, so that the rules start on line 8.
#define ADMIN "  tier: Admin\n  priority: 1\n  subject: {namespaces: {}}\n"
#define DENY "action: Deny, to: [namespaces: {}]"

static void every_field_reaches_the_model(UNUSED void **state)
{
    AUTO_OBJECT *object = must_read_one(
        HEAD "  tier: Baseline\n"
             "  priority: 1000\n"
             "  subject: {pods: {podSelector: {matchLabels: {app: db}}}}\n"
             "  ingress:\n"
             "  - {name: by name, action: Pass, from: [namespaces: {matchLabels: {a: b}}],\n"
             "     protocols: [destinationNamedPort: http]}\n"
             "  egress:\n"
             "  - action: Deny\n"
             "    to: [networks: [10.0.0.0/8, 'fd00::/8']]\n"
             "    protocols:\n"
             "    - udp: {destinationPort: {number: 53}}\n"
             "    - sctp: {destinationPort: {range: {start: 1, end: 2}}}\n");
    const struct policy *policy = &object->policy;
    assert_null(object->namespace);
    assert_int_equal(policy->tier, TIER_BASELINE);
    assert_int_equal(policy->priority, 1000);
    assert_true(policy->subject.skips_host_network && !policy->subject.namespace);
    assert_int_equal(policy->subject.pods.count, 1);
    assert_false(policy->isolates[INGRESS] || policy->isolates[EGRESS]);

    const struct rule *in = policy->rules[INGRESS].items, *out = policy->rules[EGRESS].items;
    assert_int_equal(in->action, ACTION_PASS);
    assert_true(in->peers.items[0].subject.skips_host_network);
    assert_string_equal(in->ports.items[0].name, "http");
    assert_int_equal(in->ports.items[0].protocol, 0);
    assert_int_equal(out->action, ACTION_DENY);
    assert_int_equal(out->line, 12);
    assert_string_equal(cidr_text(&out->peers.items[1].block).text, "fd00::/8");
    assert_int_equal(out->ports.items[0].last, 53);
    assert_int_equal(out->ports.items[1].protocol, IPPROTO_SCTP);
    assert_int_equal(out->ports.items[1].last, 2);
}

static void the_beta_version_is_the_same_object(UNUSED void **state)
{
    AUTO_OBJECT *alpha = must_read_one(HEAD ADMIN "  egress: [{" DENY "}]");
    AUTO_OBJECT *beta = must_read_one("apiVersion: policy.networking.k8s.io/v1beta1\n"
                                      "kind: ClusterNetworkPolicy\n"
                                      "metadata: {name: fence}\n"
                                      "spec:\n" ADMIN "  egress: [{" DENY "}]");
    assert_true(policy_same_content(alpha, beta));
}

static void bad_specs_are_refused(UNUSED void **state)
{
    const struct refusal_case cases[] = {
        {"", "needs spec.tier"},
        {"  tier: admin", "Admin or Baseline"},
        {"  tier: Admin", "needs spec.priority"},
        {"  tier: Admin\n  priority: 1001", "outside 0-1000"},
        {"  tier: Admin\n  priority: 0", "needs spec.subject"},
        {"  tier: Admin\n  priority: 0\n  subject: {namespaces: }", "either namespaces or pods"},
        {"  tier: Admin\n  priority: 0\n  subject: {pods: {}}", "p.yaml:7: pods needs a podSel"},
        {"  tier: Admin\n  priority: 0\n  subject: {namespace: a}", "did you mean \"namespaces\""},
        {ADMIN "  ingress: [{action: Deny, from: [networks: ['::/0']]}]", "in an ingress peer"},
        {ADMIN "  ingress: [{action: Deny}]", "needs \"from\""},
        {ADMIN "  ingress:\n  -", "needs \"action\""},
    };
    assert_all_refused(HEAD, cases, ARRAY_SIZE(cases));
}

static void bad_rules_are_refused(UNUSED void **state)
{
    const struct refusal_case cases[] = {
        {"{action: Allow, to: [namespaces: {}]}", "Accept, Deny or Pass"},
        {"{action: Deny, to: []}", "p.yaml:9: to needs at least one entry"},
        {"{action: Deny, to: [{}]}", "exactly one of namespaces, pods and networks"},
        {"{action: Deny, to: [{namespaces: {}, networks: ['::/0']}]}", "exactly one of"},
        {"{action: Deny, to: [networks: []]}", "networks needs at least one"},
        {"{action: Deny, to: [networks: [10.0.0.1]]}", "no prefix length"},
        {"{action: Deny, to: [nodes: {}]}", "cannot enforce nodes"},
        {"{action: Accept, to: [domainNames: [a.example]]}", "cannot enforce domainNames"},
        {"{" DENY ", ports: [port: 80]}", "field \"ports\""},
        {"{" DENY ", protocols: []}", "protocols needs at least one"},
        {"{" DENY ", protocols: [{}]}", "exactly one of tcp"},
        {"{" DENY ", protocols: [tcp: {}]}", "tcp needs a destinationPort"},
        {"{" DENY ", protocols: [tcp: {destinationPort: 80}]}", "must be a map"},
        {"{" DENY ", protocols: [udp: {destinationPort: {number: 0}}]}", "outside 1-65535"},
        {"{" DENY ", protocols: [udp: {destinationPort: {range: {end: 2}}}]}", "needs a start"},
        {"{" DENY ", protocols: [tcp: {destinationPort: {range: {start: 2, end: 2}}}]}", "higher"},
        {"{" DENY ", protocols: [destinationNamedPort: 80]}", "a number goes under"},
        {"{action: Deny, to: [networks: ['::/0']], protocols: [destinationNamedPort: a]}",
         "a rule with networks cannot"},
    };
    assert_all_refused(HEAD ADMIN "  egress:\n  - ", cases, ARRAY_SIZE(cases));
}

static char *with_repeats(const char *before, const char *item, int count, const char *after)
{
    struct buffer text = {0};
    buffer_printf(&text, HEAD ADMIN "  egress: %s", before);
    while (count--)
        buffer_text(&text, item);
    buffer_text(&text, after);
    return buffer_take(&text);
}

static void limits_are_those_of_the_api(UNUSED void **state)
{
    const struct {
        const char *before, *item, *after;
        int limit;
    } cases[] = {
        {"[", "{" DENY "},", "]", 25},
        {"[{action: Deny, to: [", "namespaces: {},", "]}]", 25},
        {"[{action: Deny, to: [networks: [", "10.0.0.0/8,", "]]}]", 25},
        {"[{" DENY ", protocols: [", "destinationNamedPort: a,", "]}]", 25},
        {"[{" DENY ", name: ", "é", "}]", 100},
    };
    for (auto each = cases; each < cases + ARRAY_SIZE(cases); each++) {
        AUTO_FREE char *most = with_repeats(each->before, each->item, each->limit, each->after);
        AUTO_FREE char *more = with_repeats(each->before, each->item, each->limit + 1, each->after);
        AUTO_FREE char *limit = xasprintf(" %d", each->limit);
        AUTO_OBJECT *object = must_read_one(most);
        assert_refused(more, limit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_reaches_the_model),
        cmocka_unit_test(the_beta_version_is_the_same_object),
        cmocka_unit_test(bad_specs_are_refused),
        cmocka_unit_test(bad_rules_are_refused),
        cmocka_unit_test(limits_are_those_of_the_api),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
