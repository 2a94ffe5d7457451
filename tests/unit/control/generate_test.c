// `advise --generate`, through the real bastionctl.
#include "unit/control/sightings.h"

#include "base/text.h"
#include "unit/control/documents.h"

static void generate(void)
{
    assert_int_equal(ctl("advise --generate"), 0);
}

static void assert_fits(void)
{
    mock->world.mode = MODE_STRICT;
    apply_generated("");
    assert_int_equal(ctl("advise --json"), 0);
    assert_string_equal(json_at("missing"), "[]");
    assert_string_equal(json_at("excess"), "[]");
    assert_string_equal(json_at("warnings"), "[]");
}

// To shop/api if `from` is NULL.
static void see_many(const char *from, const char *prefix, int count, uint16_t port)
{
    for (int i = 1; i <= count; i++) {
        AUTO_FREE char *address = xasprintf("%s%d", prefix, i);
        SEE(from ?: address, from ? address : "shop/api", port);
    }
}

static void it_prints_tidy_yaml_and_applies_nothing(UNUSED void **state)
{
    furnish_host();
    mock->history.watched_seconds = 300;
    SEE("guests/guest", "shop/api", 80);
    SEE("guests/guest", "shop/api", 81);
    SEE("guests/guest", GATEWAY, 5432, .reason = REFUSED_HOST);
    SEE("guests/guest", "shop/db", 22, .reason = REFUSED_INGRESS, .enforced = true);
    assert_int_equal(ctl("advise --generate -n guests"), 0);
    assert_string_equal(
        ran.out, "# Least-privilege policy for 3 flows in use, seen in 5 minutes of watching.\n"
                 "# What did not happen in that time will be refused. Rehearse it with\n"
                 "# 'bastionctl apply --dry-run -f FILE'.\n"
                 "#\n"
                 "# For review: these were seen, and nothing below allows them.\n"
                 "#   guests/guest  -> shop/db  TCP/22  it was refused, so nobody could answer\n"
                 "---\n"
                 "apiVersion: networking.k8s.io/v1\n"
                 "kind: NetworkPolicy\n"
                 "metadata:\n"
                 "  name: advised-default-deny\n"
                 "  namespace: guests\n"
                 "spec:\n"
                 "  podSelector: {}  # every workload here, and those to come\n"
                 "  policyTypes:\n"
                 "    - Ingress\n"
                 "    - Egress\n"
                 "---\n"
                 "apiVersion: networking.k8s.io/v1\n"
                 "kind: NetworkPolicy\n"
                 "metadata:\n"
                 "  name: advised-guest\n"
                 "  namespace: guests\n"
                 "spec:\n"
                 "  podSelector:\n"
                 "    matchLabels:\n"
                 "      app: guest\n"
                 "  policyTypes:\n"
                 "    - Ingress\n"
                 "    - Egress\n"
                 "  egress:\n"
                 "    - to:\n"
                 "        - namespaceSelector:\n"
                 "            matchLabels:\n"
                 "              kubernetes.io/metadata.name: shop\n"
                 "          podSelector:\n"
                 "            matchLabels:\n"
                 "              app: api\n"
                 "      ports:\n"
                 "        - protocol: TCP\n"
                 "          port: 80\n"
                 "          endPort: 81\n"
                 "    - to:\n"
                 "        - ipBlock:\n"
                 "            cidr: 10.0.0.1/32  # this host\n"
                 "      ports:\n"
                 "        - protocol: TCP\n"
                 "          port: 5432\n"
                 "---\n"
                 "apiVersion: bastion.dev/v1\n"
                 "kind: Grant\n"
                 "metadata:\n"
                 "  name: advised-guests.guest\n"
                 "spec:\n"
                 "  subject:\n"
                 "    namespace: guests\n"
                 "    podSelector:\n"
                 "      matchLabels:\n"
                 "        app: guest\n"
                 "  hostPorts:  # services of the host that it has used\n"
                 "    - protocol: TCP\n"
                 "      port: 5432\n");
    assert_int_equal(mock->world.objects.count, 0);
}

static void it_prints_the_same_once_that_is_applied(UNUSED void **state)
{
    furnish_host();
    SEE("shop/api", "169.254.169.254", 80, .reason = REFUSED_METADATA);
    SEE("shop/api", "shop/db", 6379);
    generate();
    AUTO_FREE char *first = xstrdup(ran.out);
    assert_has(first, "cloudMetadata: true");
    assert_lacks(first, RESOLVER);
    assert_fits();
    generate();
    assert_string_equal(ran.out, first);

    apply_generated("--json");
    assert_lacks(ran.out, "created");
    assert_lacks(ran.out, "configured");
}

static void an_empty_history_is_warned_of(UNUSED void **state)
{
    generate();
    assert_has(ran.err, "this allows nothing");
}

static struct workload *add_labelled(const char *name, const char *const *pairs)
{
    AUTO_FREE char *address = xasprintf("10.0.1.%u", mock->world.inventory->workloads.count);
    struct workload *workload = mock_daemon_add(mock, "farm", name, address);
    labels_free(&workload->labels);
    labels_set(&workload->labels, "bastion.name", name);
    for (; *pairs; pairs += 2)
        labels_set(&workload->labels, pairs[0], pairs[1]);
    return workload;
}

#define ADD(name, ...) add_labelled(name, (const char *[]){__VA_ARGS__, NULL})

static void assert_selector(const char *title, const char *labels)
{
    history_free(&mock->history);
    history_init(&mock->history, 1U << 20, 0);
    SEE("198.51.100.7", title, 80);
    assert_int_equal(ctl("advise --generate --json -n farm"), 0);
    assert_string_equal(json_at("items.1.spec.podSelector.matchLabels"), labels);
}

static void selectors_use_the_fewest_stable_labels(UNUSED void **state)
{
    ADD("web-1", "com.docker.compose.service", "web", "app", "www")->service = xstrdup("web");
    ADD("web-2", "com.docker.compose.service", "web", "app", "www")->service = xstrdup("web");
    ADD("a", "app", "kv", "role", "main", "pod-template-hash", "x");
    ADD("b", "app", "kv", "role", "copy", "shard", "2", "image", "sha-0123abcd", "build.id", "x");
    ADD("c", "app", "kv", "role", "copy", "zone", "east");
    ADD("d", "app", "queue", "role", "main", "not valid", "x");
    assert_selector("farm/web-2", "{\"com.docker.compose.service\":\"web\"}");
    assert_selector("farm/a", "{\"app\":\"kv\",\"role\":\"main\"}");
    assert_selector("farm/b", "{\"bastion.name\":\"b\"}");
    assert_selector("farm/c", "{\"zone\":\"east\"}");
    assert_selector("farm/d", "{\"app\":\"queue\"}");
}

static void twins_share_a_selector_and_a_policy(UNUSED void **state)
{
    ADD("quirky_bell", "app", "worker", "build.id", "1");
    ADD("sad_turing", "app", "worker", "build.id", "2");
    SEE("farm/quirky_bell", "shop/db", 6379);
    SEE("farm/sad_turing", "shop/db", 6379);
    generate();
    assert_has(ran.out, "name: advised-worker\n");
    assert_lacks(ran.out, "bell");
    assert_lacks(ran.out, "turing");
    assert_fits();
    ADD("next", "app", "worker");
    assert_int_equal(ctl("explain next db 6379"), 0);
}

static void a_shared_label_alone_makes_no_twins(UNUSED void **state)
{
    ADD("front", "app", "wiki");
    ADD("back", "app", "wiki");
    ADD("one", "app", "kv", "tenant", "1");
    ADD("two", "app", "kv", "tenant", "2");
    SEE("farm/front", "farm/back", 80);
    SEE("farm/back", "shop/db", 6379);
    SEE("farm/one", "shop/db", 6379);
    SEE("farm/two", "shop/db", 6379);
    generate();
    assert_lacks(ran.out, "app: kv");
    assert_fits();
    assert_int_equal(ctl("explain back db 6379"), 0);
    assert_int_equal(ctl("explain front db 6379"), 1);
}

static void twins_are_parted_if_their_labels_fit_another(UNUSED void **state)
{
    ADD("one", "app", "kv");
    ADD("two", "app", "kv");
    ADD("other", "app", "kv", "role", "admin");
    SEE("farm/one", "shop/db", 6379);
    SEE("farm/two", "shop/db", 6379);
    assert_fits();
    assert_int_equal(ctl("explain two db 6379"), 0);
    assert_int_equal(ctl("explain other db 6379"), 1);
}

static void policy_that_stays_in_force_is_named(UNUSED void **state)
{
    apply_text(DB_POLICY);
    SEE("shop/api", "shop/db", 80);
    apply_generated("");
    generate();
    assert_has(ran.out, "# These stay in force, and add to what is allowed below:\n"
                        "#   NetworkPolicy shop/guard-db (in.yaml:");
    assert_lacks(ran.out, "shop/advised");
    assert_int_equal(ctl("advise --generate -n guests"), 0);
    assert_lacks(ran.out, "stay in force");
}

static void an_answered_ping_is_said_to_be_in_use(UNUSED void **state)
{
    SEE("shop/api", "shop/db", 0, IPPROTO_ICMP);
    generate();
    assert_has(ran.out, "ICMP  IN USE, but only a rule for all ports");
    assert_lacks(ran.out, "ingress:");
}

static void a_workload_that_has_gone_keeps_its_rules(UNUSED void **state)
{
    furnish_host();
    see_from_gone("cron", "backup", "shop/db", 6379);
    see_from_gone("cron", "backup", "198.51.100.7", 443);
    generate();
    assert_has(ran.out, "podSelector:  # not running now");
    assert_has(ran.out, "cidr: " RESOLVER "/32  # its DNS server");
    assert_fits();
}

static void what_cannot_be_selected_is_listed(UNUSED void **state)
{
    labels_free(&workload_named("shop/api")->labels);
    SEE("shop/api", "shop/db", 6379);
    generate();
    assert_has(ran.out, "TCP/6379  IN USE, but no lasting label");
    assert_lacks(ran.out, "ingress:");
}

static void an_unmanaged_workload_gets_no_policy(UNUSED void **state)
{
    apply_text(UNMANAGED_API);
    SEE("shop/api", "shop/db", 6379);
    generate();
    assert_lacks(ran.out, "advised-api");
    assert_fits();
}

static void any_name_makes_valid_objects(UNUSED void **state)
{
    static const char *const names[] = {
        "a_b", "a-b",          "A.B",  "no",   "1e3",          "0x1f",       "~",
        "",    "default-deny", "x: #", "\"\\", "a\nkind: Pod", "\U0001f600", "\u2028\u0085\ufeff",
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        add_labelled(names[i], (const char *[]){NULL});
        AUTO_FREE char *title = xasprintf("farm/%s", names[i]);
        SEE(title, "shop/db", 1000 + i);
        SEE(title, "shop/db", 22, .unanswered = true);
    }
    mock_daemon_add(mock, "on", "x", "10.0.2.1");
    SEE("on/x", "shop/db", 80);
    generate();
    for (const char *at = ran.out; *at; at++)
        assert_true(*at == '\n' || (*at >= ' ' && *at <= '~'));
    assert_fits();
    assert_int_equal(json_count("legitimate"), ARRAY_SIZE(names) + 1);
    VEC_EACH(object, mock->world.objects) {
        const char *name = (*object)->name;
        assert_int_equal(strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-"), strlen(name));
        assert_false(text_ends_with(name, "-"));
    }
}

static void few_addresses_stay_exact_and_many_become_a_block(UNUSED void **state)
{
    furnish_host();
    see_many("shop/api", "198.51.100.", 3, 25);
    see_many("shop/api", "203.0.113.", 20, 443);
    see_many(NULL, "10.7.1.", 9, 80);
    see_many(NULL, "2001:db8::", 9, 443);
    assert_fits();
    assert_int_equal(ctl("explain api 198.51.100.3 25"), 0);
    assert_int_equal(ctl("explain api 198.51.100.4 25"), 1);
    assert_int_equal(ctl("explain api 198.51.100.4 443"), 0);
    assert_int_equal(ctl("explain api 192.168.1.1 443"), 1);
    assert_int_equal(ctl("explain api " RESOLVER " 53/udp"), 0);
    assert_int_equal(ctl("explain db " RESOLVER " 53/udp"), 1);
    assert_int_equal(ctl("explain 10.7.1.200 api 80"), 0);
    assert_int_equal(ctl("explain 10.7.2.1 api 80"), 1);
    assert_int_equal(ctl("explain 2a00::1 api 443"), 0);
    assert_int_equal(ctl("explain fd00::1 api 443"), 1);
}

static void a_folded_row_is_like_the_addresses_that_were_kept(UNUSED void **state)
{
    furnish_host();
    SEE("*", "shop/api", 443);
    SEE("*", "shop/api", 8080);
    SEE("10.9.0.1", "shop/api", 8080);
    assert_fits();
    assert_int_equal(ctl("explain 198.51.100.4 api 443"), 0);
    assert_int_equal(ctl("explain 198.51.100.4 api 8080"), 1);
    assert_int_equal(ctl("explain 10.200.0.1 api 8080"), 0);
    assert_int_equal(ctl("explain 10.0.200.1 api 8080"), 1); // the workloads' subnet
}

static void many_dynamic_ports_become_a_range(UNUSED void **state)
{
    SEE("shop/api", "shop/db", 21);
    for (int i = 0; i < 16; i++)
        SEE("shop/api", "shop/db", 40000 + 7 * i);
    generate();
    assert_lacks(ran.out, "endPort");
    SEE("shop/api", "shop/db", 50000);
    assert_fits();
    assert_int_equal(ctl("explain api db 60000"), 0);
    assert_int_equal(ctl("explain api db 22"), 1);
    assert_int_equal(ctl("explain api db 60000/udp"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(it_prints_tidy_yaml_and_applies_nothing),
        DAEMON_TEST(it_prints_the_same_once_that_is_applied),
        DAEMON_TEST(an_empty_history_is_warned_of),
        DAEMON_TEST(selectors_use_the_fewest_stable_labels),
        DAEMON_TEST(twins_share_a_selector_and_a_policy),
        DAEMON_TEST(a_shared_label_alone_makes_no_twins),
        DAEMON_TEST(twins_are_parted_if_their_labels_fit_another),
        DAEMON_TEST(policy_that_stays_in_force_is_named),
        DAEMON_TEST(an_answered_ping_is_said_to_be_in_use),
        DAEMON_TEST(a_workload_that_has_gone_keeps_its_rules),
        DAEMON_TEST(what_cannot_be_selected_is_listed),
        DAEMON_TEST(an_unmanaged_workload_gets_no_policy),
        DAEMON_TEST(any_name_makes_valid_objects),
        DAEMON_TEST(few_addresses_stay_exact_and_many_become_a_block),
        DAEMON_TEST(a_folded_row_is_like_the_addresses_that_were_kept),
        DAEMON_TEST(many_dynamic_ports_become_a_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
