// `status` and `workloads`, and how verbs wait.
#include "unit/control/harness.h"

#include "unit/control/documents.h"

static void apply(const char *documents)
{
    write_file("in.yaml", documents);
    assert_int_equal(ctl("apply -f in.yaml"), 0);
}

static void assert_problem(const char *part)
{
    assert_int_equal(ctl("status --json"), 1);
    assert_string_equal(json_at("ready"), "false");
    assert_has(json_at("problems"), part);
}

static void limitations_and_host_gateway_are_no_problems(UNUSED void **state)
{
    mock->limitation = "no XDP";
    mock_daemon_add(mock, "shop", "client", "10.0.0.9")->host_gateway = true;
    assert_int_equal(ctl("--json status"), 0);
    assert_string_equal(json_at("ready"), "true");
    assert_string_equal(json_at("mode"), "\"standard\"");
    assert_string_equal(json_at("problems"), "[]");

    assert_int_equal(ctl("status"), 0);
    assert_has(ran.out, "standard");
    assert_has(ran.out, "\n  no XDP\n");
    assert_has(ran.out, "host-gateway:\n  shop/client\n");
}

static void each_source_of_problems_fails_status(UNUSED void **state)
{
    mock->world.inventory->listed = false;
    assert_problem("not been listed");
    VEC_PUSH(mock->world.inventory->problems, xstrdup("the engine is away"));
    assert_problem("the engine is away");
    mock->problem = "a map is full";
    assert_problem("a map is full");
    mock->unprotected_name = "db";
    assert_problem("shop/db is unprotected: no filter");
    mock_daemon_add(mock, "shop", "lan", "10.0.0.9")->unprotected = xstrdup("macvlan");
    assert_problem("shop/lan is unprotected: macvlan");
    write_file("policies/broken.yaml", "{");
    assert_int_not_equal(ctl("reload"), 0);
    assert_problem("broken.yaml");
}

static void selecting_only_by_a_sharers_label_is_a_problem(UNUSED void **state)
{
    struct workload *web = mock_daemon_add(mock, "shop", "web", "10.0.0.9");
    labels_set(&web->ignored_labels, "app", "sidecar");
    apply(POLICY("name: own, namespace: shop", APP("web"))
              POLICY("name: elsewhere, namespace: guests", APP("sidecar")));
    assert_int_equal(ctl("status"), 0);

    apply(POLICY("name: side, namespace: shop", APP("sidecar")));
    assert_has(ran.out, "shop/web matches only by a label");
    assert_problem("NetworkPolicy shop/side does not select shop/web");
}

static void so_is_selecting_only_by_an_images_namespace(UNUSED void **state)
{
    struct workload *cache = mock_daemon_add(mock, "default", "cache", "10.0.0.9");
    labels_set(&cache->ignored_labels, "bastion.namespace", "shop");
    apply(POLICY("name: all, namespace: shop", "podSelector: {}"));
    assert_problem("default/cache");
}

static void so_is_a_denial_that_misses_its_peer(UNUSED void **state)
{
    struct workload *web = mock_daemon_add(mock, "shop", "web", "10.0.0.9");
    labels_set(&web->ignored_labels, "app", "sidecar");
    apply("{apiVersion: policy.networking.k8s.io/v1alpha2, kind: ClusterNetworkPolicy,"
          " metadata: {name: fence}, spec: {tier: Admin, priority: 0, subject: {namespaces: {}},"
          " ingress: [{action: Deny, from: [pods: {" APP("sidecar") "}]}]}}");
    assert_problem("ClusterNetworkPolicy fence does not deny shop/web");
}

static void workloads_show_state_and_what_selects_them(UNUSED void **state)
{
    apply(DB_POLICY UNMANAGED_API);
    mock->unprotected_name = "guest";
    assert_int_equal(ctl("workloads"), 0);
    assert_string_equal(ran.out,
                        "NAMESPACE  NAME   STATE        ADDRESSES  POLICIES  GRANTS    REASON\n"
                        "guests     guest  unprotected  10.0.0.4   -         -         no filter\n"
                        "shop       api    unmanaged    10.0.0.2   -         free-api  -\n"
                        "shop       db     protected    10.0.0.3   guard-db  -         -\n");

    assert_int_equal(ctl("workloads -n shop --json"), 0);
    assert_int_equal(cJSON_GetArraySize(ran.json), 2);
    assert_string_equal(json_at("1.labels"), "{\"app\":\"db\"}");
    assert_string_equal(json_at("1.addresses"), "[\"10.0.0.3\"]");

    mock->unprotected_name = "api";
    assert_int_equal(ctl("status"), 0);
}

static void waiting_sleeps_until_the_state_changes(UNUSED void **state)
{
    mock->problem = "starting";
    ctl_start("status --wait 600");
    RUN_UNTIL(mock->settles);
    uint64_t settles = mock->settles, until = monotonic_ms() + 200;
    RUN_UNTIL(monotonic_ms() > until);
    assert_int_equal(mock->settles, settles);
    assert_false(ctl_poll());

    mock->problem = NULL;
    control_state_changed(mock->control);
    assert_int_equal(ctl_finish(), 0);
}

static void waiting_ends_with_the_problems(UNUSED void **state)
{
    mock->problem = "still starting";
    uint64_t began = monotonic_ms();
    assert_int_equal(ctl("status --wait 1 --json"), 1);
    assert_true(monotonic_ms() - began >= 990);
    assert_string_equal(json_at("problems"), "[\"still starting\"]");
}

static void waiting_outlasts_a_restart(UNUSED void **state)
{
    mock->problem = "starting";
    ctl_start("status --wait 600");
    RUN_UNTIL(mock->settles);
    control_free(MOVE(mock->control));
    uint64_t until = monotonic_ms() + 200;
    RUN_UNTIL(monotonic_ms() > until);

    struct error error;
    mock->problem = NULL;
    assert_int_equal(mock_daemon_listen(mock, &mock->control, &error), 0);
    assert_int_equal(ctl_finish(), 0);
    assert_string_equal(ran.err, "");
}

static void an_answer_includes_what_catching_up_found(UNUSED void **state)
{
    mock->engine_hangs = true;
    ctl_start("workloads");
    RUN_UNTIL(mock->tickets_given);
    mock_daemon_add(mock, "shop", "newcomer", "10.0.0.9");
    mock->engine_hangs = false;
    control_state_changed(mock->control);
    assert_int_equal(ctl_finish(), 0);
    assert_has(ran.out, "newcomer");
    assert_string_equal(ran.err, "");
}

static void an_engine_that_hangs_fails_status(UNUSED void **state)
{
    mock->engine_hangs = true;
    assert_problem("has not answered");
}

static void apply_waits_for_the_engine_only_if_a_link_has_no_owner(UNUSED void **state)
{
    mock->engine_hangs = true;
    apply(DB_POLICY);
    assert_int_equal(mock->tickets_given, 0);

    struct link *ownerless = NEW(struct link);
    VEC_PUSH(mock->world.inventory->links, ownerless);
    apply(UNMANAGED_API);
    assert_int_equal(mock->tickets_given, 1);
    assert_has(ran.err, "warning: the engine has not answered");
    assert_int_equal(mock->world.objects.count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(limitations_and_host_gateway_are_no_problems),
        DAEMON_TEST(each_source_of_problems_fails_status),
        DAEMON_TEST(selecting_only_by_a_sharers_label_is_a_problem),
        DAEMON_TEST(so_is_selecting_only_by_an_images_namespace),
        DAEMON_TEST(so_is_a_denial_that_misses_its_peer),
        DAEMON_TEST(workloads_show_state_and_what_selects_them),
        DAEMON_TEST(waiting_sleeps_until_the_state_changes),
        DAEMON_TEST(waiting_ends_with_the_problems),
        DAEMON_TEST(waiting_outlasts_a_restart),
        DAEMON_TEST(an_answer_includes_what_catching_up_found),
        DAEMON_TEST(an_engine_that_hangs_fails_status),
        DAEMON_TEST(apply_waits_for_the_engine_only_if_a_link_has_no_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
