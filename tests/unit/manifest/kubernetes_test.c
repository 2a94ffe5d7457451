#include "support.h"

#define OBJECT(kind, rest) "---\n{apiVersion: v1, kind: " kind ", " rest "}\n"
#define POD(rest) OBJECT("Pod", "metadata: {name: p}, " rest)
#define TEMPLATE "template: {metadata: {labels: {app: inner}}}"

static void controllers_stand_for_their_templates(UNUSED void **state)
{
    static const char *const kinds[] = {"Deployment", "StatefulSet", "DaemonSet",
                                        "ReplicaSet", "Job",         "ReplicationController",
                                        "CronJob"};
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        AUTO_FREE char *text = xasprintf(
            OBJECT("%s", "metadata: {name: w, namespace: shop, labels: {app: outer}}, spec: {%s}"),
            kinds[i],
            text_equal(kinds[i], "CronJob") ? "jobTemplate: {spec: {" TEMPLATE "}}" : TEMPLATE);
        AUTO_MANIFESTS manifests = must_read(text);
        const struct workload *workload = workload_named(&manifests, "w");
        assert_string_equal(workload->namespace, "shop");
        assert_string_equal(label_of(workload, "app"), "inner");
        assert_string_equal(label_of(workload, "job-name"),
                            text_equal(kinds[i], "Job") ? "w" : "(none)");
    }
}

static void only_a_controlling_owner_gives_its_name(UNUSED void **state)
{
    AUTO_MANIFESTS manifests = must_read(
        OBJECT("Pod",
               "metadata: {name: a, ownerReferences: [{name: x}, {name: db, controller: true}]}")
            OBJECT("Pod", "metadata: {name: b, ownerReferences: [{name: db, controller: false}]}")
                OBJECT("Pod", "metadata: {name: c, ownerReferences: [{kind: Node, name: one, "
                              "controller: true}]}"));
    assert_string_equal(workload_group_name(workload_named(&manifests, "a")), "db");
    assert_string_equal(workload_group_name(workload_named(&manifests, "b")), "b");
    assert_string_equal(workload_group_name(workload_named(&manifests, "c")), "c");
}

static void ports_are_named_by_containers_and_sidecars(UNUSED void **state)
{
    AUTO_MANIFESTS manifests = must_read(
        POD("spec: {containers: [{ports: [{name: http, containerPort: 80}, {containerPort: 81}]}], "
            "initContainers: [{ports: [{name: gone, containerPort: 1}]}, {restartPolicy: Always, "
            "ports: [{name: dns, containerPort: 53, protocol: UDP}]}]}"));
    const struct workload *pod = workload_named(&manifests, "p");
    require(pod->named_ports.count == 2);
    assert_string_equal(pod->named_ports.items[0].name, "dns");
    assert_int_equal(pod->named_ports.items[0].protocol, IPPROTO_UDP);
    assert_int_equal(pod->named_ports.items[1].port, 80);
}

static void a_pod_has_only_an_address_of_its_own(UNUSED void **state)
{
    static const char *const pods[] = {
        POD("status: {podIP: 10.0.0.1}"),
        POD("status: {podIP: 10.0.0.1, phase: Succeeded}"),
        POD("spec: {hostNetwork: true}, status: {podIP: 10.0.0.1}"),
    };
    struct ip address;
    assert_true(ip_parse("10.0.0.1", &address));
    for (size_t i = 0; i < ARRAY_SIZE(pods); i++) {
        AUTO_MANIFESTS manifests = must_read(pods[i]);
        assert_int_equal(inventory_find_address(manifests.world.inventory, &address) != NULL,
                         i == 0);
        assert_int_equal(manifests.warnings.count, i == 2);
    }
}

static void other_kinds_are_passed_over(UNUSED void **state)
{
    AUTO_MANIFESTS manifests =
        must_read(OBJECT("ConfigMap", "data: {a: b}") "---\n# nothing\n---\n"
                                                      "{apiVersion: serving.knative.dev/v1, kind: "
                                                      "Service, metadata: {name: fn}}\n");
    assert_int_equal(manifests.world.inventory->workloads.count, 0);
    assert_int_equal(manifests.services.count, 0);
    assert_int_equal(manifests.warnings.count, 0);
}

static void kinds_that_would_change_the_answer_are_pointed_out(UNUSED void **state)
{
    AUTO_MANIFESTS manifests =
        must_read(OBJECT("Rollout", "spec: {template: {spec: {containers: [{name: web}]}}}")
                      OBJECT("Kustomization", "namespace: shop"));
    require(manifests.warnings.count == 2);
    assert_holds(manifests.warnings.items[0], "m.yaml:2: the pods of this Rollout are left out");
    assert_holds(manifests.warnings.items[1], "m.yaml:4: a Kustomization is not applied");
}

static void mistakes_are_named_with_their_line(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {OBJECT("Deploymnet", "spec: {}"), "m.yaml:2: unknown kind \"Deploymnet\""},
        {OBJECT("Pod", "metadata: {}"), "m.yaml:2: a Pod needs metadata.name"},
        {OBJECT("Pod", "metadata: {name: p,\n label: {}}"), "m.yaml:3: unknown field \"label\""},
        {OBJECT("Pod", "metadata: {name: p, labels: {v: 1}}"), "m.yaml:2: v must be a string"},
        {OBJECT("Job", "metadata: {name: j}, spec: {}"), "Job default/j needs a map \"template\""},
        {OBJECT("Job", "metadata: {name: j}, spec: {template: {labels: {}}}"), "field \"labels\""},
        {POD("spec: {}") POD("spec: {}"), "m.yaml:4: duplicate Pod default/p, first at m.yaml:2"},
        {POD("spec: {containers: [web]}"), "containers must be a map"},
        {POD("spec: {containers: [{ports: [{containerPort: 70000}]}]}"), "outside 1-65535"},
        {POD("status: {podIP: near}"), "\"near\" is not an address"},
        {OBJECT("Service", "metadata: {name: s}, spec: {ports: [{name: a}]}"), "needs a number"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controllers_stand_for_their_templates),
        cmocka_unit_test(only_a_controlling_owner_gives_its_name),
        cmocka_unit_test(ports_are_named_by_containers_and_sidecars),
        cmocka_unit_test(a_pod_has_only_an_address_of_its_own),
        cmocka_unit_test(other_kinds_are_passed_over),
        cmocka_unit_test(kinds_that_would_change_the_answer_are_pointed_out),
        cmocka_unit_test(mistakes_are_named_with_their_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
