// A random cluster changes step by step under one compiler. After each step, the kernel, `explain`
// and the discovery guard must agree with the oracle.

#include <stdio.h>

#include "bpf/generate.h"
#include "bpf/manifest.h"
#include "bpf/oracle.h"
#include "bpf/rig.h"
#include "compile/explain.h"

#define STEPS 1000
#define STEPS_PER_ERA 125
#define STEPS_PER_RESTART 400
#define ATTEMPTS_PER_STEP 60
#define QUESTIONS_PER_STEP 12
#define KEPT_CONNECTIONS 24

// Apart from every server's port, so that no attempt passes for an earlier one's reply.
#define FIRST_CLIENT_PORT 10000
#define CLIENT_PORTS 50000

struct connection {
    struct attempt attempt;
    struct party client, server;
    unsigned client_id, server_id;
    bool is_open;
};

enum check {
    NEW_CONNECTION,
    EXPLAIN,
    OPEN_CONNECTION,
    DISCOVERY,
    CHECK_COUNT,
};

struct run {
    uint64_t seed, random;
    unsigned step, last_pod_id, attempts;
    struct cluster cluster;
    // Read only when they change, as the store does, so that the compiler's caches are used.
    object_list policies[MAX_POLICIES], namespaces[NAMESPACE_COUNT];
    struct connection kept[KEPT_CONNECTIONS];
    unsigned outcomes[CHECK_COUNT][2];
};

static uint32_t below(struct run *run, uint32_t bound)
{
    return random_below(&run->random, bound);
}

static void print_cluster(const struct cluster *cluster)
{
    for (int i = 0; i < NAMESPACE_COUNT; i++) {
        AUTO_FREE char *text =
            namespace_manifest(namespace_names[i], &cluster->namespace_labels[i]);
        fprintf(stderr, "%s\n", text);
    }
    for (int i = 0; i < MAX_POLICIES; i++)
        if (cluster->policies[i].namespace) {
            AUTO_FREE char *text = policy_manifest(&cluster->policies[i], i);
            fprintf(stderr, "%s\n", text);
        }
    VEC_EACH(link, rig.world.inventory->links) {
        const struct workload *workload = (*link)->workload;
        fprintf(stderr, "%s in %s:", ip_text((*link)->addresses.items).text, workload->namespace);
        VEC_EACH(label, workload->labels)
            fprintf(stderr, " %s=%s", label->key, label->value);
        VEC_EACH(port, workload->named_ports)
            fprintf(stderr, " %s=%u/%u", port->name, port->port, port->protocol);
        fprintf(stderr, "\n");
    }
}

static void expect(struct run *run, enum check check, const struct attempt *attempt, bool expected,
                   bool found)
{
    static const char *const names[] = {"a new connection", "explain", "an open connection",
                                        "discovery"};
    run->outcomes[check][expected]++;
    if (found == expected)
        return;
    print_cluster(&run->cluster);
    fail_msg("BASTION_SEED=%u, step %u, %s mode: %s should %s %s -> %s, protocol %u, port %u",
             (unsigned)run->seed, run->step, mode_name(rig.world.mode), names[check],
             expected ? "pass" : "refuse", ip_text(&attempt->from).text, ip_text(&attempt->to).text,
             attempt->protocol, attempt->port);
}

// --- Changes

static bool host_is_taken(const struct cluster *cluster, unsigned host)
{
    for (int i = 0; i < MAX_PODS; i++)
        if (cluster->pods[i].id && cluster->pods[i].host == host)
            return true;
    return false;
}

// It may inherit an ifindex, an address or both, even from a pod that ran until this step.
static void replace_pod(struct run *run, unsigned link)
{
    struct pod pod = generate_pod(&run->random);
    const struct pod *twin = &run->cluster.pods[below(run, MAX_PODS)];
    // Twins share what the compiler caches, unless they differ in just one port.
    if (twin->id && below(run, 2)) {
        pod = *twin;
        unsigned name = below(run, PORT_NAME_COUNT + 1);
        if (name < PORT_NAME_COUNT)
            pod.ports[name].number = RANDOM_ITEM(&run->random, chosen_ports);
    }
    run->cluster.pods[link].id = 0;
    pod.id = ++run->last_pod_id;
    pod.link = link;
    do
        pod.host = 1 + below(run, POD_HOSTS);
    while (host_is_taken(&run->cluster, pod.host));
    run->cluster.pods[link] = pod;
}

static void remove_policy(struct run *run, unsigned index)
{
    run->cluster.policies[index].namespace = NULL;
    object_list_free(&run->policies[index]);
}

static void replace_policy(struct run *run, unsigned index)
{
    remove_policy(run, index);
    // Times with tiers and without take turns, since the kernel has a shorter way for the latter.
    bool is_tiered = run->step / STEPS_PER_ERA % 2 && below(run, 2);
    run->cluster.policies[index] =
        (is_tiered ? generate_cluster_policy : generate_policy)(&run->random);
    AUTO_FREE char *text = policy_manifest(&run->cluster.policies[index], index);
    read_objects(text, &run->policies[index]);
}

static void relabel_namespace(struct run *run, unsigned index)
{
    struct labels *labels = &run->cluster.namespace_labels[index];
    *labels = generate_labels(&run->random);
    AUTO_FREE char *text = namespace_manifest(namespace_names[index], labels);
    object_list_free(&run->namespaces[index]);
    read_objects(text, &run->namespaces[index]);
}

static void change_something(struct run *run)
{
    unsigned link = below(run, MAX_PODS), choice = below(run, 20);
    if (choice < 6)
        replace_policy(run, below(run, MAX_POLICIES));
    else if (choice < 8)
        remove_policy(run, below(run, MAX_POLICIES));
    else if (choice < 12)
        replace_pod(run, link);
    else if (choice < 13)
        run->cluster.pods[link].id = 0;
    else if (choice < 16)
        run->cluster.pods[link].labels = generate_labels(&run->random);
    else if (choice < 18)
        relabel_namespace(run, below(run, NAMESPACE_COUNT));
    else
        run->cluster.is_strict = !below(run, 3);
}

static void commit(const struct run *run)
{
    object_list objects = {0};
    for (int i = 0; i < MAX_POLICIES; i++)
        VEC_EACH(object, run->policies[i])
            VEC_PUSH(objects, *object);
    for (int i = 0; i < NAMESPACE_COUNT; i++)
        VEC_EACH(object, run->namespaces[i])
            VEC_PUSH(objects, *object);
    rig.world.mode = run->cluster.is_strict ? MODE_STRICT : MODE_STANDARD;
    rig_commit(run->cluster.pods, MAX_PODS, &objects);
    VEC_FREE(objects);
}

// --- Checks

// NULL, for an outsider, now and then.
static const struct pod *pick_pod(struct run *run)
{
    const struct pod *pod = &run->cluster.pods[below(run, MAX_PODS)];
    return pod->id && below(run, 8) ? pod : NULL;
}

static struct party party_of(struct run *run, const struct pod *pod, enum family family,
                             uint16_t port)
{
    return pod ? pod_party(pod, family, port)
               : outside_party(generate_outsider(&run->random, family), port);
}

static void pick_port(struct run *run, struct attempt *attempt)
{
    unsigned name = below(run, PORT_NAME_COUNT);
    if (!below(run, 8)) {
        attempt->protocol = IPPROTO_ICMP;
    } else if (attempt->server && attempt->server->ports[name].protocol && !below(run, 2)) {
        attempt->protocol = attempt->server->ports[name].protocol;
        attempt->port = attempt->server->ports[name].number;
    } else {
        static const int offsets[] = {-1, 0, 0, 1};
        attempt->protocol = RANDOM_ITEM(&run->random, port_protocols);
        attempt->port = RANDOM_ITEM(&run->random, chosen_ports);
        attempt->port += RANDOM_ITEM(&run->random, offsets);
    }
}

static bool explain_allows(const struct attempt *attempt)
{
    const struct inventory *inventory = rig.world.inventory;
    struct explain_end from = {inventory_find_address(inventory, &attempt->from), &attempt->from};
    struct explain_end to = {inventory_find_address(inventory, &attempt->to), &attempt->to};
    string_list reasons = {0};
    bool allowed = explain(&rig.world, from, to, attempt->protocol, attempt->port, &reasons);
    assert_int_not_equal(reasons.count, 0);
    string_list_free(&reasons);
    return allowed;
}

static void check_new_connection(struct run *run)
{
    struct attempt attempt = {.client = pick_pod(run)};
    attempt.server = pick_pod(run);
    if (attempt.client == attempt.server)
        return;
    pick_port(run, &attempt);
    enum family family = below(run, 5) / 2;
    struct party client =
        party_of(run, attempt.client, family, FIRST_CLIENT_PORT + run->attempts++ % CLIENT_PORTS);
    struct party server = party_of(run, attempt.server, family, attempt.port);
    attempt.from = client.address;
    attempt.to = server.address;

    bool allowed = oracle_allows(&run->cluster, &attempt);
    expect(run, EXPLAIN, &attempt, allowed, explain_allows(&attempt));
    expect(run, NEW_CONNECTION, &attempt, allowed, rig_connect(client, server, attempt.protocol));
    struct connection *place = &run->kept[below(run, KEPT_CONNECTIONS)];
    if (allowed && (!place->is_open || !below(run, 8)))
        *place = (struct connection){attempt,
                                     client,
                                     server,
                                     attempt.client ? attempt.client->id : 0,
                                     attempt.server ? attempt.server->id : 0,
                                     true};
}

static bool goes_on(const struct connection *connection, bool from_client)
{
    struct party from = from_client ? connection->client : connection->server;
    struct party to = from_client ? connection->server : connection->client;
    uint8_t protocol = connection->attempt.protocol;
    struct frame frame =
        from_client ? frame_opening(from, to, protocol) : frame_answer(to, from, protocol);
    return rig_carry(from, to, protocol == IPPROTO_TCP ? frame_tcp(from, to, TH_ACK) : frame) !=
           DROPPED;
}

static void check_open_connection(struct run *run, struct connection *connection)
{
    const struct attempt *attempt = &connection->attempt;
    if ((attempt->client && attempt->client->id != connection->client_id) ||
        (attempt->server && attempt->server->id != connection->server_id))
        connection->is_open = false;
    if (!connection->is_open)
        return;
    bool allowed = oracle_allows(&run->cluster, attempt);
    bool server_first = below(run, 2);
    if (!server_first)
        expect(run, OPEN_CONNECTION, attempt, allowed, goes_on(connection, true));
    expect(run, OPEN_CONNECTION, attempt, allowed, goes_on(connection, false));
    if (server_first)
        expect(run, OPEN_CONNECTION, attempt, allowed, goes_on(connection, true));
    connection->is_open = allowed;
}

// Where two sets of ports meet, they meet at a chosen port or beside one, or hold ICMP.
static bool may_open_anything(const struct cluster *cluster, const struct pod *client,
                              const struct pod *server)
{
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        struct attempt attempt = {client, server, subnet_address(family, client->host),
                                  subnet_address(family, server->host), IPPROTO_ICMP};
        if (oracle_allows(cluster, &attempt))
            return true;
        for (size_t protocol = 0; protocol < ARRAY_SIZE(port_protocols); protocol++)
            for (size_t port = 0; port < 3 * ARRAY_SIZE(chosen_ports); port++) {
                attempt.protocol = port_protocols[protocol];
                attempt.port = chosen_ports[port / 3] + port % 3 - 1;
                if (oracle_allows(cluster, &attempt))
                    return true;
            }
    }
    return false;
}

static void check_discovery(struct run *run)
{
    const struct pod *asker = pick_pod(run), *owner = pick_pod(run);
    if (!asker || !owner || asker == owner)
        return;
    enum family family = below(run, FAMILY_COUNT);
    struct party from = pod_party(asker, family, 0), to = pod_party(owner, family, 0);
    struct frame frame = frame_question(from, to.address);
    int action = rig_send(from, &frame);
    expect(run, DISCOVERY, &(struct attempt){asker, owner, from.address, to.address},
           may_open_anything(&run->cluster, asker, owner) ||
               may_open_anything(&run->cluster, owner, asker),
           action != TC_ACT_SHOT);
    if (action == TC_ACT_SHOT)
        return;
    assert_int_equal(action, TC_ACT_REDIRECT);
    size_t answer_at = family == V4 ? AT_ARP_MAC : frame.size - sizeof(to.mac);
    assert_memory_equal(frame.bytes + answer_at, &to.mac, sizeof(to.mac));
}

static void check(struct run *run)
{
    for (int i = 0; i < KEPT_CONNECTIONS; i++)
        check_open_connection(run, &run->kept[i]);
    for (int i = 0; i < ATTEMPTS_PER_STEP; i++)
        check_new_connection(run);
    for (int i = 0; i < QUESTIONS_PER_STEP; i++)
        check_discovery(run);
}

static void check_nothing_is_left(struct run *run)
{
    for (int i = 0; i < MAX_POLICIES; i++)
        remove_policy(run, i);
    for (int i = 0; i < NAMESPACE_COUNT; i++)
        object_list_free(&run->namespaces[i]);
    memset(run->cluster.pods, 0, sizeof(run->cluster.pods));
    commit(run);
    rules_collect_garbage(&rig.rules);
    for (int map = 0; map < RULE_MAP_COUNT; map++)
        assert_int_equal(count_entries(&rig.kernel.rule_maps[map]), 0);
    for (int map = 0; map < PLAN_MAP_COUNT; map++)
        if (map != PLAN_HOST_ADDRESSES)
            // The bridge's own claim stays.
            assert_int_equal(count_entries(&rig.kernel.plan_maps[map]), map == PLAN_CLAIMS);
}

static void verdicts_follow_the_api(UNUSED void **state)
{
    AUTO_FREE struct run *run = NEW(struct run);
    run->seed = run->random = test_seed();
    for (int link = 0; link < MAX_PODS; link++)
        replace_pod(run, link);
    for (run->step = 1; run->step <= STEPS; run->step++) {
        if (run->step % STEPS_PER_RESTART == 0) {
            rig_restart();
            check(run);
        } else if (!below(run, 25)) {
            // All that a restart means to the compiler, without the wait for the verifier.
            rules_close(&rig.rules);
            rules_open(&rig.rules, &rig.kernel);
        }
        for (unsigned changes = 1 + below(run, 3); changes; changes--)
            change_something(run);
        commit(run);
        if (!below(run, 3))
            rules_collect_garbage(&rig.rules);
        check(run);
    }
    check_nothing_is_left(run);
    // A generator that seldom met one of the outcomes would prove little.
    for (int kind = 0; kind < CHECK_COUNT; kind++) {
        assert_in_range(run->outcomes[kind][false], STEPS / 4, UINT32_MAX);
        assert_in_range(run->outcomes[kind][true], STEPS / 4, UINT32_MAX);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(verdicts_follow_the_api)};
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
