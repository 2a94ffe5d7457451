#include "support.h"

static void every_field_reaches_the_model(UNUSED void **state)
{
    AUTO_OBJECT *object = must_read_one(
        POLICY_HEAD "  podSelector:\n"
                    "    matchLabels: {app: db}\n"
                    "    matchExpressions: [{key: tier, operator: NotIn, values: [a, b]}]\n"
                    "  egress:\n"
                    "    - to:\n"
                    "        - podSelector: {matchLabels: {app: api}}\n"
                    "        - namespaceSelector: {}\n"
                    "        - ipBlock: {cidr: 10.1.2.3/8, except: [10.1.0.0/16]}\n"
                    "      ports:\n"
                    "        - {port: 80, endPort: 90}\n"
                    "        - {protocol: UDP, port: dns}\n"
                    "        - {protocol: SCTP}\n");
    const struct policy *policy = &object->policy;
    assert_string_equal(policy->subject.namespace, "shop");
    assert_int_equal(policy->subject.pods.count, 2);
    assert_int_equal(policy->subject.pods.items[1].test, LABEL_NOT_IN);
    assert_string_equal(policy->subject.pods.items[1].values.items[1], "b");

    const struct rule *rule = policy->rules[EGRESS].items;
    assert_int_equal(rule->line, 9);
    assert_int_equal(rule->peers.count, 3);
    const struct peer *peers = rule->peers.items;
    assert_string_equal(peers[0].subject.namespace, "shop");
    assert_string_equal(peers[0].subject.pods.items[0].values.items[0], "api");
    assert_null(peers[1].subject.namespace);
    assert_true(peers[2].is_block && peers[2].line == 12);
    assert_string_equal(cidr_text(&peers[2].block).text, "10.0.0.0/8");
    assert_string_equal(cidr_text(peers[2].except.items).text, "10.1.0.0/16");

    const struct rule_port *ports = rule->ports.items;
    assert_true(ports[0].protocol == IPPROTO_TCP && ports[0].first == 80 && ports[0].last == 90);
    assert_true(ports[1].protocol == IPPROTO_UDP && text_equal(ports[1].name, "dns"));
    assert_true(ports[2].protocol == IPPROTO_SCTP && !ports[2].first && ports[2].last == 65535);
}

static void policy_types_have_their_defaults(UNUSED void **state)
{
    const struct {
        const char *spec;
        bool ingress, egress;
        unsigned egress_rules;
    } cases[] = {
        {"", true, false, 0},
        {"  podSelector:\n  ingress:\n  egress:\n  policyTypes:", true, false, 0},
        {"  egress: []", true, false, 0},
        {"  egress: [{}]", true, true, 1},
        {"  egress: [null]", true, true, 1},
        {"  egress: [{}]\n  policyTypes: []", true, true, 1},
        {"  egress: [{}]\n  policyTypes: [Ingress]", true, false, 0},
        {"  ingress: [{}]\n  policyTypes: [Egress]", false, true, 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *text = xasprintf(POLICY_HEAD "%s", cases[i].spec);
        AUTO_OBJECT *object = must_read_one(text);
        assert_int_equal(object->policy.isolates[INGRESS], cases[i].ingress);
        assert_int_equal(object->policy.isolates[EGRESS], cases[i].egress);
        assert_int_equal(object->policy.rules[INGRESS].count, 0);
        assert_int_equal(object->policy.rules[EGRESS].count, cases[i].egress_rules);
    }
}

static void a_null_selector_is_absent_and_not_empty(UNUSED void **state)
{
    AUTO_OBJECT *object = must_read_one(
        POLICY_HEAD "  ingress: [from: [{namespaceSelector: ~, podSelector: {matchLabels: ~}}]]");
    const struct peer *peer = object->policy.rules[INGRESS].items->peers.items;
    assert_string_equal(peer->subject.namespace, "shop");
    assert_int_equal(peer->subject.pods.count, 0);
}

static void labels_and_namespaces_are_free_text(UNUSED void **state)
{
    AUTO_OBJECT *object = must_read_one("apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\n"
                                        "metadata: {name: my_shop.db, namespace: my_shop}\n"
                                        "spec: {podSelector: {matchLabels: {a/b/c: Café, 7: ''}}}");
    assert_string_equal(object->namespace, "my_shop");
    assert_string_equal(object->policy.subject.pods.items[0].values.items[0], "Café");
    assert_string_equal(object->policy.subject.pods.items[1].key, "7");
}

static void bad_specs_are_refused(UNUSED void **state)
{
    const struct refusal_case cases[] = {
        {"  podSelecter: {}", "p.yaml:5: unknown field \"podSelecter\" in spec; did you mean "
                              "\"podSelector\"?"},
        {"  Ingress:", "did you mean \"ingress\"?"},
        {"  podSelector:\n    app: db", "p.yaml:6: unknown or misplaced field \"app\" in "
                                        "podSelector; expected matchLabels or matchExpressions"},
        {"  podSelector: []", "podSelector must be a map, not a list"},
        {"ingress: []", "field \"ingress\" in NetworkPolicy"},
        {"  ingress: {}", "ingress must be a list, not a map"},
        {"  ingress: [to: []]", "\"to\" in an ingress rule; expected from or ports"},
        {"  egress: [frm: []]\n  policyTypes: [Ingress]", "\"frm\" in an egress rule"},
        {"  policyTypes: [egress]", "must be Ingress or Egress, not \"egress\""},
        {"  policyTypes: [Egress, Ingress, Egress]", "more than two"},
        {"  ingress: []\n  ingress: [{}]", "p.yaml:6: duplicate key \"ingress\", first on line 5"},
    };
    assert_all_refused(POLICY_HEAD, cases, ARRAY_SIZE(cases));
}

static void bad_selectors_are_refused(UNUSED void **state)
{
    const struct refusal_case cases[] = {
        {"matchLabels: {on-call: yes}", "on-call must be a string, but yes is a boolean; quote it"},
        {"matchLabels: {version: 1.10}", "quote it: \"1.10\""},
        {"matchLabels: {app: }", "app must be a string, but has no value"},
        {"matchLabels: {app: a, app: b}", "duplicate key \"app\""},
        {"matchLabels: {'': a}", "key is missing or empty"},
        {"matchLabels: app=db", "matchLabels must be a map, not \"app=db\""},
        {"matchExpressions: [{operator: Exists}]", "key is missing or empty"},
        {"matchExpressions: [{key: a}]", "needs an operator"},
        {"matchExpressions: [{key: a, operator: in}]", "In, NotIn, Exists or DoesNotExist"},
        {"matchExpressions: [{key: a, operator: NotIn, values: []}]", "NotIn needs values"},
        {"matchExpressions: [{key: a, operator: Exists, values: [b]}]", "Exists takes no values"},
        {"matchExpressions: [{key: a, operator: In, values: [1]}]", "quote it"},
    };
    assert_all_refused(POLICY_HEAD "  podSelector:\n    ", cases, ARRAY_SIZE(cases));
}

static void bad_peers_are_refused(UNUSED void **state)
{
    const struct refusal_case cases[] = {
        {"{}", "p.yaml:7: a peer needs"},
        {"", "a peer needs"},
        {"podSelector:", "a peer needs"},
        {"{podSelector: {}, ipBlock: {cidr: 10.0.0.0/8}}", "both ipBlock and a selector"},
        {"{podSelector: {}, ports: []}", "misplaced field \"ports\" in a peer"},
        {"ipBlock: {}", "needs a cidr"},
        {"ipBlock: {cidr: 10.0.0.0/33}", "not \"10.0.0.0/33\""},
        {"ipBlock: {cidr: 10.0.0.1}", "one address is 10.0.0.1/32"},
        {"ipBlock: {cidr: 10.0.0.0/8, except: [10.0.0.0/8]}", "smaller range inside"},
        {"ipBlock: {cidr: 10.0.0.0/8, except: [11.0.0.0/9]}", "smaller range inside"},
        {"ipBlock: {cidr: '::/0', except: [10.0.0.0/8]}", "smaller range inside"},
    };
    assert_all_refused(POLICY_HEAD "  ingress:\n  - from:\n    - ", cases, ARRAY_SIZE(cases));
}

static void bad_ports_are_refused(UNUSED void **state)
{
    const struct refusal_case cases[] = {
        {"80", "a port must be a map, not 80"},
        {"port: 0", "p.yaml:7: port 0 is outside 1-65535"},
        {"port: 70000", "port 70000 is outside"},
        {"port: 4294967376", "is outside"},
        {"port: 80.5", "whole number"},
        {"port: 053", "remove the leading zero"},
        {"port: true", "must be a number, not true"},
        {"port: \"80\"", "remove the quotes"},
        {"port: 80-90", "use port and endPort"},
        {"port: 53/udp", "neither a number nor a name"},
        {"port: ''", "neither a number nor a name"},
        {"port: a-name-that-is-long", "neither a number nor a name"},
        {"protocol: tcp", "TCP, UDP or SCTP, not \"tcp\""},
        {"{port: 90, endPort: 80}", "endPort 80 is below port 90"},
        {"{port: 80, endPort: '90'}", "a number without quotes"},
        {"{port: http, endPort: 90}", "endPort needs a port"},
        {"endPort: 90", "endPort needs a port"},
    };
    assert_all_refused(POLICY_HEAD "  ingress:\n  - ports:\n    - ", cases, ARRAY_SIZE(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_reaches_the_model),
        cmocka_unit_test(policy_types_have_their_defaults),
        cmocka_unit_test(a_null_selector_is_absent_and_not_empty),
        cmocka_unit_test(labels_and_namespaces_are_free_text),
        cmocka_unit_test(bad_specs_are_refused),
        cmocka_unit_test(bad_selectors_are_refused),
        cmocka_unit_test(bad_peers_are_refused),
        cmocka_unit_test(bad_ports_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
