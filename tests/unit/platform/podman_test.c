#include "platform/podman.h"
#include "unit/platform/scene.h"

#define BRIDGE 4
#define A "10.89.0.2"
#define MEMBERS(mode)                                                                              \
    "'HostConfig':{'NetworkMode':'" mode "'},'NetworkSettings':{'Networks':{'pods':{"              \
    "'NetworkID':'pods','EndpointID':'','IPAddress':'" A "','MacAddress':'02:42:0a:59:00:02'}}},"

static int set_up(void **state)
{
    scene_set_up(state);
    struct scene *scene = *state;
    cJSON *json = parse_json("{'name':'pods','id':'77','driver':'bridge','dns_enabled':true,"
                             "'network_interface':'podman1',"
                             "'subnets':[{'subnet':'10.89.0.0/24','gateway':'10.89.0.1'}]}");
    docker_set_network(&scene->docker, "77", podman_parse_network(json));
    cJSON_Delete(json);
    scene->docker.is_podman = true;
    add_host_link(scene, BRIDGE, "podman1", HOST_LINK_BRIDGE, 0);
    return 0;
}

static void inspect(struct scene *scene, const char *id, const char *name, const char *members)
{
    add_container(scene, id, name, members)->asked_ns = ++scene->now_ns;
    podman_derive_endpoints(&scene->docker);
}

static void add_veth(struct scene *scene, unsigned ifindex)
{
    add_host_link(scene, ifindex, "veth0", HOST_LINK_VETH, BRIDGE);
    configure_far_end(scene, ifindex, A);
}

static void a_pod_is_its_infra_container(void **state)
{
    add_veth(*state, 10);
    inspect(*state, ID("01"), "infra", MEMBERS("bridge"));
    inspect(*state, ID("02"), "member", MEMBERS("container:" ID("01")));
    assert_string_equal(owner_name(*state, 10), "infra");
    assert_int_equal(look(*state)->workloads.count, 1);
}

static void an_heir_is_not_taken_for_a_container_that_was_read_before(void **state)
{
    inspect(*state, ID("01"), "earlier", MEMBERS("bridge"));
    add_veth(*state, 10);
    assert_string_equal(owner_name(*state, 10), "");
}

static void the_gateway_is_a_resolver(void **state)
{
    struct error found = {""};
    add_veth(*state, 10);
    inspect(*state, ID("01"), "web", MEMBERS("bridge"));
    const struct workload *web = workload_named(*state, "web");
    VEC_EACH(resolver, web->resolvers)
        append(&found, "%s", ip_text(&resolver->address).text);
    assert_string_equal(found.text, "10.89.0.1 192.0.2.53");
    assert_false(web->embedded_dns);
}

static void other_network_modes_are_unprotected(void **state)
{
    inspect(*state, ID("01"), "web", "'HostConfig':{'NetworkMode':'slirp4netns'},");
    assert_holds(workload_named(*state, "web")->unprotected, "slirp4netns");
}

#define podman_test(test) cmocka_unit_test_setup_teardown(test, set_up, scene_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        podman_test(a_pod_is_its_infra_container),
        podman_test(an_heir_is_not_taken_for_a_container_that_was_read_before),
        podman_test(the_gateway_is_a_resolver),
        podman_test(other_network_modes_are_unprotected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
