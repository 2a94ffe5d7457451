// What `graph` makes of the advice. Mermaid is the easiest of its formats to read.
#include "unit/control/documents.h"
#include "unit/control/harness.h"

static void draw(const char *policy)
{
    if (policy) {
        write_file("policy.yaml", policy);
        assert_int_equal(ctl("apply -f policy.yaml"), STATUS_YES);
    }
    assert_int_equal(ctl("graph --format mermaid"), STATUS_YES);
}

static void use(const char *from, const char *to, uint16_t port)
{
    mock_daemon_see(mock, from, to, port, ALLOWED, true);
}

static void add_workloads(int count)
{
    for (int i = 1; i <= count; i++) {
        AUTO_FREE char *name = xasprintf("w%d", i);
        AUTO_FREE char *address = xasprintf("10.0.1.%d", i);
        mock_daemon_add(mock, "zoo", name, address);
    }
}

static void edges_follow_the_advice(UNUSED void **state)
{
    use("shop/api", "shop/db", 6379);
    use("guests/guest", "shop/db", 6379);
    draw(POLICY("name: db, namespace: shop",
                APP("db") ", ingress: [{from: [{" APP(
                    "api") "}], ports: [{port: 6379}, "
                           "{port: admin}, {protocol: UDP, port: 70, endPort: 79}]}]"));
    assert_has(ran.out, "n1 -->|\"TCP/6379\"| n2");
    assert_has(ran.out, "n0 ==x|\"missing: TCP/6379\"| n2");
    assert_has(ran.out, "n1 -.-o|\"excess: TCP/admin, UDP/70-79\"| n2");
}

static void replicas_are_one_node_and_the_departed_are_marked(UNUSED void **state)
{
    mock_daemon_add(mock, "shop", "web-1", "10.0.0.5")->service = xstrdup("web");
    mock_daemon_add(mock, "shop", "web-2", "10.0.0.6")->service = xstrdup("web");
    use("shop/web-1", "shop/api", 80);
    use("shop/web-2", "shop/api", 81);
    use("shop/job", "shop/api", 80);
    draw(NULL);
    assert_has(ran.out, "n3[\"web\"]\n    n4[\"job\"]\n    style n4 stroke-dasharray");
    assert_has(ran.out, "n3 -->|\"TCP/80, TCP/81\"| n1");
}

static void the_page_tells_of_quarantine(UNUSED void **state)
{
    assert_int_equal(ctl("graph --format html"), STATUS_YES);
    assert_null(strstr(ran.out, "In quarantine"));
    assert_int_equal(ctl("quarantine db"), STATUS_YES);
    assert_int_equal(ctl("graph --format html"), STATUS_YES);
    assert_has(ran.out, "\"name\":\"db\",\"note\":\"In quarantine.\"");
}

static void a_namespace_keeps_its_own_and_their_peers(UNUSED void **state)
{
    use("guests/guest", "shop/api", 80);
    use("shop/api", "shop/db", 6379);
    assert_int_equal(ctl("graph --format mermaid -n guests"), STATUS_YES);
    assert_has(ran.out, "n0 -->|\"TCP/80\"| n1");
    assert_null(strstr(ran.out, "db"));
}

static void many_addresses_fold_but_the_busiest_stay(UNUSED void **state)
{
    for (int i = 1; i <= 20; i++) {
        AUTO_FREE char *address = xasprintf("192.0.2.%d", i);
        use(address, "shop/api", 80);
    }
    use("192.0.2.19", "shop/api", 80);
    use("shop/api", "192.0.2.7", 443);
    draw(NULL);
    assert_has(ran.out, "n3([\"192.0.2.19\"])");
    assert_has(ran.out, "n6([\"17 more addresses\"])");
    assert_has(ran.out, "([\"192.0.2.7\"])");
}

static void unused_rules_for_anyone_nobody_or_a_crowd_get_one_edge(UNUSED void **state)
{
    add_workloads(30);
    draw(POLICY("name: zoo, namespace: zoo",
                "podSelector: {}, ingress: [{ports: [{port: 1}]}, {from: [{" APP("typo") "}]}]"));
    assert_has(ran.out, "n33([\"anyone\"])\n  n35([\"no workload\"])");
    assert_has(ran.out, "    n34([\"30 workloads\"])\n  end\n");
    assert_has(ran.out, "n33 -.-o|\"excess: TCP/1\"| n34");
    assert_has(ran.out, "n35 -.-o|\"excess: all ports\"| n34");
}

static void flows_for_review_are_counted_but_not_drawn(UNUSED void **state)
{
    mock_daemon_see(mock, "guests/guest", "shop/db", 22, REFUSED_SOURCE_ADDRESS, false);
    assert_int_equal(ctl("graph --format html"), STATUS_YES);
    assert_has(ran.out, "advise' lists 1.");
    assert_has(ran.out, "\"edges\":[]");
}

static void too_much_for_mermaid_is_warned_of(UNUSED void **state)
{
    add_workloads(23);
    draw(NULL);
    assert_string_equal(ran.err, "");
    for (int i = 0; i < 23 * 23; i++) {
        AUTO_FREE char *from = xasprintf("zoo/w%d", 1 + i / 23);
        AUTO_FREE char *to = xasprintf("zoo/w%d", 1 + i % 23);
        use(from, to, 80);
    }
    draw(NULL);
    assert_has(ran.err, "more than Mermaid draws");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(edges_follow_the_advice),
        DAEMON_TEST(replicas_are_one_node_and_the_departed_are_marked),
        DAEMON_TEST(the_page_tells_of_quarantine),
        DAEMON_TEST(a_namespace_keeps_its_own_and_their_peers),
        DAEMON_TEST(many_addresses_fold_but_the_busiest_stay),
        DAEMON_TEST(unused_rules_for_anyone_nobody_or_a_crowd_get_one_edge),
        DAEMON_TEST(flows_for_review_are_counted_but_not_drawn),
        DAEMON_TEST(too_much_for_mermaid_is_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
