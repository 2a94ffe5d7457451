#include "compile/match.h"

#include "base/text.h"

bool block_matches(const struct peer *peer, const struct ip *address)
{
    if (!cidr_contains(&peer->block, address))
        return false;
    VEC_EACH(except, peer->except)
        if (cidr_contains(except, address))
            return false;
    return true;
}

bool peer_matches(const struct world *world, const struct peer *peer,
                  const struct workload *workload, const struct ip *address)
{
    if (peer->is_block)
        return address && block_matches(peer, address);
    return workload && world_subject_matches(world, &peer->subject, workload);
}

bool peer_names_one_address(const struct peer *peer)
{
    return peer->is_block && peer->block.length == IP_BITS;
}

bool peer_is_whole_version(const struct peer *peer)
{
    return peer->is_block && !peer->except.count &&
           peer->block.length == (ip_is_v4(&peer->block.base) ? IP_V4_PREFIX_BITS : 0);
}

bool peer_names_group(const struct peer *peer)
{
    static const struct cidr multicast_v4 = {{{[10] = 0xff, 0xff, 224}}, IP_V4_PREFIX_BITS + 4};
    static const struct cidr multicast_v6 = {{{0xff}}, 8};
    return peer_names_one_address(peer) || cidr_covers(&multicast_v4, &peer->block) ||
           cidr_covers(&multicast_v6, &peer->block);
}

static bool is_named_by(const struct named_port *named, const struct rule_port *port)
{
    return (!port->protocol || named->protocol == port->protocol) &&
           text_equal(named->name, port->name);
}

static void add_named_port(const struct rule_port *port, const struct workload *destination,
                           port_set *ports)
{
    VEC_EACH(named, destination->named_ports)
        if (is_named_by(named, port))
            VEC_PUSH(*ports, PORT_SPAN(named->protocol, named->port, named->port));
}

void rule_add_ports(const struct rule *rule, const struct workload *destination, port_set *ports)
{
    if (!rule->ports.count)
        VEC_PUSH(*ports, PORT_SPAN_ALL);
    VEC_EACH(port, rule->ports) {
        if (!port->name)
            VEC_PUSH(*ports, PORT_SPAN(port->protocol, port->first, port->last));
        else if (destination)
            add_named_port(port, destination, ports);
    }
}

void rule_add_numbered_ports(const struct rule *rule, port_set *ports)
{
    VEC_EACH(port, rule->ports)
        if (rule_port_is_numbered(port))
            VEC_PUSH(*ports, PORT_SPAN(port->protocol, port->first, port->last));
}

bool rule_port_is_numbered(const struct rule_port *port)
{
    return !port->name && port->first > 0;
}

bool rule_port_matches(const struct rule_port *port, const struct workload *destination,
                       uint8_t protocol, uint16_t number)
{
    if (!port->name)
        return port->protocol == protocol && port->first <= number && number <= port->last;
    if (destination)
        VEC_EACH(named, destination->named_ports)
            if (named->protocol == protocol && named->port == number && is_named_by(named, port))
                return true;
    return false;
}

bool rule_has_named_port(const struct rule *rule)
{
    VEC_EACH(port, rule->ports)
        if (port->name)
            return true;
    return false;
}
