#include "compile/endpoint.h"

// NULL stands for a direction that is open.
static bool tables_meet(const struct ruled_lists *a, const struct ruled_lists *b)
{
    for (uint32_t port = 0; port < TAIL_PORT;) {
        uint32_t of_a = a ? ruled_lists_next_allowed(a, port) : port;
        port = b ? ruled_lists_next_allowed(b, of_a) : of_a;
        if (port == of_a)
            return port < TAIL_PORT;
    }
    return false;
}

static bool may_open(const struct endpoint *client, const struct endpoint *server)
{
    const struct rule_set *egress = client->sets[SET_EGRESS], *ingress = server->sets[SET_INGRESS];
    VEC_EACH(to, server->link->addresses) {
        struct ruled_lists out = {0}, in = {0};
        if (egress)
            out = rule_set_find(egress, server->record.policy.address_identities[address_rank(to)],
                                to);
        VEC_EACH(from, client->link->addresses) {
            if (ip_is_v4(from) != ip_is_v4(to) ||
                ip_is_link_local_v6(from) != ip_is_link_local_v6(to))
                continue;
            if (ingress)
                in = rule_set_find(ingress, client->record.policy.identity, from);
            if (tables_meet(egress ? &out : NULL, ingress ? &in : NULL))
                return true;
        }
    }
    return false;
}

// Whether `other` has a rule about addresses that `router` speaks for.
static bool routes_for(const struct endpoint *router, const struct endpoint *other)
{
    VEC_EACH(object, router->rights.grants)
        VEC_EACH(range, (*object)->grant.source_ranges)
            for (int kind = SET_INGRESS; kind <= SET_EGRESS; kind++)
                if (other->sets[kind] && prefixes_touch(&other->sets[kind]->prefixes, range))
                    return true;
    return false;
}

bool endpoints_may_talk(const struct endpoint *a, const struct endpoint *b)
{
    return may_open(a, b) || may_open(b, a) || routes_for(a, b) || routes_for(b, a);
}

static bool may_ask(const struct rule_set *egress, const struct ip *resolver)
{
    const uint32_t dns = PORT_SPAN(IPPROTO_UDP, DNS_PORT, DNS_PORT).first;
    struct ruled_lists tables = rule_set_find(egress, IDENTITY_NONE, resolver);
    return ruled_lists_next_allowed(&tables, dns) == dns;
}

bool endpoint_may_not_forward(const struct endpoint *endpoint)
{
    const struct workload *workload = endpoint->link->workload;
    const struct rule_set *egress = endpoint->sets[SET_EGRESS];
    if (workload->quarantined)
        return workload->embedded_dns;
    if (egress && workload->embedded_dns)
        VEC_EACH(resolver, workload->resolvers)
            if (resolver->asked_from_host && !may_ask(egress, &resolver->address))
                return true;
    return false;
}
