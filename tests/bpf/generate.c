#include "bpf/generate.h"

#include "unit/base/unit.h"

static const char *const label_values[] = {"a", "b", ""};

static bool one_in(uint64_t *random, uint32_t count)
{
    return random_below(random, count) == 0;
}

struct labels generate_labels(uint64_t *random)
{
    struct labels labels = {0};
    for (int key = 0; key < LABEL_KEY_COUNT; key++)
        if (!one_in(random, 3))
            labels.values[key] = RANDOM_ITEM(random, label_values);
    return labels;
}

static uint8_t generate_protocol(uint64_t *random)
{
    return one_in(random, 2) ? IPPROTO_TCP : RANDOM_ITEM(random, port_protocols);
}

struct pod generate_pod(uint64_t *random)
{
    struct pod pod = {.namespace = RANDOM_ITEM(random, namespace_names)};
    pod.labels = generate_labels(random);
    for (int name = 0; name < PORT_NAME_COUNT; name++)
        if (one_in(random, 2)) {
            pod.ports[name].protocol = generate_protocol(random);
            pod.ports[name].number = RANDOM_ITEM(random, chosen_ports);
        }
    return pod;
}

struct ip generate_outsider(uint64_t *random, enum family family)
{
    struct ip address = subnet_address(family, POD_HOSTS + 1 + random_below(random, POD_HOSTS));
    if (one_in(random, 3))
        address.bytes[13 + random_below(random, 2)] += 1;
    return address;
}

static struct api_selector generate_selector(uint64_t *random, bool of_namespaces)
{
    static const unsigned counts[] = {0, 0, 1, 1, 1, 2};
    struct api_selector selector = {true, RANDOM_ITEM(random, counts)};
    for (unsigned i = 0; i < selector.count; i++) {
        struct api_term *term = &selector.terms[i];
        term->key = random_below(random, LABEL_KEY_COUNT + of_namespaces);
        // matchLabels can't hold a key twice.
        bool repeats = i && term->key == selector.terms[0].key;
        term->test = repeats + random_below(random, OPERATOR_COUNT - repeats);
        for (size_t value = 0; value < ARRAY_SIZE(term->values); value++)
            term->values[value] = term->key == NAME_KEY ? RANDOM_ITEM(random, namespace_names)
                                                        : RANDOM_ITEM(random, label_values);
    }
    return selector;
}

static struct api_range range_around(struct ip address, unsigned host_bits)
{
    for (unsigned bit = 0; bit < host_bits; bit++)
        address.bytes[15 - bit / 8] &= ~(1U << bit % 8);
    return (struct api_range){address, host_bits};
}

static struct ip generate_address(uint64_t *random, enum family family)
{
    return one_in(random, 2) ? generate_outsider(random, family)
                             : subnet_address(family, 1 + random_below(random, POD_HOSTS));
}

static struct api_peer generate_block(uint64_t *random)
{
    static const unsigned sizes[] = {0, 1, 2, 3, 4, 4, 5, 6, 9, 17};
    static const enum family families[] = {V4, V4, V4, V6, V6, LINK_LOCAL};
    enum family family = RANDOM_ITEM(random, families);
    unsigned whole = family == V4 ? 32 : IP_BITS;
    unsigned host_bits = one_in(random, 5) ? whole : RANDOM_ITEM(random, sizes);
    struct api_peer peer = {.cidr = range_around(generate_address(random, family), host_bits)};
    for (unsigned tries = random_below(random, 8); tries && peer.except_count < MAX_ITEMS;
         tries--) {
        struct ip address = generate_address(random, family);
        struct api_range hole = range_around(address, RANDOM_ITEM(random, sizes));
        struct api_range around = range_around(address, host_bits);
        if (hole.host_bits < host_bits && ip_equal(&around.base, &peer.cidr.base))
            peer.except[peer.except_count++] = hole;
    }
    return peer;
}

static struct api_peer generate_peer(uint64_t *random)
{
    if (one_in(random, 2))
        return generate_block(random);
    struct api_peer peer = {0};
    if (!one_in(random, 3))
        peer.namespaces = generate_selector(random, true);
    if (!peer.namespaces.is_present || one_in(random, 2))
        peer.pods = generate_selector(random, false);
    return peer;
}

static struct api_port generate_port(uint64_t *random)
{
    struct api_port port = {one_in(random, 3) ? 0 : generate_protocol(random)};
    if (one_in(random, 3)) {
        port.name = RANDOM_ITEM(random, port_names);
    } else if (!one_in(random, 6)) {
        port.port = RANDOM_ITEM(random, chosen_ports);
        uint16_t end = RANDOM_ITEM(random, chosen_ports);
        port.end_port = end >= port.port ? end : 0;
    }
    return port;
}

static struct api_section generate_section(uint64_t *random)
{
    struct api_section section = {.in_policy_types = one_in(random, 2)};
    section.count = random_below(random, MAX_ITEMS + 1);
    for (struct api_rule *rule = section.rules; rule < section.rules + section.count; rule++) {
        rule->peer_count = one_in(random, 7) ? 0 : 1 + random_below(random, MAX_ITEMS);
        rule->port_count = random_below(random, MAX_ITEMS + 1);
        for (unsigned i = 0; i < rule->peer_count; i++)
            rule->peers[i] = generate_peer(random);
        for (unsigned i = 0; i < rule->port_count; i++)
            rule->ports[i] = generate_port(random);
    }
    return section;
}

struct api_policy generate_policy(uint64_t *random)
{
    struct api_policy policy = {RANDOM_ITEM(random, namespace_names)};
    policy.pods = generate_selector(random, false);
    policy.ingress = generate_section(random);
    policy.egress = generate_section(random);
    policy.writes_empty_lists = one_in(random, 2);
    return policy;
}

// Takes out of a NetworkPolicy's rule what a ClusterNetworkPolicy can't say.
static void make_cluster_rule(uint64_t *random, struct api_rule *rule, bool is_egress)
{
    bool has_networks = false;
    rule->action = random_below(random, API_ACTION_COUNT);
    rule->peer_count = 1 + random_below(random, MAX_ITEMS);
    for (struct api_peer *peer = rule->peers; peer < rule->peers + rule->peer_count; peer++) {
        do
            *peer = generate_peer(random);
        while (!is_egress && !peer->pods.is_present && !peer->namespaces.is_present);
        peer->except_count = 0;
        has_networks |= !peer->pods.is_present && !peer->namespaces.is_present;
    }
    for (struct api_port *port = rule->ports; port < rule->ports + rule->port_count; port++) {
        while (port->name ? has_networks : !port->port)
            *port = generate_port(random);
        port->protocol = port->name ? 0 : generate_protocol(random);
        port->end_port = port->end_port > port->port ? port->end_port : 0;
    }
}

struct api_policy generate_cluster_policy(uint64_t *random)
{
    struct api_policy policy = generate_policy(random);
    policy.kind = one_in(random, 2) ? API_ADMIN : API_BASELINE;
    policy.priority = random_below(random, API_PRIORITIES);
    policy.pods.is_present = one_in(random, 2);
    if (!policy.pods.is_present || one_in(random, 2))
        policy.namespaces = generate_selector(random, true);
    for (unsigned i = 0; i < policy.ingress.count; i++)
        make_cluster_rule(random, &policy.ingress.rules[i], false);
    for (unsigned i = 0; i < policy.egress.count; i++)
        make_cluster_rule(random, &policy.egress.rules[i], true);
    return policy;
}
