#include "support.h"
#include "unit/base/scratch.h"

#define SHOP "name: shop\nservices:\n"

static void containers_get_the_identity_that_the_daemon_gives(UNUSED void **state)
{
    AUTO_MANIFESTS manifests = must_read(
        SHOP "  web: {labels: [tier=a=b, bare, bastion.port.dns=53/udp], deploy: {replicas: 2}}\n"
             "  db: {container_name: store, labels: {bastion.namespace: data, v: 2, bastion.name: "
             "x}}\n");
    const struct workload *web = workload_named(&manifests, "shop-web-2");
    assert_string_equal(web->namespace, "shop");
    assert_string_equal(web->service, "web");
    assert_string_equal(label_of(web, "tier"), "a=b");
    assert_string_equal(label_of(web, "bare"), "");
    assert_string_equal(label_of(web, "com.docker.compose.container-number"), "2");
    require(web->named_ports.count == 1);
    assert_int_equal(web->named_ports.items[0].protocol, IPPROTO_UDP);
    const struct workload *db = workload_named(&manifests, "store");
    assert_string_equal(db->namespace, "data");
    assert_string_equal(label_of(db, "v"), "2");
    assert_string_equal(label_of(db, "bastion.name"), "store");
    assert_string_equal(label_of(db, "com.docker.compose.project"), "shop");
}

static bool share(const struct manifests *manifests, const char *a, const char *b)
{
    return workloads_share_network(workload_named(manifests, a), workload_named(manifests, b));
}

static void networks_and_modes_place_the_containers(UNUSED void **state)
{
    AUTO_MANIFESTS manifests = must_read(
        SHOP "  web: {networks: [front]}\n"
             "  api: {networks: {front: , back: }}\n"
             "  db: {networks: {back: {ipv4_address: 10.5.0.9}}}\n"
             "  tap: {network_mode: 'service:db'}\n"
             "  agent: {network_mode: host}\n"
             "  helper: {network_mode: 'service:agent'}\n"
             "  batch: {network_mode: none}\n"
             "networks: {front: {name: edge}, back: {ipam: {config: [{subnet: 10.5.0.0/24}]}}}\n"
             "---\nname: blog\nservices: {site: {image: i, networks: [edge]}, cache: {image: i}}\n"
             "networks: {edge: {external: true}}\n");
    assert_true(share(&manifests, "shop-web-1", "shop-api-1"));
    assert_true(share(&manifests, "shop-api-1", "shop-db-1"));
    assert_false(share(&manifests, "shop-web-1", "shop-db-1"));
    assert_true(share(&manifests, "shop-helper-1", "shop-db-1"));
    assert_false(share(&manifests, "shop-agent-1", "shop-batch-1"));
    assert_true(share(&manifests, "blog-site-1", "shop-web-1"));
    assert_false(share(&manifests, "blog-cache-1", "shop-web-1"));
    assert_int_equal(manifests.world.inventory->workloads.count, 8);
    assert_holds(manifests.warnings.items[0], "m.yaml:6: tap is no workload of its own");

    const struct link *fixed = workload_named(&manifests, "shop-db-1")->links.items[0];
    const struct link *chosen = workload_named(&manifests, "shop-api-1")->links.items[1];
    assert_string_equal(ip_text(fixed->addresses.items).text, "10.5.0.9");
    assert_string_equal(ip_text(chosen->addresses.items).text, "10.5.0.254");
}

static void overrides_are_merged_and_folders_are_projects(UNUSED void **state)
{
    write_file("My.Shop/compose.yaml", "services:\n"
                                       "  web: {image: i, labels: {a: base, b: base, c: base}}\n"
                                       "  api: {extends: web, labels: [a=api]}\n"
                                       "  db: {extends: {service: web}, container_name: store}\n"
                                       "  old: {image: i}\n");
    write_file("My.Shop/compose.override.yaml",
               "services:\n"
               "  web: {labels: {a: new, b: !reset null}}\n"
               "  db: {labels: !override [d=only], container_name: !reset null}\n"
               "  old: !reset null\n");
    write_file("blog/docker-compose.yml", "services: {web: {build: .}}\n");
    AUTO_MANIFESTS manifests = must_load(".");
    assert_int_equal(manifests.world.inventory->workloads.count, 4);
    const struct workload *web = workload_named(&manifests, "myshop-web-1");
    assert_string_equal(label_of(web, "a"), "new");
    assert_string_equal(label_of(web, "b"), "(none)");
    assert_string_equal(label_of(web, "c"), "base");
    assert_string_equal(label_of(workload_named(&manifests, "myshop-api-1"), "a"), "api");
    assert_string_equal(label_of(workload_named(&manifests, "myshop-api-1"), "b"), "base");
    assert_string_equal(label_of(workload_named(&manifests, "myshop-db-1"), "a"), "(none)");
    assert_string_equal(label_of(workload_named(&manifests, "myshop-db-1"), "d"), "only");
    assert_string_equal(workload_named(&manifests, "blog-web-1")->namespace, "blog");
}

static void named_files_are_merged_in_the_order_given(UNUSED void **state)
{
    write_file("shop/base.yaml", "services: {web: {image: i, labels: [from=base]}}\n");
    write_file("shop/compose.yaml", "services: {web: {labels: [from=compose]}}\n");
    AUTO(sources_free) source_list sources = {0};
    AUTO_MANIFESTS manifests = {0};
    struct error error;
    assert_ok(sources_load(&sources, "shop/base.yaml", &error), &error);
    assert_ok(sources_load(&sources, "shop/compose.yaml", &error), &error);
    assert_ok(manifests_read(&manifests, &sources, NULL, &error), &error);
    assert_string_equal(label_of(workload_named(&manifests, "shop-web-1"), "from"), "compose");
    assert_int_equal(manifests.warnings.count, 0);
}

static void a_file_that_compose_would_pass_over_is_pointed_out(UNUSED void **state)
{
    write_file("shop/compose.yaml", "services: {web: {image: i}}\n");
    write_file("shop/compose.override.yaml", "services: {web: {labels: [a=b]}}\n");
    write_file("shop/compose.prod.yaml", "services: {web: {labels: [env=prod]}}\n");
    AUTO_MANIFESTS manifests = must_load("shop");
    require(manifests.warnings.count == 1);
    assert_holds(manifests.warnings.items[0], "compose.prod.yaml is laid over shop/compose.yaml");
}

static void a_policy_outside_the_project_is_pointed_out(UNUSED void **state)
{
    AUTO_MANIFESTS manifests =
        must_read(SHOP "  web: {}\n"
                       "---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicyList, items: [\n"
                       "{metadata: {name: here, namespace: shop}, spec: {podSelector: {}}},\n"
                       "{metadata: {name: astray}, spec: {podSelector: {}}}]}\n");
    require(manifests.warnings.count == 1);
    assert_holds(manifests.warnings.items[0],
                 "m.yaml:7: NetworkPolicy astray selects no workload in the namespace default");
}

static void variables_come_from_the_environment_and_the_env_file(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"$SET/${SET}", "env/env"},
        {"${EMPTY:-d}|${EMPTY-d}", "d|"},
        {"${UNSET-${NOR:-deep}}", "deep"},
        {"${SET:+x}|${EMPTY:+x}|${EMPTY+x}", "x||x"},
        {"$$SET $ ${SET:?why}", "$SET $ env"},
        {"${SET:-${UNSET:?unused}}", "env"},
        {"$QUOTED|$RAW|$BARE", "a # env|$SET|b#c"},
        {"$COMPOSE_PROJECT_NAME$UNSET", "chosen"},
    };
    assert_int_equal(setenv("SET", "env", 1), 0);
    write_file(".env",
               "\xef\xbb\xbf# note\r\nSET=file\r\nexport EMPTY=\r\nQUOTED=\"a # $SET\"\r\n\r\n"
               "RAW='$SET'\r\nBARE = b#c # note\r\nCOMPOSE_PROJECT_NAME=chosen");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *text = xasprintf(SHOP "  web: {labels: {v: '%s'}}\n", cases[i][0]);
        AUTO_MANIFESTS manifests = must_read(text);
        assert_string_equal(label_of(workload_named(&manifests, "chosen-web-1"), "v"), cases[i][1]);
        assert_int_equal(manifests.warnings.count, i == ARRAY_SIZE(cases) - 1);
    }
    write_file(".env", "A=1\nB=\"open\n");
    assert_refused(SHOP "  web: {}\n", ".env:2: the value of B has no closing quote");
}

static void mistakes_are_named_with_their_line(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {SHOP "  a: {lables: []}", "m.yaml:3: unknown field \"lables\" in a service"},
        {SHOP "  a: {}\nnetwork: {}", "m.yaml:4: unknown field \"network\""},
        {SHOP "  a: {labels: [k: v]}", "m.yaml:3: in a list, write a label as KEY=VALUE"},
        {SHOP "  a: {labels: [bastion.port.http=web]}", "m.yaml:3: shop/shop-a-1: the label"},
        {SHOP "  a: {labels: ['${UNSET:?say which}']}", "UNSET needs a value: say which"},
        {SHOP "  a: {labels: ['${OPEN']}", "m.yaml:3: \"${OPEN\" has a malformed variable"},
        {SHOP "  a: {networks: [back]}", "m.yaml:3: the network \"back\" is not declared"},
        {SHOP "  a: {networks: [default], network_mode: host}", "both network_mode and networks"},
        {SHOP "  a: {network_mode: 'service:b'}", "names no service"},
        {SHOP "  a: {network_mode: 'service:a'}", "network_mode goes in a circle"},
        {SHOP "  a: {extends: a}", "extends goes in a circle"},
        {SHOP "  a: {extends: {file: b.yaml, service: b}}", "docker compose config"},
        {"include: [b.yaml]", "m.yaml:1: include is not followed"},
        {SHOP "  a: {scale: many}", "replicas must be a number"},
        {SHOP "  a: {scale: 2, container_name: one}", "duplicate container one"},
        {SHOP "  a: {scale: 10000}\n  b: {}", "m.yaml:4: too many workloads"},
        {SHOP "  a b: {}", "cannot be a service"},
        {SHOP "  a: {}\n  a: {}", "m.yaml:4: duplicate key"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(containers_get_the_identity_that_the_daemon_gives),
        scratch_test(networks_and_modes_place_the_containers),
        scratch_test(overrides_are_merged_and_folders_are_projects),
        scratch_test(named_files_are_merged_in_the_order_given),
        scratch_test(a_file_that_compose_would_pass_over_is_pointed_out),
        scratch_test(a_policy_outside_the_project_is_pointed_out),
        scratch_test(variables_come_from_the_environment_and_the_env_file),
        scratch_test(mistakes_are_named_with_their_line),
    };
    clearenv();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
