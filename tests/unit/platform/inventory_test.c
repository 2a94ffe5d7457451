#include <netinet/in.h>

#include "platform/docker_bridges.h"
#include "platform/inventory_equal.h"
#include "unit/platform/scene.h"

#define A "10.0.0.2"
#define B "10.0.1.2"
#define COMPOSE "com.docker.compose."
#define LABELS(labels) "'Config':{'Labels':{" labels "}},"
#define MODE(mode) "'HostConfig':{'NetworkMode':'" mode "'},"

static void assert_labels(const label_set *labels, const char *expected)
{
    struct error found = {""};
    VEC_EACH(label, *labels)
        append(&found, "%s=%s", label->key, label->value);
    assert_string_equal(found.text, expected);
}

static void assert_links(const struct inventory *inventory, const char *expected)
{
    struct error found = {""};
    VEC_EACH(link, inventory->links)
        append(&found, "link:%s", (*link)->name);
    VEC_EACH(bridge, inventory->bridges)
        append(&found, "bridge:%s%s", bridge->name, bridge->has_outsiders ? "+" : "");
    VEC_EACH(uplink, inventory->uplinks)
        append(&found, "uplink:%s", uplink->name);
    assert_string_equal(found.text, expected);
}

static void assert_ports(const struct workload *workload, const char *expected)
{
    struct error found = {""};
    VEC_EACH(port, workload->published_ports)
        append(&found, "[%s]:%u>[%s]:%u", ip_text(&port->host_address).text, port->host_port,
               ip_text(&port->backend).text, port->port);
    if (workload->ports_pending)
        append(&found, "pending");
    assert_string_equal(found.text, expected);
}

static void only_veths_on_the_engines_bridges_are_links(void **state)
{
    add_host_link(*state, 4, "lxcbr0", HOST_LINK_BRIDGE, 0);
    add_host_link(*state, 5, "vethabcdef1", HOST_LINK_VETH, 4);
    add_host_link(*state, 6, "veth1", HOST_LINK_VETH, DOCKER0);
    add_host_link(*state, 7, "tap0", HOST_LINK_OTHER, SHOP_BRIDGE);
    add_host_link(*state, 8, "wan", HOST_LINK_VETH, 0);
    add_host_link(*state, 9, "vethnew", HOST_LINK_VETH, 0)->up = false;
    assert_links(look(*state),
                 "link:veth1 bridge:docker0 bridge:br-shop+ uplink:lxcbr0 uplink:wan");
}

static void bridges_go_by_their_names_until_the_engine_is_listed(void **state)
{
    struct scene *scene = *state;
    docker_set_network(&scene->docker, "bridge", NULL);
    docker_set_network(&scene->docker, "shop", NULL);
    add_host_link(scene, 4, "br-0123456789ab", HOST_LINK_BRIDGE, 0);
    add_host_link(scene, 5, "veth1", HOST_LINK_VETH, 4);
    assert_links(look(scene), "uplink:docker0 uplink:br-shop uplink:br-0123456789ab");
    scene->docker.listed = false;
    assert_links(look(scene), "link:veth1 bridge:docker0 bridge:br-0123456789ab uplink:br-shop");
}

static void assert_foreign(struct scene *scene, const char *expected)
{
    struct error found = {""};
    const struct inventory *inventory = look(scene);
    VEC_EACH(port, inventory->foreign_ports)
        append(&found, "%s", port->name);
    assert_string_equal(found.text, expected);
}

static void a_port_is_foreign_once_a_later_list_lacks_its_bridge(void **state)
{
    struct scene *scene = *state;
    add_host_link(scene, 4, "custom", HOST_LINK_BRIDGE, 0);
    add_host_link(scene, 5, "bond0", HOST_LINK_OTHER, 0);
    scene->docker.networks_asked_ns = ++scene->now_ns;
    add_host_link(scene, 6, "bridged", HOST_LINK_VETH, 4);
    add_host_link(scene, 7, "bonded", HOST_LINK_VETH, 5);
    add_host_link(scene, 8, "ours", HOST_LINK_VETH, DOCKER0);
    assert_foreign(scene, "bonded");
    assert_true(docker_has_undecided_port(&scene->host, &scene->docker));

    scene->docker.networks_asked_ns = ++scene->now_ns;
    assert_foreign(scene, "bridged bonded");
    assert_false(docker_has_undecided_port(&scene->host, &scene->docker));
    add_network(scene, "late", "'Options':{'com.docker.network.bridge.name':'custom'},");
    assert_foreign(scene, "bonded");
}

static void with_the_engine_away_names_and_memory_decide(void **state)
{
    static const char *const bridges[] = {"lxcbr0", "remembered", "podman1", "cni-podman0"};
    struct scene *scene = *state;
    scene->docker.listed = false;
    VEC_PUSH(scene->memory.bridges, xstrdup("remembered"));
    for (unsigned i = 0; i < ARRAY_SIZE(bridges); i++) {
        add_host_link(scene, 10 + i, bridges[i], HOST_LINK_BRIDGE, 0);
        add_host_link(scene, 20 + i, i ? "ours" : "theirs", HOST_LINK_VETH, 10 + i);
    }
    assert_foreign(scene, "");
    scene->docker.absent_ns = ++scene->now_ns;
    assert_foreign(scene, "theirs");
    assert_int_equal(scene->inventory->links.count, 3);
}

static void an_images_labels_do_not_count(void **state)
{
#define CLAIMS                                                                                     \
    "'app':'api','bastion.namespace':'shop','" COMPOSE "project':'shop','" COMPOSE                 \
    "config-hash':'0'"
    add_image(*state, "hostile", CLAIMS ",'tier':'db'");
    add_container(*state, ID("01"), "one",
                  "'Image':'hostile'," LABELS(CLAIMS ",'tier':'web','bastion.name':'db'"));
    const struct workload *workload = workload_named(*state, "one");
    assert_string_equal(workload->namespace, "default");
    assert_labels(&workload->labels, "bastion.name=one tier=web");
    assert_labels(&workload->ignored_labels,
                  "app=api bastion.name=db bastion.namespace=shop " COMPOSE "config-hash=0 " COMPOSE
                  "project=shop");
}

static void composes_labels_count_on_a_container_that_it_made(void **state)
{
#define BUILT "'" COMPOSE "project':'blog','" COMPOSE "service':'app','" COMPOSE "extra':'x'"
    add_image(*state, "built", BUILT);
    add_container(*state, ID("01"), "one",
                  "'Image':'built'," LABELS(BUILT ",'" COMPOSE "config-hash':'7'"));
    const struct workload *workload = workload_named(*state, "one");
    assert_string_equal(workload->namespace, "blog");
    assert_string_equal(labels_get(&workload->labels, COMPOSE "service"), "app");
    assert_labels(&workload->ignored_labels, COMPOSE "extra=x");
}

static void a_container_stays_closed_while_its_image_is_unknown(void **state)
{
    struct scene *scene = *state;
    add_container(scene, ID("01"), "one", "'Image':'late'," LABELS("'app':'api'"));
    plug_in(scene, 10, "shop", ID("01"), A, NULL);
    assert_string_equal(owner_name(scene, 10), "");
    add_image(scene, "late", "");
    assert_string_equal(owner_name(scene, 10), "one");
    docker_find_image(&scene->docker, "late")->gone = true;
    assert_string_equal(owner_name(scene, 10), "");
    assert_holds(scene->inventory->problems.items[0], "its image is gone");
}

static void labels_name_ports(void **state)
{
    struct scene *scene = *state;
    add_container(scene, ID("01"), "one",
                  LABELS("'bastion.port.web':'80','bastion.port.dns':'53/udp','bastion.port.a':'0',"
                         "'bastion.port.b':'65536','bastion.port.c':'1/icmp','bastion.port.':'1'"));
    const struct workload *workload = workload_named(scene, "one");
    struct error found = {""};
    VEC_EACH(port, workload->named_ports)
        append(&found, "%s=%u/%s", port->name, port->port,
               port->protocol == IPPROTO_TCP ? "tcp" : "udp");
    assert_string_equal(found.text, "dns=53/udp web=80/tcp");
    assert_int_equal(scene->inventory->problems.count, 4);
}

static void sharers_are_part_of_the_owner(void **state)
{
    struct scene *scene = *state;
    add_container(scene, ID("01"), "web", LABELS("'app':'web'"));
    add_container(scene, ID("02"), "side", MODE("container:" ID("01")) LABELS("'app':'side'"));
    add_container(scene, ID("03"), "loop", MODE("container:loop"));
    const struct workload *workload = workload_named(scene, "web");
    assert_int_equal(scene->inventory->workloads.count, 1);
    assert_labels(&workload->labels, "app=web bastion.name=web");
    assert_labels(&workload->ignored_labels, "app=side bastion.name=side");
}

static void what_is_out_of_reach_says_why(void **state)
{
#define ON(network) "'NetworkSettings':{'Networks':{'" network "':{'NetworkID':'" network "'}}},"
    add_network(*state, "lan", "'Driver':'weave',");
    add_network(*state, "none", "'Driver':'null',");
    add_network(*state, "elsewhere", "");
    add_container(*state, ID("01"), "direct", ON("lan"));
    add_container(*state, ID("02"), "alone", ON("none"));
    add_container(*state, ID("03"), "rootless", ON("elsewhere"));
    add_container(*state, ID("04"), "agent", MODE("host"));
    add_container(*state, ID("05"), "sharer", MODE("container:agent"));
    assert_holds(workload_named(*state, "direct")->unprotected, "weave");
    assert_null(workload_named(*state, "alone")->unprotected);
    assert_holds(workload_named(*state, "rootless")->unprotected, "br-elsewhere");
    assert_holds(workload_named(*state, "agent")->unprotected, "host's network namespace");
    assert_holds(workload_named(*state, "sharer")->unprotected, "host's network namespace");
}

#define BINDINGS                                                                                   \
    "'HostConfig':{'NetworkMode':'shop','PortBindings':"                                           \
    "{'80/tcp':[{'HostPort':'8080'}],'81/tcp':[{'HostIp':'127.0.0.1','HostPort':''}]}},"
#define LIVE_PORTS(endpoint)                                                                       \
    "'NetworkSettings':{'Networks':{'shop':{'EndpointID':'" endpoint "'}},"                        \
    "'Ports':{'79/tcp':null,'81/tcp':[{'HostIp':'127.0.0.1','HostPort':'32768'}]}},"

static void ports_of_an_earlier_run_are_not_used(void **state)
{
    add_container(*state, ID("01"), "web", BINDINGS LIVE_PORTS("earlier"));
    plug_in(*state, 10, "shop", ID("01"), A, NULL);
    assert_ports(workload_named(*state, "web"),
                 "[0.0.0.0]:8080>[" A "]:80 [::]:8080>[" A "]:80 pending");
    add_container(*state, ID("01"), "web", BINDINGS LIVE_PORTS(A));
    assert_ports(workload_named(*state, "web"), "[127.0.0.1]:32768>[" A "]:81");
}

static void ports_lead_to_the_network_with_the_default_route(void **state)
{
    struct scene *scene = *state;
    add_container(scene, ID("01"), "web", BINDINGS);
    plug_in(scene, 10, "bridge", ID("01"), A, NULL);
    plug_in(scene, 11, "shop", ID("01"), B, "fd00::2");
    assert_ports(workload_named(scene, "web"),
                 "[0.0.0.0]:8080>[" B "]:80 [::]:8080>[fd00::2]:80 pending");

    add_container(scene, ID("01"), "web",
                  BINDINGS "'NetworkSettings':{'Networks':{'bridge':{'GwPriority':1}}},");
    assert_ports(workload_named(scene, "web"),
                 "[0.0.0.0]:8080>[" A "]:80 [::]:8080>[fd00::2]:80 pending");

    docker_find_network(&scene->docker, "shop")->internal = true;
    assert_ports(workload_named(scene, "web"),
                 "[0.0.0.0]:8080>[" A "]:80 [::]:8080>[" A "]:80 pending");
}

static void only_what_matters_makes_a_difference(void **state)
{
    struct scene *scene = *state;
    add_container(scene, ID("01"), "web", "");
    plug_in(scene, 10, "shop", ID("01"), A, NULL);
    look(scene);
    struct inventory *before = MOVE(scene->inventory);

    add_container(scene, ID("02"), "stopped", "'State':{'Status':'exited'},");
    host_find_link(&scene->host, 10)->carrier_ns = 1;
    assert_true(inventory_equal(before, look(scene)));
    add_container(scene, ID("01"), "web", LABELS("'app':'web'"));
    assert_false(inventory_equal(before, look(scene)));
    add_container(scene, ID("01"), "web", "");
    for (unsigned i = 0; i < 2; i++) {
        struct host_link *link = host_find_link(&scene->host, i ? 10 : SHOP_BRIDGE);
        link->mtu++;
        assert_false(inventory_equal(before, look(scene)));
        link->mtu--;
    }
    host_find_link(&scene->host, 10)->foreign_tc = true;
    assert_false(inventory_equal(before, look(scene)));
    inventory_free(before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(only_veths_on_the_engines_bridges_are_links),
        scene_test(bridges_go_by_their_names_until_the_engine_is_listed),
        scene_test(a_port_is_foreign_once_a_later_list_lacks_its_bridge),
        scene_test(with_the_engine_away_names_and_memory_decide),
        scene_test(an_images_labels_do_not_count),
        scene_test(composes_labels_count_on_a_container_that_it_made),
        scene_test(a_container_stays_closed_while_its_image_is_unknown),
        scene_test(labels_name_ports),
        scene_test(sharers_are_part_of_the_owner),
        scene_test(what_is_out_of_reach_says_why),
        scene_test(ports_of_an_earlier_run_are_not_used),
        scene_test(ports_lead_to_the_network_with_the_default_route),
        scene_test(only_what_matters_makes_a_difference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
