// `connectivity`, and the names that `explain` takes, with the daemon and without.
#include "unit/control/documents.h"
#include "unit/control/harness.h"

#define POD(name, port)                                                                            \
    "---\n{apiVersion: v1, kind: Pod, metadata: {name: " name ", labels: {app: " name "}}, "       \
    "spec: {containers: [{ports: [{name: main, containerPort: " port "}]}]}}\n"
#define SERVICE(name, spec)                                                                        \
    "---\n{apiVersion: v1, kind: Service, metadata: {name: " name "}, spec: {" spec "}}\n"
#define OFFLINE " -f in.yaml --run-dir /nonexistent"

static void apply(const char *text)
{
    write_file("in.yaml", text);
    assert_int_equal(ctl("apply -f in.yaml"), 0);
}

static void the_daemon_lists_who_reaches_whom(UNUSED void **state)
{
    apply(DB_POLICY);
    assert_int_equal(ctl("connectivity"), 0);
    assert_string_equal(ran.out, "FROM          TO            PORTS\n"
                                 "guests/guest  shop/api      all\n"
                                 "shop/api      guests/guest  all\n"
                                 "shop/api      shop/db       TCP/6379\n"
                                 "shop/db       guests/guest  all\n"
                                 "shop/db       shop/api      all\n");
    assert_int_equal(ctl("connectivity --json --external -n guests"), 0);
    assert_int_equal(cJSON_GetArraySize(ran.json), 7);
    assert_string_equal(json_at("0"), "{\"from\":\"guests/guest\",\"to\":\"shop/api\",\"ports\":"
                                      "[\"TCP/1-65535\",\"UDP/1-65535\",\"SCTP/1-65535\"]}");
    assert_string_equal(json_at("3.to"), "\"0.0.0.0-255.255.255.255\"");
}

static void the_mode_grants_and_quarantine_count(UNUSED void **state)
{
    mock->world.mode = MODE_STRICT;
    assert_int_equal(ctl("connectivity --json"), 0);
    assert_string_equal(ran.out, "[]\n");
    apply(DB_POLICY UNMANAGED_API);
    assert_int_equal(ctl("connectivity"), 0);
    assert_has(ran.out, "PORTS\nshop/api      shop/db       TCP/6379\n");
    mock->world.mode = MODE_AUDIT;
    VEC_EACH(workload, mock->world.inventory->workloads)
        (*workload)->quarantined = strcmp((*workload)->name, "db") != 0;
    assert_int_equal(ctl("connectivity"), 0);
    assert_string_equal(ran.out, "No workload can reach another.\n");
    assert_has(ran.err, "audit mode");
}

static void replicas_go_by_their_service(UNUSED void **state)
{
    struct workload *first = mock_daemon_add(mock, "shop", "web-1", "10.0.1.1");
    struct workload *second = mock_daemon_add(mock, "shop", "web-2", "10.0.1.2");
    first->service = xstrdup("web");
    second->service = xstrdup("web");
    labels_set(&second->labels, "app", "api");
    apply(DB_POLICY);
    assert_int_equal(ctl("explain web-1 db 6379"), 1);
    assert_int_equal(ctl("explain web db 6379"), 0);
    assert_has(ran.out, "allow: shop/web -> shop/db");
    assert_has(ran.out, "only 1 of their 2 pairs");
    assert_int_equal(ctl("connectivity"), 0);
    assert_has(ran.out, "shop/web      shop/db       TCP/6379\n");
    assert_null(strstr(ran.out, "web-"));
}

static void offline_explain_follows_a_service(UNUSED void **state)
{
    write_file(
        "in.yaml",
        POD("api", "80") POD("db", "6379")
            SERVICE("db", "selector: {app: db}, ports: [{port: 1, targetPort: main}]") SERVICE(
                "store", "selector: {app: db}, ports: [{port: 2, targetPort: 6379}, {port: 3}]")
                SERVICE("direct", "selector: {app: db}, clusterIP: None")
                    SERVICE("lost", "selector: {app: gone}, ports: [{port: 1}]") DB_POLICY);
    static const struct {
        const char *words, *part;
        int status;
    } cases[] = {
        {"api store 2", "judged as port 6379 of shop/db", 0},
        {"api store 3", "deny: shop/api -> shop/store TCP/3", 1},
        {"api db.svc 1", "judged as port 6379", 0},
        {"api db.shop.svc.cluster.local 1", "judged as port 6379", 0},
        {"api db 1", "db.shop.svc leads to 6379", 1},
        {"api direct 6379", "allow", 0},
        {"api db 6379 --mode strict", "strict mode closes shop/api", 1},
        {"api store 4", "has no port TCP/4", 2},
        {"api lost 1", "selects no workload", 2},
        {"store db 1", "opens no connections", 2},
        {"api cache 1", "no workload 'shop/cache' is in these files", 2},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *words = xasprintf("explain %s -n shop" OFFLINE, cases[i].words);
        assert_int_equal(ctl(words), cases[i].status);
        assert_has(cases[i].status == 2 ? ran.err : ran.out, cases[i].part);
    }
}

static void offline_connectivity_reads_compose(UNUSED void **state)
{
    write_file("in.yaml", "name: shop\nnetworks: {back: }\nservices:\n"
                          "  api: {labels: [app=api]}\n"
                          "  db: {labels: [app=db], networks: [back]}\n"
                          "  odd: {labels: {bastion.namespace: \"\\e[2J\\\"\"}}\n" DB_POLICY);
    assert_int_equal(ctl("connectivity" OFFLINE), 0);
    assert_has(ran.out, "shop/db       TCP/6379 (but they share no network)\n");
    assert_has(ran.out, "\\x1b[2J\"/odd  shop/api      all\n");
    assert_int_equal(ctl("connectivity --json" OFFLINE), 0);
    assert_string_equal(json_at("0.from"), "\"\\u001b[2J\\\"/odd\"");
    assert_string_equal(json_at("0.separateNetworks"), "");
    assert_string_equal(json_at("2.separateNetworks"), "true");

    write_file("in.yaml", DB_POLICY);
    assert_int_equal(ctl("connectivity" OFFLINE), 2);
    assert_has(ran.err, "describe no workload");
}

#define DENY_ALL_IPV4                                                                              \
    "---\n{apiVersion: policy.networking.k8s.io/v1alpha2, kind: ClusterNetworkPolicy, "            \
    "metadata: {name: v4}, spec: {tier: Admin, priority: 0, subject: {namespaces: {}}, "           \
    "egress: [{action: Deny, to: [networks: [0.0.0.0/0]]}]}}\n"

static void a_cluster_policy_covers_all_pods_but_the_hosts(UNUSED void **state)
{
    write_file("in.yaml", DENY_ALL_IPV4 POD("a", "80")
                              POD("b", "80") "---\n{apiVersion: v1, kind: Pod, metadata: {name: "
                                             "agent}, spec: {hostNetwork: true}}");
    assert_int_equal(ctl("explain a b 80" OFFLINE), 1);
    assert_int_equal(ctl("explain agent b 80" OFFLINE), 0);
}

static void explain_tells_when_ipv6_differs(UNUSED void **state)
{
    write_file("in.yaml", DENY_ALL_IPV4 "---\n{apiVersion: v1, kind: Pod, metadata: {name: a},"
                                        " status: {podIPs: [ip: 10.0.0.1, ip: 'fd00::1']}}\n"
                                        "---\n{apiVersion: v1, kind: Pod, metadata: {name: b},"
                                        " status: {podIPs: [ip: 10.0.0.2, ip: 'fd00::2']}}\n");
    assert_int_equal(ctl("explain a b 80" OFFLINE), 1);
    assert_has(ran.out, "but over IPv6, to fd00::2, it is allowed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(the_daemon_lists_who_reaches_whom),
        DAEMON_TEST(a_cluster_policy_covers_all_pods_but_the_hosts),
        DAEMON_TEST(explain_tells_when_ipv6_differs),
        DAEMON_TEST(the_mode_grants_and_quarantine_count),
        DAEMON_TEST(replicas_go_by_their_service),
        DAEMON_TEST(offline_explain_follows_a_service),
        DAEMON_TEST(offline_connectivity_reads_compose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
