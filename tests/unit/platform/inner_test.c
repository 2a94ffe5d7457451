#include "unit/platform/scene.h"

#define A "10.9.0.2"
#define B "10.9.0.3"
#define ETH0 20
#define ON(network, endpoint, key)                                                                 \
    "'NetworkSettings':{'SandboxKey':'" key "','Networks':{'" network "':{'NetworkID':'" network   \
    "','EndpointID':'" endpoint "'}}},"

// The endpoint's id is its address.
static void tell(struct scene *scene, const char *network, const char *owner, const char *name,
                 const char *address)
{
    struct docker_network *found = docker_find_network(&scene->docker, network);
    add_endpoint(found, address, owner, name, address, NULL);
    found->asked_ns = ++scene->now_ns;
}

static struct link link_of(struct scene *scene, const char *name)
{
    const struct workload *workload = workload_named(scene, name);
    require(workload->links.count == 1);
    return *workload->links.items[0];
}

static void a_macvlan_is_bound_while_its_container_starts(void **state)
{
    struct scene *scene = *state;
    add_network(scene, "lan", "'Driver':'macvlan','IPAM':{'Config':[{'Subnet':'10.9.0.0/24'}]},");
    add_container(scene, ID("01"), "one", "'State':{'Status':'created'},");
    tell(scene, "lan", ID("01"), "one", A);
    add_far_link(scene, 7, ETH0, HOST_LINK_MACVLAN, A);
    // That answer could be about an earlier holder of the address.
    assert_int_equal(look(scene)->links.count, 0);
    assert_int_equal(scene->inventory->inner_subnets.count, 1);

    docker_find_network(&scene->docker, "lan")->asked_ns = ++scene->now_ns;
    struct link link = link_of(scene, "one");
    assert_int_equal(link.kind, INNER_LINK);
    assert_in_range(link.ifindex, FIRST_MADE_UP_IFINDEX, INT32_MAX);
    assert_int_equal(link.netns_id, 7);
    assert_int_equal(link.far_ifindex, ETH0);
    assert_true(string_list_has(&link.dns_names, "one.lan"));

    owners_free(&scene->owners);
    assert_int_equal(link_of(scene, "one").ifindex, link.ifindex);
    remove_far_links(scene);
    add_far_link(scene, 7, ETH0, HOST_LINK_MACVLAN, A);
    assert_int_equal(look(scene)->links.count, 0);
}

static void links_share_a_bridge_if_they_reach_each_other(void **state)
{
    struct scene *scene = *state;
    add_network(scene, "lan", "'Driver':'macvlan',");
    add_network(scene, "lan2", "'Driver':'macvlan',");
    add_container(scene, ID("01"), "one", "");
    add_container(scene, ID("02"), "two", "");
    add_far_link(scene, 1, ETH0, HOST_LINK_MACVLAN, A);
    struct far_link *second = add_far_link(scene, 2, ETH0, HOST_LINK_MACVLAN, B);
    tell(scene, "lan", ID("01"), "one", A);
    tell(scene, "lan2", ID("02"), "two", B);
    unsigned bridge = link_of(scene, "one").bridge_ifindex;
    assert_int_equal(link_of(scene, "two").bridge_ifindex, bridge);

    second->shuns_siblings = true;
    owners_free(&scene->owners);
    assert_int_not_equal(link_of(scene, "two").bridge_ifindex, bridge);
    second->shuns_siblings = false;
    second->parent_ifindex++;
    owners_free(&scene->owners);
    assert_int_not_equal(link_of(scene, "two").bridge_ifindex, bridge);
}

static void an_ipvlan_has_its_parents_mac_and_its_own_link_local(void **state)
{
    struct scene *scene = *state;
    add_container(scene, ID("01"), "one", "");
    struct far_link *far = add_far_link(scene, 1, ETH0, HOST_LINK_IPVLAN, A);
    far->end.mac = (struct mac){{2, 1, 1, 1, 1, 1}};
    add_network(scene, "lan",
                "'Driver':'ipvlan','Containers':{'" ID(
                    "01") "':"
                          "{'Name':'one','EndpointID':'e','MacAddress':'','IPv4Address':'" A
                          "/24'}},")
        ->asked_ns = ++scene->now_ns;
    struct link link = link_of(scene, "one");
    assert_true(mac_equal(&link.mac, &far->end.mac));
    assert_int_equal(link.addresses.count, 1);

    VEC_PUSH(far->end.addresses, address_of("fe80::7"));
    look(scene);
    far->end.addresses.items[1] = address_of("fe80::8");
    link = link_of(scene, "one");
    require(link.addresses.count == 2);
    assert_string_equal(ip_text(&link.addresses.items[1]).text, "fe80::7");
}

static void a_lookalike_in_another_namespace_gets_nothing(void **state)
{
    struct scene *scene = *state;
    add_network(scene, "lan", "'Driver':'macvlan',");
    add_container(scene, ID("01"), "one", ON("lan", A, "1"));
    add_far_link(scene, 2, ETH0, HOST_LINK_MACVLAN, A);
    tell(scene, "lan", ID("01"), "one", A);
    assert_holds(workload_named(scene, "one")->unprotected, "cannot be found");

    add_far_link(scene, 1, ETH0, HOST_LINK_MACVLAN, B);
    add_far_link(scene, 1, ETH0 + 1, HOST_LINK_MACVLAN, A);
    docker_find_network(&scene->docker, "lan")->asked_ns = ++scene->now_ns;
    assert_int_equal(link_of(scene, "one").far_ifindex, ETH0 + 1);
    assert_null(workload_named(scene, "one")->unprotected);
}

static void plug_into_gateway(struct scene *scene, unsigned ifindex, const char *owner,
                              const char *address)
{
    add_host_link(scene, ifindex, "veth", HOST_LINK_VETH, SHOP_BRIDGE);
    configure_far_end(scene, ifindex, address);
    tell(scene, "shop", owner, "gateway_0123", address);
}

static void a_swarm_task_has_both_its_links_before_it_runs(void **state)
{
    struct scene *scene = *state;
    add_network(scene, "mesh", "'Driver':'overlay',");
    add_container(scene, ID("01"), "task",
                  "'State':{'Status':'created'},"
                  "'Config':{'Labels':{'com.docker.swarm.service.name':'web'}},"
                  "'HostConfig':{'NetworkMode':'mesh','PortBindings':{'80':[{'HostPort':'80'}]}},");
    add_far_link(scene, 10, ETH0, HOST_LINK_VETH, A);
    tell(scene, "mesh", ID("01"), "task", A);
    plug_into_gateway(scene, 10, ID("01"), "172.18.0.3");
    const struct workload *task = workload_named(scene, "task");
    require(task->links.count == 2 && task->published_ports.count);
    assert_int_equal(task->links.items[0]->dns_names.count, 0);
    assert_true(string_list_has(&task->links.items[1]->dns_names, "tasks.web"));
    assert_string_equal(ip_text(&task->published_ports.items[0].backend).text, "172.18.0.3");
}

static void the_routing_mesh_is_left_alone(void **state)
{
    struct scene *scene = *state;
    add_network(scene, "ingress", "'Driver':'overlay',");
    add_far_link(scene, 10, ETH0, HOST_LINK_VETH, A);
    tell(scene, "ingress", "ingress-sbox", "ingress-endpoint", A);
    plug_into_gateway(scene, 10, "ingress-sbox", "172.18.0.2");
    assert_true(workload_named(scene, "sandbox:ingress-sbox")->unmanaged);
    assert_int_equal(scene->inventory->links.count, 1);
    assert_int_equal(scene->inventory->problems.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(a_macvlan_is_bound_while_its_container_starts),
        scene_test(links_share_a_bridge_if_they_reach_each_other),
        scene_test(an_ipvlan_has_its_parents_mac_and_its_own_link_local),
        scene_test(a_lookalike_in_another_namespace_gets_nothing),
        scene_test(a_swarm_task_has_both_its_links_before_it_runs),
        scene_test(the_routing_mesh_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
