#include "unit/base/scratch.h"
#include "unit/platform/scene.h"

#define A "10.0.0.2"
#define REMOTE "nameserver 192.0.2.53\n"
#define LOOPBACK "nameserver 127.0.0.1\n"
#define IPV6 "nameserver 2001:db8::53\n"

static void assert_resolvers(const struct workload *workload, const char *expected)
{
    struct error found = {""};
    VEC_EACH(resolver, workload->resolvers)
        append(&found, "%s%s", ip_text(&resolver->address).text,
               resolver->asked_from_host ? "@host" : "");
    assert_string_equal(found.text, expected);
}

static void assert_addresses(const ip_list *addresses, const char *expected)
{
    struct error found = {""};
    VEC_EACH(address, *addresses)
        append(&found, "%s", ip_text(address).text);
    assert_string_equal(found.text, expected);
}

static void each_engine_asks_from_its_own_place(UNUSED void **state)
{
    static const struct {
        unsigned api;
        const char *network, *resolv_conf, *host_config, *expected;
    } cases[] = {
        {DOCKER_API_20_10, "shop", REMOTE LOOPBACK IPV6, "", "192.0.2.53 127.0.0.1@host"},
        {DOCKER_API_26, "shop", REMOTE LOOPBACK IPV6, "",
         "192.0.2.53 127.0.0.1@host 2001:db8::53@host"},
        {DOCKER_API_28, "shop", REMOTE LOOPBACK IPV6 "nameserver 192.0.2.4", "",
         "192.0.2.53@host 127.0.0.1@host 2001:db8::53@host"},
        {DOCKER_API_28, "shop", REMOTE, ",'Dns':['192.0.2.9','127.0.0.1']", "192.0.2.9"},
        {DOCKER_API_28, "shop", "", "", ""},
        {DOCKER_API_28, "bridge", REMOTE LOOPBACK, "", "192.0.2.53"},
        {DOCKER_API_28, "bridge", LOOPBACK, "", "8.8.8.8 8.8.4.4"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        void *scene = NULL;
        scene_set_up(&scene);
        ((struct scene *)scene)->docker.engine_api = cases[i].api;
        scene_resolv_conf = cases[i].resolv_conf;
        AUTO_FREE char *members = xasprintf("'HostConfig':{'NetworkMode':'%s'%s},",
                                            cases[i].network, cases[i].host_config);
        add_container(scene, ID("01"), "one", members);
        plug_in(scene, 10, cases[i].network, ID("01"), A, NULL);
        const struct workload *workload = workload_named(scene, "one");
        assert_resolvers(workload, cases[i].expected);
        assert_int_equal(workload->embedded_dns, text_equal(cases[i].network, "shop"));
        scene_tear_down(&scene);
    }
}

static void a_container_keeps_the_resolver_that_it_started_with(void **state)
{
    add_container(*state, ID("01"), "one", "");
    plug_in(*state, 10, "bridge", ID("01"), A, NULL);
    assert_resolvers(workload_named(*state, "one"), "192.0.2.53");

    scene_resolv_conf = LOOPBACK;
    plug_in(*state, 11, "shop", ID("01"), "10.0.1.2", NULL);
    assert_resolvers(workload_named(*state, "one"), "192.0.2.53@host");
    remove_host_link(*state, 11);
    assert_resolvers(workload_named(*state, "one"), "192.0.2.53@host");
}

static void links_have_the_names_that_the_engine_answers(void **state)
{
    add_container(*state, ID("01"), "DB",
                  "'Config':{'Hostname':'pg.'},"
                  "'NetworkSettings':{'Networks':{'shop':{'Aliases':['db','store']}}},");
    add_container(*state, ID("02"), "api",
                  "'NetworkSettings':{'Networks':{'shop':{'Links':['DB:sql']}}},");
    plug_in(*state, 10, "shop", ID("01"), A, NULL);
    plug_in(*state, 11, "bridge", ID("01"), "10.0.1.2", NULL);
    plug_in(*state, 12, "shop", ID("02"), "10.0.0.3", NULL);
    const struct workload *workload = workload_named(*state, "DB");
    struct error found = {""};
    VEC_EACH(name, workload->links.items[0]->dns_names)
        append(&found, "%s", *name);
    assert_string_equal(found.text, "db db.shop 0123456789ab 0123456789ab.shop pg pg.shop store "
                                    "store.shop sql sql.shop");
    assert_int_equal(workload->links.items[1]->dns_names.count, 0);
}

static void reads_resolv_conf(UNUSED void **state)
{
    ip_list servers = {0};
    host_resolvers_parse("# nameserver 192.0.2.1\n  nameserver\t192.0.2.2 # ours\r\nnameserver\n"
                         "nameserver nonsense\nsearch 192.0.2.3\nnameserver fe80::1%eth0",
                         &servers);
    assert_addresses(&servers, "192.0.2.2 fe80::1");
    VEC_FREE(servers);
}

static void reads_dockerds_flags_and_file(UNUSED void **state)
{
    write_file("daemon.json", "{\"dns\": [\"192.0.2.3\"], \"data-root\": \"/srv\"}");
    static const char arguments[] = "dockerd\0--dns\0"
                                    "192.0.2.1\0--dns=192.0.2.2\0--dns-opt=ndots:2\0"
                                    "--config-file\0daemon.json\0--dns";
    struct docker_settings settings =
        docker_settings_from_arguments(arguments, sizeof(arguments) - 1);
    assert_addresses(&settings.dns_servers, "192.0.2.1 192.0.2.2 192.0.2.3");
    assert_string_equal(settings.data_root, "/srv");
    assert_string_equal(settings.exec_root, "/var/run/docker");
    docker_settings_free(&settings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_engine_asks_from_its_own_place),
        scene_test(a_container_keeps_the_resolver_that_it_started_with),
        scene_test(links_have_the_names_that_the_engine_answers),
        cmocka_unit_test(reads_resolv_conf),
        scratch_test(reads_dockerds_flags_and_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
