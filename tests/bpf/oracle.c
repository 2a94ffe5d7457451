#include "bpf/oracle.h"

static bool same(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static bool term_holds(const struct api_term *term, const char *value)
{
    bool is_listed = same(value, term->values[0]) || same(value, term->values[1]);
    switch (term->test) {
    case MATCH_LABEL:
        return same(value, term->values[0]);
    case IN:
        return is_listed;
    case NOT_IN:
        return !is_listed;
    case EXISTS:
        return value;
    default:
        return !value;
    }
}

// Requirements are ANDed, and an empty selector matches all objects.
static bool selects(const struct api_selector *selector, const struct labels *labels,
                    const char *name)
{
    for (unsigned i = 0; i < selector->count; i++) {
        const struct api_term *term = &selector->terms[i];
        if (!term_holds(term, term->key == NAME_KEY ? name : labels->values[term->key]))
            return false;
    }
    return true;
}

static bool selects_namespace(const struct cluster *cluster, const struct api_selector *selector,
                              const char *name)
{
    for (int i = 0; i < NAMESPACE_COUNT; i++)
        if (same(name, namespace_names[i]))
            return selects(selector, &cluster->namespace_labels[i], name);
    return false;
}

static bool in_range(const struct api_range *range, const struct ip *address)
{
    for (unsigned bit = 0; bit < IP_BITS - range->host_bits; bit++)
        if ((range->base.bytes[bit / 8] ^ address->bytes[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return ip_is_v4(&range->base) == ip_is_v4(address);
}

static bool is_peer(const struct cluster *cluster, const struct api_policy *policy,
                    const struct api_peer *peer, const struct pod *pod, const struct ip *address)
{
    if (!peer->pods.is_present && !peer->namespaces.is_present) {
        for (unsigned i = 0; i < peer->except_count; i++)
            if (in_range(&peer->except[i], address))
                return false;
        return in_range(&peer->cidr, address);
    }
    if (!pod || (peer->pods.is_present && !selects(&peer->pods, &pod->labels, NULL)))
        return false;
    // Without a namespaceSelector, a NetworkPolicy's peer is in its own namespace.
    return peer->namespaces.is_present
               ? selects_namespace(cluster, &peer->namespaces, pod->namespace)
               : policy->kind != API_NETWORK_POLICY || same(pod->namespace, policy->namespace);
}

static bool is_port(const struct api_policy *policy, const struct api_port *port,
                    const struct attempt *attempt)
{
    bool takes_any_protocol = port->name && policy->kind != API_NETWORK_POLICY;
    if (!takes_any_protocol && attempt->protocol != (port->protocol ? port->protocol : IPPROTO_TCP))
        return false;
    if (port->end_port)
        return port->port <= attempt->port && attempt->port <= port->end_port;
    if (!port->name)
        return !port->port || port->port == attempt->port;
    for (int i = 0; attempt->server && i < PORT_NAME_COUNT; i++)
        if (same(port->name, port_names[i]))
            return attempt->server->ports[i].protocol == attempt->protocol &&
                   attempt->server->ports[i].number == attempt->port;
    return false;
}

// Traffic must match both lists, and a list that is empty or missing matches all.
static bool rule_matches(const struct cluster *cluster, const struct api_policy *policy,
                         const struct api_rule *rule, const struct attempt *attempt, bool is_egress)
{
    bool has_port = !rule->port_count, has_peer = !rule->peer_count;
    for (unsigned i = 0; i < rule->port_count; i++)
        has_port |= is_port(policy, &rule->ports[i], attempt);
    for (unsigned i = 0; has_port && i < rule->peer_count; i++)
        has_peer |=
            is_egress ? is_peer(cluster, policy, &rule->peers[i], attempt->server, &attempt->to)
                      : is_peer(cluster, policy, &rule->peers[i], attempt->client, &attempt->from);
    return has_port && has_peer;
}

// Without policyTypes, every policy affects ingress, and one with egress rules affects egress.
static bool affects(const struct api_policy *policy, bool is_egress)
{
    if (policy->ingress.in_policy_types || policy->egress.in_policy_types)
        return is_egress ? policy->egress.in_policy_types : policy->ingress.in_policy_types;
    return !is_egress || policy->egress.count;
}

// The action of the first rule that matches. If none does, the tier passes.
static enum api_action tier_says(const struct cluster *cluster, enum api_kind tier,
                                 const struct attempt *attempt, bool is_egress)
{
    const struct pod *pod = is_egress ? attempt->client : attempt->server;
    for (unsigned turn = 0; turn < API_PRIORITIES * MAX_POLICIES; turn++) {
        const struct api_policy *policy = &cluster->policies[turn % MAX_POLICIES];
        if (!policy->namespace || policy->kind != tier || policy->priority != turn / MAX_POLICIES ||
            !is_peer(cluster, policy, &(struct api_peer){policy->pods, policy->namespaces}, pod,
                     &attempt->from))
            continue;
        const struct api_section *section = is_egress ? &policy->egress : &policy->ingress;
        for (unsigned rule = 0; rule < section->count; rule++)
            if (rule_matches(cluster, policy, &section->rules[rule], attempt, is_egress))
                return section->rules[rule].action;
    }
    return API_PASS;
}

static bool pod_allows(const struct cluster *cluster, const struct attempt *attempt, bool is_egress)
{
    const struct pod *pod = is_egress ? attempt->client : attempt->server;
    if (!pod)
        return true;
    enum api_action action = tier_says(cluster, API_ADMIN, attempt, is_egress);
    if (action != API_PASS)
        return action == API_ACCEPT;
    bool is_isolated = false;
    for (int i = 0; i < MAX_POLICIES; i++) {
        const struct api_policy *policy = &cluster->policies[i];
        if (policy->kind != API_NETWORK_POLICY || !same(policy->namespace, pod->namespace) ||
            !affects(policy, is_egress) || !selects(&policy->pods, &pod->labels, NULL))
            continue;
        is_isolated = true;
        const struct api_section *section = is_egress ? &policy->egress : &policy->ingress;
        for (unsigned rule = 0; rule < section->count; rule++)
            if (rule_matches(cluster, policy, &section->rules[rule], attempt, is_egress))
                return true;
    }
    if (is_isolated)
        return false;
    action = tier_says(cluster, API_BASELINE, attempt, is_egress);
    return action == API_PASS ? !cluster->is_strict : action == API_ACCEPT;
}

bool oracle_allows(const struct cluster *cluster, const struct attempt *attempt)
{
    return pod_allows(cluster, attempt, true) && pod_allows(cluster, attempt, false);
}
