// In random worlds, `connectivity` lists a port exactly if `explain` allows it.
#include "answers.h"
#include "base/buffer.h"

#define WORLDS 200
#define PODS 7

static const char *const namespaces[] = {"a", "b"};
static const char *const selectors[] = {
    "{}", "{matchLabels: {app: x}}", "{matchLabels: {app: z}}",
    "{matchExpressions: [{key: app, operator: NotIn, values: [x]}]}",
    "{matchExpressions: [{key: app, operator: DoesNotExist}]}"};
static const char *const outsiders[] = {"9.255.255.255", "10.0.0.0", "10.0.0.255",
                                        "10.0.1.0",      "10.0.2.0", "255.255.255.255",
                                        "fd00::",        "fd00::99", "fe00::"};
static const uint16_t probed_ports[] = {1, 53, 79, 80, 81, 90, 91, 65535};

static void add_pod(struct buffer *text, uint64_t *random, unsigned number)
{
    static const char *const labels[] = {"", "app: x", "app: z"};
    static const char *const owners[] = {"", "", "{name: owner, controller: true}"};
    static const char *const ports[] = {"", "{name: http, containerPort: 80}",
                                        "{name: http, containerPort: 91}",
                                        "{name: http, containerPort: 53, protocol: UDP}"};
    buffer_printf(text, "---\n{apiVersion: v1, kind: Pod, metadata: {name: p%u, ", number);
    buffer_printf(text, "namespace: %s, ", RANDOM_ITEM(random, namespaces));
    buffer_printf(text, "labels: {%s}, ", RANDOM_ITEM(random, labels));
    buffer_printf(text, "ownerReferences: [%s]}, ", RANDOM_ITEM(random, owners));
    buffer_printf(text, "spec: {containers: [{ports: [%s]}]}, ", RANDOM_ITEM(random, ports));
    buffer_text(text, "status: {podIPs: [");
    if (random_below(random, 2))
        buffer_printf(text, "{ip: 'fd00::%u'}, ", number);
    for (unsigned subnet = 0; subnet < 2; subnet++)
        if (random_below(random, 2))
            buffer_printf(text, "{ip: 10.0.%u.%u}, ", subnet, number);
    buffer_text(text, "]}}\n");
}

static void add_rule(struct buffer *text, uint64_t *random, const char *peers_key)
{
    static const char *const peers[] = {
        "{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.1.0/24]}}", "{ipBlock: {cidr: 10.0.0.0/23}}",
        "{ipBlock: {cidr: 10.0.1.0/30}}", "{ipBlock: {cidr: '::/0', except: ['fd00::/126']}}",
        "{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: b}}}"};
    static const char *const ports[] = {"{port: 80}",
                                        "{port: 80, endPort: 90}",
                                        "{port: 81}",
                                        "{port: http}",
                                        "{port: http, protocol: UDP}",
                                        "{protocol: UDP}",
                                        "{port: 65535, protocol: SCTP}"};
    buffer_printf(text, "{%s: [", peers_key);
    for (unsigned left = random_below(random, 3); left; left--) {
        if (random_below(random, 2))
            buffer_printf(text, "%s, ", RANDOM_ITEM(random, peers));
        else
            buffer_printf(text, "{podSelector: %s}, ", RANDOM_ITEM(random, selectors));
    }
    buffer_text(text, "], ports: [");
    for (unsigned left = random_below(random, 3); left; left--)
        buffer_printf(text, "%s, ", RANDOM_ITEM(random, ports));
    buffer_text(text, "]}, ");
}

static void add_policy(struct buffer *text, uint64_t *random, unsigned number)
{
    static const char *const types[] = {"Ingress", "Egress", "Ingress, Egress"};
    buffer_printf(text,
                  "---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, "
                  "metadata: {name: n%u, namespace: %s}, ",
                  number, RANDOM_ITEM(random, namespaces));
    buffer_printf(text, "spec: {podSelector: %s, ", RANDOM_ITEM(random, selectors));
    buffer_printf(text, "policyTypes: [%s], ingress: [", RANDOM_ITEM(random, types));
    for (unsigned left = random_below(random, 4); left; left--)
        add_rule(text, random, "from");
    buffer_text(text, "], egress: [");
    for (unsigned left = random_below(random, 4); left; left--)
        add_rule(text, random, "to");
    buffer_text(text, "]}}\n");
}

static void add_cluster_rule(struct buffer *text, uint64_t *random, bool is_egress)
{
    static const char *const actions[] = {"Accept", "Deny", "Pass"};
    static const char *const networks[] = {"0.0.0.0/0", "10.0.1.0/30", "10.0.0.0/23",
                                           "'fd00::/64'"};
    static const char *const protocols[] = {
        "null", "[tcp: {destinationPort: {range: {start: 80, end: 90}}}]",
        "[tcp: {destinationPort: {number: 81}}, udp: {destinationPort: {number: 53}}]",
        "[destinationNamedPort: http]"};
    bool is_by_address = is_egress && random_below(random, 2);
    buffer_printf(text, "{action: %s, ", RANDOM_ITEM(random, actions));
    if (is_by_address)
        buffer_printf(text, "to: [networks: [%s]], ", RANDOM_ITEM(random, networks));
    else
        buffer_printf(text, "%s: [pods: {podSelector: %s}], ", is_egress ? "to" : "from",
                      RANDOM_ITEM(random, selectors));
    buffer_printf(text, "protocols: %s}, ",
                  protocols[random_below(random, ARRAY_SIZE(protocols) - is_by_address)]);
}

static void add_cluster_policy(struct buffer *text, uint64_t *random, unsigned number)
{
    buffer_printf(text,
                  "---\n{apiVersion: policy.networking.k8s.io/v1alpha2, "
                  "kind: ClusterNetworkPolicy, metadata: {name: c%u}, spec: {tier: %s, ",
                  number, random_below(random, 2) ? "Admin" : "Baseline");
    buffer_printf(text, "priority: %u, ", random_below(random, 3));
    buffer_printf(text, "subject: {pods: {podSelector: %s}}", RANDOM_ITEM(random, selectors));
    for (int is_egress = 0; is_egress < 2; is_egress++) {
        buffer_text(text, is_egress ? ", egress: [" : ", ingress: [");
        for (unsigned left = random_below(random, 4); left; left--)
            add_cluster_rule(text, random, is_egress);
        buffer_text(text, "]");
    }
    buffer_text(text, "}}\n");
}

static struct manifests make_world(uint64_t *random)
{
    struct buffer text = {0};
    for (unsigned number = 1; number <= PODS; number++)
        add_pod(&text, random, number);
    for (unsigned left = random_below(random, 7); left; left--)
        add_policy(&text, random, left);
    for (unsigned left = random_below(random, 5); left; left--)
        add_cluster_policy(&text, random, left);
    if (!random_below(random, 4))
        buffer_text(
            &text,
            "---\n{apiVersion: bastion.dev/v1, kind: Grant, metadata: {name: g}, spec: "
            "{subject: {namespace: a, podSelector: {matchLabels: {app: x}}}, unmanaged: true}}\n");
    AUTO_FREE char *yaml = buffer_take(&text);
    struct manifests manifests = must_read(yaml);
    manifests.world.mode = random_below(random, MODE_COUNT);
    VEC_EACH(workload, manifests.world.inventory->workloads)
        (*workload)->quarantined = !random_below(random, 12);
    return manifests;
}

static void compare(const struct world *world, const cJSON *rows, const char *from, const char *to,
                    unsigned verdicts[2])
{
    static const uint8_t protocols[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP};
    port_set listed = listed_ports(rows, from, to);
    for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
        for (size_t j = 0; j < ARRAY_SIZE(probed_ports); j++) {
            bool allowed = explain_allows(world, from, to, protocols[i], probed_ports[j]);
            if (allowed != ports_contain(&listed, protocols[i], probed_ports[j]))
                fail_msg("%s => %s %s/%u: only %s allows it", from, to, protocol_name(protocols[i]),
                         probed_ports[j], allowed ? "explain" : "connectivity");
            verdicts[allowed]++;
        }
    VEC_FREE(listed);
}

static char *title_of(const struct workload *workload)
{
    return xasprintf("%s/%s", workload->namespace, workload_group_name(workload));
}

static void check_world(const struct world *world, uint64_t *random, unsigned verdicts[2])
{
    cJSON *rows = ask_connectivity(world);
    VEC_EACH(workload, world->inventory->workloads) {
        AUTO_FREE char *from = title_of(*workload);
        VEC_EACH(other, world->inventory->workloads) {
            AUTO_FREE char *to = title_of(*other);
            if (!text_equal(from, to))
                compare(world, rows, from, to, verdicts);
        }
        compare(world, rows, from, RANDOM_ITEM(random, outsiders), verdicts);
        compare(world, rows, RANDOM_ITEM(random, outsiders), from, verdicts);
    }
    cJSON_Delete(rows);
}

static void connectivity_and_explain_agree(UNUSED void **state)
{
    uint64_t random = strtoull(getenv("BASTION_SEED") ?: "1", NULL, 10);
    print_message("BASTION_SEED=%llu\n", (unsigned long long)random);
    unsigned verdicts[2] = {0};
    for (unsigned i = 0; i < WORLDS; i++) {
        AUTO_MANIFESTS manifests = make_world(&random);
        check_world(&manifests.world, &random, verdicts);
    }
    assert_true(verdicts[false] > verdicts[true] / 10 && verdicts[true] > verdicts[false] / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(connectivity_and_explain_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
