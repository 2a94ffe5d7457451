#include "compile/plan.h"

#include <stdio.h>

#define MAX_LABEL_LENGTH 63

#define PUT(plan, map, key, value)                                                                 \
    table_put_copy(&(plan)->maps[map], &(key), sizeof(key), &(value), sizeof(value))

static void add_host_address(struct plan *plan, struct cidr cidr, enum host_address kind)
{
    struct block_key key = cidr_key(HOST_SET, &cidr);
    uint32_t value = kind;
    PUT(plan, PLAN_HOST_ADDRESSES, key, value);
}

void plan_add_host(struct plan *plan, const struct inventory *inventory)
{
    VEC_EACH(address, inventory->broadcast_addresses)
        add_host_address(plan, cidr_make(*address, IP_BITS), HOST_ADDRESS_BROADCAST);
    VEC_EACH(cidr, inventory->host_addresses)
        add_host_address(plan, *cidr, HOST_ADDRESS_OWN);
    for (size_t i = 0; i < metadata_address_count; i++) {
        struct ip address;
        if (ip_parse(metadata_addresses[i], &address))
            add_host_address(plan, cidr_make(address, IP_BITS), HOST_ADDRESS_METADATA);
    }
    VEC_EACH(bridge, inventory->bridges) {
        struct claim_key key = {.kind = CLAIM_BRIDGE, .bridge = bridge->ifindex};
        const struct claim claim = {.bridge = bridge->ifindex};
        if (!bridge->has_outsiders)
            PUT(plan, PLAN_CLAIMS, key, claim);
    }
    plan_add_cgroup_parents(plan, inventory);
}

void plan_add_cgroup_parents(struct plan *plan, const struct inventory *inventory)
{
    const uint32_t unknown = OWNER_UNKNOWN, host = OWNER_HOST;
    VEC_EACH(parent, inventory->cgroup_parents) {
        const uint64_t mark = parent->cgroup.id | CGROUP_OF_CONTAINERS;
        PUT(plan, PLAN_CGROUPS, mark, unknown);
        if (parent->holds_only_containers)
            PUT(plan, PLAN_CGROUPS, parent->cgroup.id, unknown);
    }
    VEC_EACH(id, inventory->host_cgroups)
        PUT(plan, PLAN_CGROUPS, *id, host);
    VEC_EACH(subnet, inventory->inner_subnets) {
        struct block_key key = cidr_key(INNER_SUBNET_SET, subnet);
        PUT(plan, PLAN_HOST_ADDRESSES, key, unknown);
    }
}

static void add_claims(struct plan *plan, const struct endpoint *endpoint)
{
    const struct link *link = endpoint->link;
    struct claim claim = {link->ifindex, link->bridge_ifindex};
    struct claim_key key = {.kind = CLAIM_MAC, .bridge = link->bridge_ifindex};
    memcpy(&key.value, &link->mac, sizeof(link->mac));
    PUT(plan, PLAN_CLAIMS, key, claim);
    VEC_EACH(address, link->addresses) {
        key = (struct claim_key){to_address(address), CLAIM_ADDRESS,
                                 ip_is_link_local_v6(address) ? link->bridge_ifindex : 0};
        PUT(plan, PLAN_CLAIMS, key, claim);
    }
}

static void add_published_ports(struct plan *plan, const struct inventory *inventory,
                                const struct link *link)
{
    VEC_EACH(port, link->workload->published_ports) {
        if (!ip_list_has(&link->addresses, &port->backend))
            continue;
        struct published_key key = {to_address(&port->host_address), port->host_port,
                                    port->protocol};
        struct ip gateway = inventory_gateway(inventory, &port->backend);
        struct published published = {to_address(&port->backend), to_address(&gateway),
                                      link->ifindex, port->port};
        PUT(plan, PLAN_PUBLISHED_PORTS, key, published);
        key = (struct published_key){.port = port->host_port, .protocol = UDP_ON_SOME_ADDRESS};
        if (port->protocol == IPPROTO_UDP)
            PUT(plan, PLAN_PUBLISHED_PORTS, key, published);
    }
}

static bool is_guarded(const struct plan *plan, const struct workload *workload)
{
    VEC_EACH(link, plan->guarded_resolvers)
        if ((*link)->workload == workload)
            return true;
    return false;
}

void plan_add_endpoint(struct plan *plan, const struct inventory *inventory,
                       const struct endpoint *endpoint)
{
    const struct link_record *record = &endpoint->record;
    uint32_t slot = record->slot;
    struct slot_holder holder = {record->ifindex, record->owner};
    PUT(plan, PLAN_LINKS, record->ifindex, *record);
    PUT(plan, PLAN_SLOTS, slot, holder);
    if (endpoint->link->cgroup.id)
        PUT(plan, PLAN_CGROUPS, endpoint->link->cgroup.id, record->ifindex);
    plan->has_host_links |= endpoint->link->kind == HOST_LINK;
    if (endpoint->link->kind == HOST_LINK)
        return;
    add_claims(plan, endpoint);
    add_published_ports(plan, inventory, endpoint->link);
    if ((record->flags & LINK_MAY_FORWARD || endpoint_may_not_forward(endpoint)) &&
        !is_guarded(plan, endpoint->link->workload))
        VEC_PUSH(plan->guarded_resolvers, endpoint->link);
}

static void add_name(struct plan *plan, uint32_t bridge, bool is_pointer, const char *name)
{
    struct name_key key = {bridge, is_pointer};
    const uint32_t present = 1;
    size_t size = strlen(name) + 1;
    if (size + 1 > sizeof(key.name))
        return;
    memcpy(key.name + 1, name, size);
    for (size_t at = 0; at < size; at += key.name[at] + 1) {
        size_t length = strcspn(name + at, ".");
        if (!length || length > MAX_LABEL_LENGTH)
            return;
        key.name[at] = length;
    }
    PUT(plan, PLAN_NAMES, key, present);
}

static void add_pointer_name(struct plan *plan, uint32_t bridge, const struct ip *address)
{
    char name[MAX_NAME_SIZE];
    bool is_v4 = ip_is_v4(address);
    int used = 0;
    for (int i = sizeof(address->bytes) - 1; i >= (is_v4 ? IP_V4_OFFSET : 0); i--) {
        unsigned byte = address->bytes[i];
        used += is_v4 ? snprintf(name + used, sizeof(name) - used, "%u.", byte)
                      : snprintf(name + used, sizeof(name) - used, "%x.%x.", byte & 15, byte >> 4);
    }
    snprintf(name + used, sizeof(name) - used, "%s", is_v4 ? "in-addr.arpa" : "ip6.arpa");
    add_name(plan, bridge, true, name);
}

void plan_add_names(struct plan *plan, const struct inventory *inventory)
{
    if (!plan->guarded_resolvers.count)
        return;
    VEC_EACH(item, inventory->links) {
        const struct link *link = *item;
        VEC_EACH(name, link->dns_names)
            add_name(plan, link->bridge_ifindex, false, *name);
        if (link->dns_names.count)
            VEC_EACH(address, link->addresses)
                if (!ip_is_link_local_v6(address))
                    add_pointer_name(plan, link->bridge_ifindex, address);
    }
}

void plan_free(struct plan *plan)
{
    for (int map = 0; map < PLAN_MAP_COUNT; map++)
        table_clear(&plan->maps[map], free);
    VEC_FREE(plan->guarded_resolvers);
}
