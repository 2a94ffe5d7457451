// The verbs about objects and connections, through the real bastionctl.
#include "unit/control/harness.h"

#include "unit/control/documents.h"

static void apply_says_what_changed_and_what_is_selected(UNUSED void **state)
{
    write_file("in.yaml", DB_POLICY DEPLOYMENT);
    assert_int_equal(ctl("apply -f in.yaml"), 0);
    assert_string_equal(ran.out, "NetworkPolicy shop/guard-db created: selects 1 workload\n"
                                 "Skipped 1 document of other kinds.\n");
    assert_int_equal(mock->world.objects.count, 1);

    assert_int_equal(ctl("apply --json -f - < in.yaml"), 0);
    assert_string_equal(json_at("objects.0.change"), "\"unchanged\"");

    write_file("all.yaml", POLICY("name: guard-db", "podSelector: {}"));
    assert_int_equal(ctl("apply -f all.yaml -n shop"), 0);
    assert_string_equal(ran.out, "NetworkPolicy shop/guard-db configured: selects 2 workloads\n");
}

static void apply_says_where_labels_would_match(UNUSED void **state)
{
    write_file("in.yaml", POLICY("name: db", APP("db")) POLICY("name: all", "podSelector: {}")
                              POLICY("name: none", APP("absent")));
    assert_int_equal(ctl("apply -f in.yaml"), 0);
    assert_has(ran.out, "db created: selects 0 workloads; its labels match in namespace shop\n");
    assert_has(ran.out, "its labels match in namespaces guests, shop\n");
    assert_has(ran.out, "none created: selects 0 workloads\n");
}

static void a_dry_run_sees_its_own_namespace_labels_and_stores_nothing(UNUSED void **state)
{
    write_file(
        "in.yaml",
        "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}}}\n" GRANT(
            "gold", "subject: {namespaceSelector: {matchLabels: {tier: gold}}}, "
                    "cloudMetadata: true"));
    assert_int_equal(ctl("apply --dry-run -f in.yaml"), 0);
    assert_has(ran.out, "Namespace shop would be created\n");
    assert_has(ran.out, "Grant gold would be created: selects 2 workloads\n");
    assert_int_equal(mock->world.objects.count, 0);
    assert_int_equal(ctl("get --json"), 0);
    assert_string_equal(ran.out, "[]\n");
}

static void files_reach_the_daemon_byte_for_byte(UNUSED void **state)
{
    char utf16[2 * sizeof(DB_POLICY)] = "\xff\xfe";
    for (size_t i = 0; i < strlen(DB_POLICY); i++)
        utf16[2 + 2 * i] = DB_POLICY[i];
    write_bytes("utf16.yaml", utf16, sizeof(utf16));
    write_file("grant.yaml", UNMANAGED_API);
    assert_int_equal(ctl("apply -f utf16.yaml -f grant.yaml"), 0);
    assert_int_equal(mock->world.objects.count, 2);
}

static void a_failed_apply_says_why_and_changes_nothing(UNUSED void **state)
{
    write_file("good.yaml", DB_POLICY);
    write_file("bad.yaml", POLICY("name: db", "podSelecter: {}"));
    assert_int_equal(ctl("apply -f good.yaml -f bad.yaml"), 2);
    assert_has(ran.err, "bad.yaml:2");
    assert_int_equal(ctl("apply -f -"), 2);
    assert_has(ran.err, "no objects");

    mock->refuses_objects = true;
    assert_int_equal(ctl("apply -f good.yaml"), 1);
    assert_has(ran.err, "maps are full");
    assert_string_equal(ran.out, "");
    assert_int_equal(store_objects(mock->store)->count, 0);
}

static void get_filters_and_names_the_source(UNUSED void **state)
{
    write_file("in.yaml", DB_POLICY);
    write_file("policies/api.yaml", UNMANAGED_API);
    assert_int_equal(ctl("apply -f in.yaml"), 0);
    assert_int_equal(ctl("reload"), 0);
    assert_has(ran.out, "2 objects");

    assert_int_equal(ctl("get"), 0);
    assert_has(ran.out, "NetworkPolicy  shop       guard-db  1        apply\n");
    assert_has(ran.out, "api.yaml:2\n");
    assert_int_equal(ctl("get netpol --json"), 0);
    assert_int_equal(cJSON_GetArraySize(ran.json), 1);
    assert_string_equal(json_at("0.spec.podSelector"), "{\"matchLabels\":{\"app\":\"db\"}}");
    assert_int_equal(ctl("get networkpolicy guard-db -n guests"), 1);
    assert_string_equal(ran.out, "");
    assert_int_equal(ctl("get Gadget"), 2);
    assert_has(ran.err, "NetworkPolicy, Grant, Namespace");

    assert_int_equal(ctl("delete grant free-api"), 2);
    assert_has(ran.err, "api.yaml");
}

static void delete_takes_files_or_a_name(UNUSED void **state)
{
    write_file("in.yaml", DB_POLICY UNMANAGED_API);
    assert_int_equal(ctl("apply -f in.yaml"), 0);
    assert_int_equal(ctl("delete networkpolicy guard-db"), 1);
    assert_has(ran.err, "did you mean -n shop?");
    assert_int_equal(ctl("-n default delete Grant free-api"), 0);
    assert_string_equal(ran.out, "Grant free-api deleted\n");

    assert_int_equal(ctl("delete -f in.yaml"), 1);
    assert_int_equal(mock->world.objects.count, 1);
    write_file("in.yaml", DB_POLICY);
    assert_int_equal(ctl("delete -f in.yaml"), 0);
    assert_int_equal(mock->world.objects.count, 0);
}

static void explain_takes_names_and_addresses(UNUSED void **state)
{
    write_file("in.yaml", DB_POLICY);
    assert_int_equal(ctl("apply -f in.yaml"), 0);
    assert_int_equal(ctl("explain api shop/db 6379"), 0);
    assert_has(ran.out, "allow: shop/api -> shop/db TCP/6379\n");
    assert_int_equal(ctl("explain 10.0.0.2 10.0.0.3 6379/tcp"), 0);
    assert_int_equal(ctl("explain api db 6379/sctp"), 1);
    assert_int_equal(ctl("explain 192.0.2.1 db 6379 --json"), 1);
    assert_string_equal(json_at("verdict"), "\"deny\"");
    assert_has(json_at("reasons"), "guard-db");
}

static void explain_does_not_guess(UNUSED void **state)
{
    mock_daemon_add(mock, "guests", "db", "10.0.0.9");
    static const char *const cases[][2] = {
        {"explain api db 80", "guests/db or shop/db"},
        {"explain guests/api shop/db 80", "no workload 'guests/api'"},
        {"explain api guest 70000", "70000"},
        {"explain api guest 0", "1 to 65535"},
        {"explain api guest 80/icmp", "icmp"},
        {"explain 10.0.0.2 fd00::1 80", "IP versions"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(ctl(cases[i][0]), 2);
        assert_has(ran.err, cases[i][1]);
    }
    assert_int_equal(ctl("explain api db 80 -n shop"), 0);
}

static void flows_are_summed_and_filtered(UNUSED void **state)
{
    mock_daemon_refuse(mock, "shop/api", "shop/db", 80);
    mock_daemon_refuse(mock, "shop/api", "shop/db", 80);
    mock->world.mode = MODE_AUDIT;
    mock_daemon_refuse(mock, "shopping/cart", "192.0.2.1", 443);

    assert_int_equal(ctl("flows --denied --json -n shop"), 0);
    assert_string_equal(json_at(""),
                        "[{\"from\":\"shop/api\",\"to\":\"shop/db\",\"protocol\":\"TCP\","
                        "\"port\":80,\"verdict\":\"deny\",\"reason\":\"policy\","
                        "\"hint\":\"the server's ingress policy refuses it\","
                        "\"connections\":2,\"answered\":0,\"packets\":2,\"bytes\":120,"
                        "\"firstSeen\":\"1970-01-02T00:00:00Z\","
                        "\"lastSeen\":\"1970-01-02T00:00:00Z\",\"folded\":false}]");
    assert_int_equal(ctl("flows --denied"), 0);
    assert_has(ran.out, "would-deny");
}

static int count_flows(const char *filter)
{
    AUTO_FREE char *words = xasprintf("flows --json %s", filter);
    assert_int_equal(ctl(words), 0);
    assert_true(cJSON_IsArray(ran.json));
    return cJSON_GetArraySize(ran.json);
}

static void flows_are_chosen_by_workload_verdict_and_age(UNUSED void **state)
{
    mock_daemon_add(mock, "shop", "shop-web-1", "10.0.0.9")->service = xstrdup("web");
    mock_daemon_see(mock, "shop/shop-web-1", "shop/api", 80, ALLOWED, true);
    mock_daemon_see(mock, "shop/api", "192.0.2.1", 443, ALLOWED, true);
    mock_daemon_refuse(mock, "guests/guest", "shop/db", 80);
    static const struct {
        const char *filter;
        int count;
    } cases[] = {
        {"", 3},
        {"api", 2},
        {"shop/api", 2},
        {"guests/api", 0},
        {"shop/web", 1},
        {"shop-web-1", 1},
        {"192.0.2.1", 1},
        {"-n guests", 1},
        {"--denied", 1},
        {"--verdict allow", 2},
        {"--verdict would-deny", 0},
        {"--since 1d", 0},
        {"--since 40000d", 3},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_int_equal(count_flows(cases[i].filter), cases[i].count);
}

static void a_replica_stands_for_no_other_projects_service(UNUSED void **state)
{
    mock_daemon_add(mock, "shop", "shop-web-1", "10.0.0.9")->service = xstrdup("web");
    mock_daemon_see(mock, "shop/shop-web-1", "shop/api", 80, ALLOWED, true);
    mock_daemon_see(mock, "blog/web", "blog/db", 80, ALLOWED, true);
    assert_int_equal(count_flows("shop-web-1"), 1);
    assert_int_equal(count_flows("web"), 2);
}

static void flows_show_names_as_text_and_tell_of_losses(UNUSED void **state)
{
    mock_daemon_see(mock, "\x1b[2J\"\xff/\xf0\x9f\x98\x80", "shop/api", 80, ALLOWED, true);
    mock->history.lost = 7;
    assert_int_equal(ctl("flows"), 0);
    assert_has(ran.out, "\\x1b[2J\"\\xff/\xf0\x9f\x98\x80  shop/api");
    assert_has(ran.err, "7 packets are missing");
    assert_int_equal(count_flows(""), 1);
    assert_has(ran.out, "\"\\u001b[2J\\\"\\ufffd/\\ud83d\\ude00\"");
}

static void flows_say_what_was_folded(UNUSED void **state)
{
    for (int port = 1; port <= 2 * HISTORY_NOISE_ROWS; port++)
        mock_daemon_refuse(mock, "guests/guest", "shop/db", port);
    assert_int_equal(ctl("flows --denied"), 0);
    assert_has(ran.out, "as of a scan");
}

static void following_prints_the_past_and_then_each_refusal(UNUSED void **state)
{
    mock_daemon_refuse(mock, "shop/api", "shop/db", 80);
    ctl_start("flows --denied --follow --json");
    RUN_UNTIL(ctl_poll() || strstr(ran.out, "\"port\":80,"));
    mock_daemon_refuse(mock, "shop/api", "shop/db", 81);
    RUN_UNTIL(ctl_poll() || strstr(ran.out, "\"port\":81,"));
    assert_has(ran.out, "}\n{");

    control_free(MOVE(mock->control));
    assert_int_equal(ctl_finish(), 3);
    assert_has(ran.err, "stopping");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(apply_says_what_changed_and_what_is_selected),
        DAEMON_TEST(apply_says_where_labels_would_match),
        DAEMON_TEST(a_dry_run_sees_its_own_namespace_labels_and_stores_nothing),
        DAEMON_TEST(files_reach_the_daemon_byte_for_byte),
        DAEMON_TEST(a_failed_apply_says_why_and_changes_nothing),
        DAEMON_TEST(get_filters_and_names_the_source),
        DAEMON_TEST(delete_takes_files_or_a_name),
        DAEMON_TEST(explain_takes_names_and_addresses),
        DAEMON_TEST(explain_does_not_guess),
        DAEMON_TEST(flows_are_summed_and_filtered),
        DAEMON_TEST(flows_are_chosen_by_workload_verdict_and_age),
        DAEMON_TEST(a_replica_stands_for_no_other_projects_service),
        DAEMON_TEST(flows_show_names_as_text_and_tell_of_losses),
        DAEMON_TEST(flows_say_what_was_folded),
        DAEMON_TEST(following_prints_the_past_and_then_each_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
