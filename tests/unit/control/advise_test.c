// `advise` and `apply --dry-run`, through the real bastionctl.
#include "unit/control/sightings.h"

#include "unit/control/documents.h"

#define SHOP(name, spec) POLICY("name: " name ", namespace: shop", spec)
#define DB_INGRESS(name, rules) SHOP(name, APP("db") ", ingress: [" rules "]")
#define API_EGRESS(rules) SHOP("api", APP("api") ", policyTypes: [Egress], egress: [" rules "]")
#define TO(cidr, port) "{to: [{ipBlock: {cidr: " cidr "}}], ports: [" port "]}"

static void assert_counts(int legitimate, int missing, int excess, int review, int warnings)
{
    assert_int_equal(ctl("advise --json"), 0);
    assert_int_equal(json_count("legitimate"), legitimate);
    assert_int_equal(json_count("missing"), missing);
    assert_int_equal(json_count("excess"), excess);
    assert_int_equal(json_count("review"), review);
    assert_int_equal(json_count("warnings"), warnings);
}

static void each_finding_has_its_file_and_line(UNUSED void **state)
{
    apply_text("apiVersion: networking.k8s.io/v1\n"
               "kind: NetworkPolicy\n"
               "metadata: {name: db, namespace: shop}\n"
               "spec:\n"
               "  podSelector: {matchLabels: {app: db}}\n"
               "  ingress:\n"
               "    - from:\n"
               "        - podSelector: {matchLabels: {app: api}}\n"
               "        - podSelector: {matchLabels: {app: old}}\n"
               "      ports:\n"
               "        - port: 6379\n"
               "        - port: 22\n");
    mock->history.watched_seconds = 7500;
    SEE("shop/api", "shop/db", 6379);
    SEE("guests/guest", "shop/db", 6379, .reason = REFUSED_INGRESS, .enforced = true);
    SEE("shop/api", "guests/guest", 23, .unanswered = true);

    assert_int_equal(ctl("advise"), 0);
    assert_string_equal(
        ran.out,
        "Watched for 2 hours 5 minutes, since 1970-01-02T00:00:00Z. The mode is standard.\n"
        "1 legitimate, 1 missing, 3 excess, 1 to review, 0 warnings.\n"
        "\nMissing (used or tried, but not allowed):\n"
        "  guests/guest  -> shop/db  TCP/6379  the server's ingress policy refuses it "
        "(isolated by NetworkPolicy shop/db at in.yaml:1)\n"
        "\nExcess (allowed, but never used):\n"
        "  shop/api         -> shop/db  TCP/22    ingress of shop/db, in.yaml:12\n"
        "  app=old in shop  -> shop/db  TCP/6379  ingress of shop/db, in.yaml:9\n"
        "  app=old in shop  -> shop/db  TCP/22    ingress of shop/db, in.yaml:9\n"
        "\nReview (seen, but no ground for a rule):\n"
        "  shop/api  -> guests/guest  TCP/23  nobody answered\n"
        "\nLegitimate (used and allowed):\n"
        "  shop/api  -> shop/db  TCP/6379  ingress in.yaml:7\n");

    assert_counts(1, 1, 3, 1, 0);
    assert_string_equal(json_at("watchedSeconds"), "7500");
    assert_string_equal(json_at("legitimate.0.ingress.line"), "7");
    assert_string_equal(json_at("missing.0.from"), "\"guests/guest\"");
    assert_string_equal(json_at("missing.0.isolatedBy.policy"), "\"db\"");
    assert_string_equal(json_at("excess.0"),
                        "{\"policy\":\"db\",\"namespace\":\"shop\",\"file\":\"in.yaml\","
                        "\"line\":12,\"direction\":\"ingress\",\"from\":\"shop/api\","
                        "\"to\":\"shop/db\",\"protocol\":\"TCP\",\"port\":22,"
                        "\"clients\":[\"shop/api\"],\"servers\":[\"shop/db\"]}");

    assert_int_equal(ctl("advise --json -n guests"), 0);
    assert_int_equal(json_count("legitimate") + json_count("excess"), 0);
    assert_int_equal(json_count("missing"), 1);
}

static void flows_are_judged_by_the_policy_of_now(UNUSED void **state)
{
    SEE("shop/api", "shop/db", 6379, .reason = REFUSED_INGRESS);
    SEE("shop/api", "shop/db", 6379, .reason = REFUSED_EGRESS, .enforced = true);
    SEE("guests/guest", "shop/db", 6379);
    assert_counts(2, 0, 0, 0, 0);
    assert_string_equal(json_at("legitimate.1.connections"), "2");
    apply_text(DB_POLICY);
    assert_counts(1, 1, 0, 0, 0);
}

static void noise_is_neither_missing_nor_a_use(UNUSED void **state)
{
    furnish_host();
    apply_text(DB_POLICY);
    SEE("shop/api", "shop/db", 6379, .reason = REFUSED_SOURCE_ADDRESS);
    SEE("shop/api", "shop/db", 6379, .unanswered = true);
    SEE("guests/guest", "shop/db", 22, .reason = REFUSED_INGRESS, .unanswered = true);
    SEE("guests/guest", "shop/db", 0, IPPROTO_ICMP, REFUSED_INGRESS);
    SEE("guests/guest", "224.0.0.251", 5353, IPPROTO_UDP);
    SEE("guests/guest", "10.0.255.255", 137, IPPROTO_UDP);
    SEE("guests/guest", "shop/db", 0, .reason = REFUSED_DISCOVERY, .enforced = true);
    assert_counts(0, 0, 1, 6, 0);
    SEE("guests/guest", "shop/api", 0, .reason = REFUSED_DISCOVERY, .enforced = true);
    assert_counts(0, 0, 1, 7, 0);
}

static void a_refused_scan_is_not_missing(UNUSED void **state)
{
    apply_text(DB_INGRESS("db", ""));
    SEE("guests/guest", "shop/db", 6379);
    for (int port = 1; port <= 16; port++)
        SEE("guests/guest", "shop/db", port, .reason = REFUSED_INGRESS, .enforced = true);
    assert_counts(0, 17, 0, 0, 0);
    SEE("guests/guest", "shop/db", 17, .reason = REFUSED_INGRESS, .enforced = true);
    SEE("shop/api", "shop/db", 17, .reason = REFUSED_INGRESS, .enforced = true);
    assert_counts(0, 2, 0, 17, 0);
}

static void a_missing_flow_points_at_the_workloads_own_policy(UNUSED void **state)
{
    apply_text(SHOP("all", "podSelector: {}") DB_INGRESS("db", ""));
    SEE("shop/api", "shop/db", 6379);
    assert_counts(0, 1, 0, 0, 0);
    assert_string_equal(json_at("missing.0.isolatedBy.policy"), "\"db\"");
    assert_int_equal(ctl("advise"), 0);
    assert_has(ran.out, "isolated by NetworkPolicy shop/db at");
}

static void the_host_guard_counts(UNUSED void **state)
{
    furnish_host();
    SEE("shop/api", GATEWAY, 5432, .reason = REFUSED_HOST);
    assert_counts(0, 1, 0, 0, 0);
    assert_string_equal(json_at("missing.0.reason"), "\"host\"");
    apply_text(GRANT("pg", "subject: {namespace: shop}, hostPorts: [{port: 5432}]"));
    assert_counts(1, 0, 0, 0, 0);
}

static void what_a_grant_opens_in_vain_is_flagged(UNUSED void **state)
{
    furnish_host();
    apply_text(GRANT("pg", "subject: {namespace: shop}, cloudMetadata: true, "
                           "hostPorts: [{port: 22}, {port: 5432}]"));
    SEE("shop/api", GATEWAY, 5432);
    SEE("guests/guest", GATEWAY, 22, .reason = REFUSED_HOST);
    assert_counts(1, 1, 0, 0, 2);
    assert_has(json_at("warnings.0.text"), "no flow has used its hostPorts TCP/22");
    assert_has(json_at("warnings.1.text"), "cloudMetadata");
    SEE("shop/db", GATEWAY, 22);
    SEE("shop/db", "169.254.169.254", 80);
    assert_counts(3, 1, 0, 0, 0);
}

static void a_refused_outside_name_is_reviewed_until_dns_is_allowed(UNUSED void **state)
{
    furnish_host();
    apply_text(API_EGRESS(""));
    SEE("shop/api", "127.0.0.11", 53, IPPROTO_UDP, REFUSED_OUTSIDE_NAME);
    assert_counts(0, 0, 0, 1, 1);
    assert_int_equal(ctl("advise --generate"), 0);
    assert_lacks(ran.out, "For review");
    apply_generated("");
    assert_counts(0, 0, 0, 0, 0);
}

static void a_flow_is_missing_if_one_replica_lacks_it(UNUSED void **state)
{
    mock_daemon_add(mock, "shop", "api-2", "10.0.0.9")->service = xstrdup("api");
    SEE("shop/api", "shop/db", 6379);
    apply_text(DB_POLICY);
    assert_counts(0, 1, 0, 0, 0);
}

static void wide_rules_are_flagged(UNUSED void **state)
{
    apply_text(DB_INGRESS("db", "{from: [{podSelector: {}}]}"));
    SEE("shop/api", "shop/db", 6379);
    assert_counts(1, 0, 0, 0, 2);
    assert_has(json_at("warnings.0.text"), "allows all ports, but flows have used only TCP/6379");
    assert_has(json_at("warnings.1.text"),
               "any workload in shop, but flows have used it only with shop/api");
    SEE("shop/api", "shop/db", 0, IPPROTO_ICMP);
    SEE("shop/db", "shop/db", 6379);
    assert_counts(3, 0, 0, 0, 0);
}

static void shadowed_rules_are_flagged(UNUSED void **state)
{
    apply_text(DB_POLICY DB_INGRESS("twin", "{from: [{" APP("api") "}], ports: [{port: 6379}]}"));
    SEE("shop/api", "shop/db", 6379);
    assert_counts(1, 0, 0, 0, 1);
    assert_string_equal(json_at("warnings.0.kind"), "\"shadowed\"");
    assert_string_equal(json_at("warnings.0.policy"), "\"twin\"");

    apply_text(DB_INGRESS("twin", "{from: [{ipBlock: {cidr: 8.0.0.0/8, except: [8.1.0.0/16]}}]},"
                                  "{from: [{ipBlock: {cidr: 8.0.0.0/12}}]},"
                                  "{from: [{ipBlock: {cidr: 8.2.0.0/16}}], ports: [{port: 1}]}"));
    assert_counts(1, 0, 3, 0, 1);
}

static void a_policy_for_nobody_is_flagged_unless_its_workload_was_seen(UNUSED void **state)
{
    apply_text(POLICY("name: job, namespace: cron", APP("backup")) DB_INGRESS(
        "db", "{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: cron}}}], "
              "ports: [{port: 6379}]}"));
    assert_counts(0, 0, 1, 0, 1);
    assert_string_equal(json_at("warnings.0.kind"), "\"selects-nothing\"");
    see_from_gone("cron", "backup", "shop/db", 6379);
    assert_counts(1, 0, 0, 0, 0);
}

static void dns_is_needed_only_with_outside_addresses(UNUSED void **state)
{
    furnish_host();
    apply_text(API_EGRESS(""));
    assert_counts(0, 0, 0, 0, 0);
    SEE("shop/api", "198.51.100.7", 443);
    apply_text(API_EGRESS(TO("198.51.100.7/32", "{port: 443}")));
    assert_counts(1, 0, 0, 0, 1);
    assert_has(json_at("warnings.0.text"), "without DNS: outside names need UDP/53 to " RESOLVER);
    apply_text(API_EGRESS(
        TO("198.51.100.7/32", "{port: 443}") "," TO(RESOLVER "/32", "{port: 53, protocol: UDP}")));
    assert_counts(1, 0, 0, 0, 0);
}

static void names_cannot_steer_a_terminal(UNUSED void **state)
{
    mock_daemon_add(mock, "shop", "a\x1b[2J\n\"", "10.0.0.9");
    SEE("shop/a\x1b[2J\n\"", "shop/db", 80);
    assert_int_equal(ctl("advise"), 0);
    assert_has(ran.out, "shop/a\\x1b[2J\\x0a\"  -> shop/db");
    assert_counts(1, 0, 0, 0, 0);
    write_file("db.yaml", DB_POLICY);
    assert_int_equal(ctl("apply --dry-run -f db.yaml"), 0);
    assert_has(ran.out, "shop/a\\x1b[2J\\x0a\" -> shop/db");
}

static void a_dry_run_names_what_it_would_cut(UNUSED void **state)
{
    mock->world.mode = MODE_AUDIT;
    apply_text(DB_POLICY);
    SEE("shop/api", "shop/db", 6379);
    SEE("guests/guest", "shop/db", 6379, .reason = REFUSED_INGRESS);
    SEE("shop/api", "shop/db", 22, .unanswered = true);
    assert_int_equal(ctl("apply --dry-run -f in.yaml"), 0);
    assert_has(ran.out, "It would cut none of the 2 recorded flows in use.\n");

    write_file("closed.yaml", DB_INGRESS("guard-db", ""));
    assert_int_equal(ctl("apply --dry-run -f closed.yaml"), 0);
    assert_has(ran.out, "It would cut 1 of the 2 recorded flows in use:\n"
                        "  shop/api -> shop/db TCP/6379, last seen 1970-01-02T00:00:00Z: "
                        "the server's ingress policy refuses it\n");
    write_file("beside.yaml", DB_INGRESS("other", ""));
    assert_int_equal(ctl("apply --dry-run --json -f beside.yaml"), 0);
    assert_int_equal(json_count("cuts"), 0);
}

static void a_dry_run_names_one_way_udp(UNUSED void **state)
{
    SEE("shop/api", "shop/db", 8125, IPPROTO_UDP, .unanswered = true);
    SEE("shop/api", "shop/db", 22, .unanswered = true);
    write_file("closed.yaml", DB_INGRESS("db", ""));
    assert_int_equal(ctl("apply --dry-run -f closed.yaml"), 0);
    assert_has(ran.out, "may be one-way:\n  shop/api -> shop/db UDP/8125, last seen");
    assert_lacks(ran.out, "TCP/22");
}

#define NAMESPACE(tier)                                                                            \
    "---\n{apiVersion: v1, kind: Namespace, metadata: {name: cron, labels: {tier: " tier "}}}\n"

static void a_dry_run_considers_namespace_labels_and_dns(UNUSED void **state)
{
    furnish_host();
    apply_text(NAMESPACE("gold")
                   DB_INGRESS("db", "{from: [{namespaceSelector: {matchLabels: {tier: gold}}}]}"));
    see_from_gone("cron", "backup", "shop/db", 6379);
    SEE("shop/api", "198.51.100.7", 443);
    write_file("next.yaml", NAMESPACE("tin") API_EGRESS(TO("198.51.100.7/32", "{port: 443}")));
    assert_int_equal(ctl("apply --dry-run --json -f next.yaml"), 0);
    assert_int_equal(json_count("cuts"), 1);
    assert_string_equal(json_at("cuts.0.from"), "\"cron/backup\"");
    assert_string_equal(json_at("losesDns"), "[\"shop/api\"]");
}

static void explain_tells_of_quarantine_in_audit_mode_too(UNUSED void **state)
{
    mock->world.mode = MODE_AUDIT;
    assert_int_equal(ctl("explain api db 80"), 0);
    workload_named("shop/db")->quarantined = true;
    assert_int_equal(ctl("explain api db 80"), 1);
    assert_has(ran.out, "quarantine: shop/db is refused in every mode");
    assert_lacks(ran.out, "lets it pass");
}

static void only_a_cluster_policys_accept_rules_can_be_excess(UNUSED void **state)
{
    apply_text("apiVersion: policy.networking.k8s.io/v1alpha2\n"
               "kind: ClusterNetworkPolicy\n"
               "metadata: {name: fence}\n"
               "spec:\n"
               "  tier: Admin\n"
               "  priority: 0\n"
               "  subject: {pods: {" APP(
                   "db") "}}\n"
                         "  ingress:\n"
                         "  - action: Accept\n"
                         "    from: [pods: {" APP(
                             "api") "}]\n"
                                    "    protocols:\n"
                                    "    - tcp: {destinationPort: {number: 6379}}\n"
                                    "    - destinationNamedPort: stats\n"
                                    "  - {action: Pass, from: [pods: {" APP(
                                        "old") "}]}\n"
                                               "  - {action: Deny, from: [namespaces: {}]}\n");
    SEE("shop/api", "shop/db", 6379);
    SEE("shop/api", "shop/db", 22);

    assert_int_equal(ctl("advise"), 0);
    assert_non_null(strstr(ran.out, "(denied by ClusterNetworkPolicy fence at in.yaml:15)"));
    assert_non_null(strstr(ran.out, "any/stats  ingress of fence, in.yaml:13"));
    assert_counts(1, 1, 1, 0, 0);
    assert_string_equal(json_at("legitimate.0.ingress.line"), "9");
    assert_string_equal(json_at("missing.0.deniedBy.line"), "15");
    assert_string_equal(json_at("excess.0.protocol"), "\"*\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(each_finding_has_its_file_and_line),
        DAEMON_TEST(only_a_cluster_policys_accept_rules_can_be_excess),
        DAEMON_TEST(flows_are_judged_by_the_policy_of_now),
        DAEMON_TEST(noise_is_neither_missing_nor_a_use),
        DAEMON_TEST(a_refused_scan_is_not_missing),
        DAEMON_TEST(a_missing_flow_points_at_the_workloads_own_policy),
        DAEMON_TEST(the_host_guard_counts),
        DAEMON_TEST(a_dry_run_names_one_way_udp),
        DAEMON_TEST(what_a_grant_opens_in_vain_is_flagged),
        DAEMON_TEST(a_refused_outside_name_is_reviewed_until_dns_is_allowed),
        DAEMON_TEST(a_flow_is_missing_if_one_replica_lacks_it),
        DAEMON_TEST(wide_rules_are_flagged),
        DAEMON_TEST(shadowed_rules_are_flagged),
        DAEMON_TEST(a_policy_for_nobody_is_flagged_unless_its_workload_was_seen),
        DAEMON_TEST(dns_is_needed_only_with_outside_addresses),
        DAEMON_TEST(names_cannot_steer_a_terminal),
        DAEMON_TEST(a_dry_run_names_what_it_would_cut),
        DAEMON_TEST(a_dry_run_considers_namespace_labels_and_dns),
        DAEMON_TEST(explain_tells_of_quarantine_in_audit_mode_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
