// Grant, which lifts guards for chosen workloads.
#include "base/text.h"
#include "policy/kinds.h"
#include "policy/parts.h"

#define MAX_VLAN 4094

static int add_host_port(const struct origin *origin, const struct node *item, void *target)
{
    struct rule_port port;
    int err = read_port(origin, item, &port);
    if (err)
        return err;
    AUTO_FREE char *name = port.name;
    if (name)
        return fail_at(origin, item->line, "the host has no named ports; give \"%s\" as a number",
                       name);
    // A stray "-" must not open every TCP port of the host.
    if (!node_member(item, "port") && !node_member(item, "protocol"))
        return fail_at(origin, item->line, "an entry of hostPorts needs a port or a protocol");
    VEC_PUSH(*(port_set *)target, PORT_SPAN(port.protocol, port.first, port.last));
    return 0;
}

static int add_source_range(const struct origin *origin, const struct node *item, void *target)
{
    struct cidr range;
    int err = read_cidr(origin, item, &range);
    if (!err)
        VEC_PUSH(*(cidr_list *)target, range);
    return err;
}

static int add_source_mac(const struct origin *origin, const struct node *item, void *target)
{
    struct grant *grant = target;
    const char *text = "";
    struct mac mac;
    int err = read_string(origin, item, &text);
    if (err)
        return err;
    if (text_equal(text, "*"))
        grant->any_source_mac = true;
    else if (mac_parse(text, &mac) && !(mac.bytes[0] & 1))
        VEC_PUSH(grant->source_macs, mac);
    else
        return fail_at(origin, item->line,
                       "\"%.80s\" is neither \"*\" nor a unicast MAC such as 00:00:5e:00:01:07",
                       text);
    return 0;
}

static int add_vlan(const struct origin *origin, const struct node *item, void *target)
{
    struct grant *grant = target;
    unsigned vlan = 0;
    int err = read_integer(origin, item, 1, MAX_VLAN, &vlan);
    if (!err)
        VEC_PUSH(grant->vlans, vlan);
    return err;
}

static int read_dhcp(const struct origin *origin, const struct node *node, enum dhcp_role *role)
{
    static const char *const roles[] = {
        [DHCP_NONE] = "none", [DHCP_CLIENT] = "client", [DHCP_SERVER] = "server", NULL};
    unsigned chosen = DHCP_NONE;
    int err = read_choice(origin, node, roles, &chosen);
    *role = chosen;
    return err;
}

int read_grant(const struct origin *origin, const struct node *document, struct object *object)
{
    struct grant *grant = &object->grant;
    const struct node *subject = NULL, *ports = NULL, *metadata = NULL, *ranges = NULL;
    const struct node *macs = NULL, *vlans = NULL, *dhcp = NULL, *advertisements = NULL;
    const struct node *capture = NULL, *shortcut = NULL, *unmanaged = NULL;
    int err = READ_FIELDS(
        origin, node_member(document, "spec"), "spec", {"subject", &subject}, {"hostPorts", &ports},
        {"cloudMetadata", &metadata}, {"sourceRanges", &ranges}, {"sourceMACs", &macs},
        {"vlans", &vlans}, {"dhcp", &dhcp}, {"routerAdvertisements", &advertisements},
        {"capture", &capture}, {"socketShortcut", &shortcut}, {"unmanaged", &unmanaged});
    if (!err && !subject)
        return fail_at(origin, document->line, "a Grant needs spec.subject");
    err = err ? err : read_subject(origin, subject, &grant->subject);
    err = err ? err : read_list(origin, ports, add_host_port, &grant->host_ports);
    err = err ? err : read_boolean(origin, metadata, &grant->cloud_metadata);
    err = err ? err : read_list(origin, ranges, add_source_range, &grant->source_ranges);
    err = err ? err : read_list(origin, macs, add_source_mac, grant);
    err = err ? err : read_list(origin, vlans, add_vlan, grant);
    err = err ? err : read_dhcp(origin, dhcp, &grant->dhcp);
    err = err ? err : read_boolean(origin, advertisements, &grant->router_advertisements);
    err = err ? err : read_boolean(origin, capture, &grant->capture);
    err = err ? err : read_boolean(origin, shortcut, &grant->socket_shortcut);
    err = err ? err : read_boolean(origin, unmanaged, &grant->unmanaged);
    if (!err && shortcut && grant->socket_shortcut)
        return fail_at(origin, shortcut->line,
                       "this version of Bastion cannot enforce socketShortcut");
    ports_normalise(&grant->host_ports);
    return err;
}
