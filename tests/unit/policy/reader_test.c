#include "support.h"

#define DEPLOYMENT "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a, name: b}\n"

static void foreign_kinds_are_skipped_and_counted(UNUSED void **state)
{
    AUTO_READING reading = must_read(
        DEPLOYMENT "---\n" POLICY_HEAD "---\n{apiVersion: networking.k8s.io/v1, kind: Ingress}\n"
                   "---\n{apiVersion: sql.example.com/v1, kind: Grant}\n"
                   "---\n{apiVersion: example.com/v1, kind: AccessList, spec: {}}\n"
                   "---\n{apiVersion: v1, kind: PodList, items: [{}, {}]}\n");
    assert_int_equal(reading.objects.count, 1);
    assert_int_equal(reading.skipped, 6);
}

static void lists_nest_and_lend_their_type(UNUSED void **state)
{
    AUTO_READING reading =
        must_read("apiVersion: v1\nkind: List\nmetadata: {resourceVersion: ''}\nitems:\n"
                  "- {apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {team: red}}}\n"
                  "- {apiVersion: v1, kind: List, items: null}\n"
                  "- apiVersion: networking.k8s.io/v1\n"
                  "  kind: NetworkPolicyList\n"
                  "  items: [metadata: {name: b}]\n");
    require(reading.objects.count == 2);
    assert_string_equal(labels_get(&reading.objects.items[0]->namespace_labels, "team"), "red");
    assert_int_equal(reading.objects.items[1]->kind, KIND_NETWORK_POLICY);
    assert_int_equal(reading.objects.items[1]->line, 9);
}

static void what_would_go_unenforced_is_refused(UNUSED void **state)
{
    const struct refusal_case cases[] = {
        {"extensions/v1beta1\nkind: NetworkPolicy", "apiVersion networking.k8s.io/v1, not"},
        {"projectcalico.org/v3\nkind: NetworkPolicy", "not \"projectcalico.org/v3\""},
        {"projectcalico.org/v3\nkind: GlobalNetworkPolicy", "cannot enforce"},
        {"networking.k8s.io/v1\nkind: NetwrokPolcy", "p.yaml:2: unknown kind \"NetwrokPolcy\""},
        {"networking.k8s.io/v1\nkind: networkpolicy", "did you mean \"NetworkPolicy\"?"},
        {"networking.k8s.io/v1\nkind: netpol", "did you mean \"NetworkPolicy\"?"},
        {"networking.k8s.io/v1\nkind: NetworkPolicyList\nitem: []", "did you mean \"items\"?"},
        {"networking.k8s.io/v1\nkind: ＮetworkＰolicy", "cannot be a kind"},
        {"v1\nkind: Grant", "apiVersion bastion.dev/v1"},
        {"bastion.io/v1\nkind: Grant", "apiVersion bastion.dev/v1"},
        {"bastion.dev/v1\nkind: Grnat", "did you mean \"Grant\"?"},
        {"bastion.dev/v1\nkind: Gadget", "cannot enforce"},
        {"bastion.dev/v1\nkind: SecurityFunction", "cannot enforce"},
        {"bastion.dev/v1\nkind: FunctionChain", "cannot enforce"},
        {"bastion.dev/v1\nkind: ProcessPolicy", "cannot enforce"},
        {"policy.networking.k8s.io/v1alpha1\nkind: ClusterNetworkPolicy", "k8s.io/v1alpha2, not"},
        {"policy.networking.k8s.io/v1alpha1\nkind: AdminNetworkPolicy", "cannot enforce"},
        {"cilium.io/v2\nkind: CiliumNetworkPolicy", "cannot enforce"},
        {"crd.varmor.org/v1beta1\nkind: VarmorPolicy", "cannot enforce"},
        {"crd.varmor.org/v1beta1\nkind: VarmorClusterPolicy", "cannot enforce"},
    };
    assert_all_refused("apiVersion: ", cases, ARRAY_SIZE(cases));
}

static void bad_documents_are_refused(UNUSED void **state)
{
    const struct refusal_case cases[] = {
        {"hello", "expected an object"},
        {"[{}]", "a bare list"},
        {"{}", "has no kind"},
        {"kind: NetworkPolicy", "has no apiVersion"},
        {"apiVersion: v1\nKind: Namespace", "p.yaml:2: unknown field \"Kind\"; did you mean"},
        {DEPLOYMENT POLICY_HEAD, "p.yaml:4: duplicate key \"apiVersion\""},
        {POLICY_HEAD "---\n" POLICY_HEAD,
         "p.yaml:6: duplicate NetworkPolicy shop/db, first at p.yaml:1"},
    };
    assert_all_refused("", cases, ARRAY_SIZE(cases));
}

static void bad_metadata_is_refused(UNUSED void **state)
{
    const struct refusal_case cases[] = {
        {"", "needs metadata.name"},
        {"{name: 7}", "quote it"},
        {"{name: Upper}", "cannot be a name"},
        {"{name: ../x}", "cannot be a name"},
        {"{name: a, namespace: a/b}", "cannot be a namespace"},
        {"{name: a, namespace: \"a\\e[2J\"}", "cannot be a namespace"},
        {"{name: a, namepsace: b}", "did you mean \"namespace\"?"},
    };
    assert_all_refused("apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: ", cases,
                       ARRAY_SIZE(cases));
}

static int read_in(const char *namespace, const char *text, struct reading *reading,
                   struct error *error)
{
    struct source_file file = {"p.yaml", (char *)text, strlen(text)};
    return policy_read(&(source_list){&file, 1, 1}, namespace, reading, error);
}

static void the_namespace_asked_for_fills_in_but_never_overrides(UNUSED void **state)
{
    const char *unplaced = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\n"
                           "metadata: {name: a, namespace: ''}\n";
    AUTO_OBJECT *by_default = must_read_one(unplaced);
    assert_string_equal(by_default->namespace, "default");

    AUTO_READING reading = {0};
    struct error error;
    assert_ok(read_in("edge", unplaced, &reading, &error), &error);
    assert_holds(reading.objects.items[0]->document, "\"namespace\":\"edge\"");
    assert_int_equal(read_in("edge", POLICY_HEAD, &reading, &error), -EINVAL);
    assert_holds(error.text, "in the namespace \"shop\", but \"edge\" was asked for");
    assert_int_equal(read_in("", unplaced, &reading, &error), -EINVAL);
}

static void get_shows_what_was_meant_without_the_servers_fields(UNUSED void **state)
{
    AUTO_OBJECT *object =
        must_read_one("spec: {ingress: [ports: [port: 0x50]]}\n"
                      "status: {conditions: []}\n"
                      "kind: NetworkPolicy\n"
                      "apiVersion: networking.k8s.io/v1\n"
                      "metadata:\n"
                      "  {name: a, uid: x, annotations: {note: \"a\\n\\\"b\"}}\n");
    const char *expected = "{\"apiVersion\":\"networking.k8s.io/v1\",\"kind\":\"NetworkPolicy\","
                           "\"metadata\":{\"name\":\"a\",\"namespace\":\"default\","
                           "\"annotations\":{\"note\":\"a\\n\\\"b\"}},"
                           "\"spec\":{\"ingress\":[{\"ports\":[{\"port\":80}]}]}}";
    cJSON *json = policy_object_json(object);
    AUTO_FREE char *printed = cJSON_PrintUnformatted(json);
    AUTO_FREE char *text = policy_object_text(object);
    cJSON_Delete(json);
    assert_string_equal(printed, expected);
    assert_string_equal(text, expected);
}

static void a_restored_object_has_its_lines(UNUSED void **state)
{
    AUTO_OBJECT *original = must_read_one("# one\n# two\n" POLICY_HEAD
                                          "  ingress:\n\n  - {}\n  - ports:\n\n    - port: 80\n");
    AUTO_OBJECT *restored = NULL;
    struct error error;
    assert_ok(policy_restore(original->document, "p.yaml", original->line, &restored, &error),
              &error);
    const struct rule *rules = restored->policy.rules[INGRESS].items;
    assert_int_equal(restored->line, 3);
    assert_int_equal(rules[0].line, 9);
    assert_int_equal(rules[1].ports.items[0].line, 12);
    assert_string_equal(restored->document, original->document);
}

static void kinds_are_named_as_in_kubectl(UNUSED void **state)
{
    const char *const names[] = {"NetworkPolicy", "NETPOL", "networkpolicies.networking.k8s.io",
                                 "networkpolicy.v1.networking.k8s.io"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        enum object_kind kind = KIND_COUNT;
        assert_true(policy_kind_from_name(names[i], &kind) && kind == KIND_NETWORK_POLICY);
    }
    enum object_kind kind = KIND_COUNT;
    assert_true(policy_kind_from_name("ns", &kind) && kind == KIND_NAMESPACE);
    assert_true(policy_kind_from_name("grants.bastion.dev", &kind) && kind == KIND_GRANT);
    assert_false(policy_kind_from_name("networkpolicy.projectcalico.org", &kind));
    assert_false(policy_kind_from_name("", &kind));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(foreign_kinds_are_skipped_and_counted),
        cmocka_unit_test(lists_nest_and_lend_their_type),
        cmocka_unit_test(what_would_go_unenforced_is_refused),
        cmocka_unit_test(bad_documents_are_refused),
        cmocka_unit_test(bad_metadata_is_refused),
        cmocka_unit_test(the_namespace_asked_for_fills_in_but_never_overrides),
        cmocka_unit_test(get_shows_what_was_meant_without_the_servers_fields),
        cmocka_unit_test(a_restored_object_has_its_lines),
        cmocka_unit_test(kinds_are_named_as_in_kubectl),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
