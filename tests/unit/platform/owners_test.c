#include "platform/clock.h"
#include "unit/platform/scene.h"

#define A "10.0.0.2"
#define B "10.0.0.3"
#define IN_NAMESPACE(key, endpoint)                                                                \
    "'NetworkSettings':{'SandboxKey':'" key "','Networks':{'shop':{'EndpointID':'" endpoint "'}}}" \
    ","

static struct docker_network *shop(struct scene *scene)
{
    return docker_find_network(&scene->docker, "shop");
}

static void an_heir_is_not_bound_by_an_old_answer(void **state)
{
    add_container(*state, ID("01"), "job", "");
    plug_in(*state, 10, "shop", ID("01"), A, NULL);
    assert_string_equal(owner_name(*state, 10), "job");

    remove_host_link(*state, 10);
    add_host_link(*state, 10, "veth", HOST_LINK_VETH, SHOP_BRIDGE);
    configure_far_end(*state, 10, A);
    assert_string_equal(owner_name(*state, 10), "");
}

static void a_bound_link_keeps_what_the_engine_gave_it(void **state)
{
    struct scene *scene = *state;
    add_container(scene, ID("01"), "vpn",
                  "'NetworkSettings':{'Networks':{'shop':"
                  "{'IPAMConfig':{'LinkLocalIPs':['169.254.1.1']}}}},");
    plug_in(scene, 10, "shop", ID("01"), A, "fd00::2");
    look(scene);
    configure_far_end(scene, 10, B);
    add_network(scene, "shop", "")->asked_ns = ++scene->now_ns;

    const struct link *link = workload_named(scene, "vpn")->links.items[0];
    struct error addresses = {""};
    VEC_EACH(address, link->addresses)
        append(&addresses, "%s", ip_text(address).text);
    assert_string_equal(addresses.text, A " fd00::2 fe80::42:aff:fe00:2 169.254.1.1");
    assert_string_equal(mac_text(&link->mac).text, "02:42:0a:00:00:02");
}

static void the_namespace_outweighs_a_borrowed_address(void **state)
{
    add_container(*state, ID("01"), "thief", IN_NAMESPACE("10", A));
    add_container(*state, ID("02"), "db", "");
    plug_in(*state, 10, "shop", ID("01"), A, NULL);
    plug_in(*state, 11, "shop", ID("02"), B, NULL);
    configure_far_end(*state, 10, B);
    assert_string_equal(owner_name(*state, 10), "thief");
    assert_string_equal(owner_name(*state, 11), "db");
}

static void a_lookalike_outside_the_owners_namespace_gets_nothing(void **state)
{
    add_container(*state, ID("01"), "db", IN_NAMESPACE("20", A));
    plug_in(*state, 10, "shop", ID("01"), A, NULL);
    assert_string_equal(owner_name(*state, 10), "");
}

static void two_links_that_look_alike_stay_closed_and_become_problems(void **state)
{
    struct scene *scene = *state;
    add_container(scene, ID("01"), "db", "");
    add_host_link(scene, 11, "vethtwin", HOST_LINK_VETH, SHOP_BRIDGE);
    configure_far_end(scene, 11, A);
    plug_in(scene, 10, "shop", ID("01"), A, NULL);
    assert_string_equal(owner_name(scene, 10), "");
    assert_string_equal(owner_name(scene, 11), "");
    assert_int_equal(scene->inventory->problems.count, 0);

    scene->now_ns += OWNER_PATIENCE_MS * NS_PER_MS;
    assert_int_equal(look(scene)->problems.count, 2);
    assert_holds(scene->inventory->problems.items[1], "vethtwin");
}

static void a_link_waits_for_its_containers_present_name(void **state)
{
    add_container(*state, ID("01"), "db", "");
    plug_in(*state, 10, "shop", ID("01"), A, NULL);
    add_container(*state, ID("01"), "earlier", "");
    assert_string_equal(owner_name(*state, 10), "");
    add_container(*state, ID("01"), "db", "");
    assert_string_equal(owner_name(*state, 10), "db");
}

static void an_unknown_container_is_not_taken_for_a_build(void **state)
{
    plug_in(*state, 10, "bridge", ID("01"), A, NULL);
    plug_in(*state, 11, "bridge", "m6z5fwouba", B, NULL);
    assert_string_equal(owner_name(*state, 10), "");
    const struct workload *build = workload_named(*state, "build:m6z5fwouba");
    assert_string_equal(build->namespace, "default");
    assert_int_equal(build->labels.count, 0);
}

// An engine with few addresses and ifindexes, whose answers come late.
#define PLACES 3
#define FIRST_IFINDEX 10

struct tenant {
    unsigned number; // 0 while the address is free
    unsigned ifindex;
    bool joined, configured;
};

struct simulation {
    struct scene *scene;
    uint64_t random;
    struct tenant tenants[PLACES], answer[PLACES];
    unsigned last_number;
    enum {
        IDLE,
        ASKED,
        ANSWERED
    } request;
    uint64_t asked_ns;
};

static const char *const places[PLACES] = {"10.0.0.2", "10.0.0.3", "10.0.0.4"};

// Serves as the id of the container and of its endpoint, and as its name.
static char *id_of(const struct tenant *tenant)
{
    return xasprintf("%064x", tenant->number);
}

static void move_in(struct simulation *world, struct tenant *tenant)
{
    unsigned ifindex = FIRST_IFINDEX + random_below(&world->random, PLACES + 1);
    if (host_find_link(&world->scene->host, ifindex))
        return;
    *tenant = (struct tenant){.number = ++world->last_number, .ifindex = ifindex};
    AUTO_FREE char *id = id_of(tenant);
    add_container(world->scene, id, id, "'State':{'Status':'created'},");
    add_host_link(world->scene, ifindex, "veth", HOST_LINK_VETH, SHOP_BRIDGE);
}

// Docker 20.10 joins before it configures, and 28 after.
static void advance_tenant(struct simulation *world, unsigned place)
{
    struct tenant *tenant = &world->tenants[place];
    uint32_t choice = random_below(&world->random, 5);
    if (!tenant->number) {
        move_in(world, tenant);
    } else if (choice == 0) {
        remove_host_link(world->scene, tenant->ifindex);
        *tenant = (struct tenant){0};
    } else if (choice % 2) {
        tenant->joined = true;
    } else {
        configure_far_end(world->scene, tenant->ifindex, places[place]);
        tenant->configured = true;
    }
}

static void advance_request(struct simulation *world)
{
    if (world->request == IDLE) {
        world->asked_ns = ++world->scene->now_ns;
        world->request = ASKED;
        return;
    }
    if (world->request == ASKED) {
        memcpy(world->answer, world->tenants, sizeof(world->answer));
        world->request = ANSWERED;
        return;
    }
    add_network(world->scene, "shop", "")->asked_ns = world->asked_ns;
    for (unsigned place = 0; place < PLACES; place++) {
        AUTO_FREE char *id = id_of(&world->answer[place]);
        if (world->answer[place].joined)
            add_endpoint(shop(world->scene), id, id, id, places[place], NULL);
    }
    world->request = IDLE;
}

static void check_owners(struct simulation *world, bool must_be_bound)
{
    for (const struct tenant *tenant = world->tenants; tenant < world->tenants + PLACES; tenant++) {
        if (!tenant->number)
            continue;
        AUTO_FREE char *truth = id_of(tenant);
        const char *owner = owner_name(world->scene, tenant->ifindex);
        if (owner[0] || (must_be_bound && tenant->joined && tenant->configured))
            assert_string_equal(owner, truth);
    }
}

static void no_order_of_events_gives_a_link_the_wrong_owner(UNUSED void **state)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        void *scene = NULL;
        scene_set_up(&scene);
        struct simulation world = {.scene = scene, .random = seed};
        for (int step = 0; step < 200; step++) {
            uint32_t actor = random_below(&world.random, PLACES + 1);
            if (actor < PLACES)
                advance_tenant(&world, actor);
            else
                advance_request(&world);
            if (random_below(&world.random, 3) == 0)
                check_owners(&world, false);
        }
        // Enough to end the request under way, and a whole new one.
        for (int step = 0; step < 5; step++)
            advance_request(&world);
        check_owners(&world, true);
        scene_tear_down(&scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(an_heir_is_not_bound_by_an_old_answer),
        scene_test(a_bound_link_keeps_what_the_engine_gave_it),
        scene_test(the_namespace_outweighs_a_borrowed_address),
        scene_test(a_lookalike_outside_the_owners_namespace_gets_nothing),
        scene_test(two_links_that_look_alike_stay_closed_and_become_problems),
        scene_test(a_link_waits_for_its_containers_present_name),
        scene_test(an_unknown_container_is_not_taken_for_a_build),
        cmocka_unit_test(no_order_of_events_gives_a_link_the_wrong_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
