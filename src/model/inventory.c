#include "model/inventory.h"

void workload_free(struct workload *workload)
{
    free(workload->id);
    free(workload->namespace);
    free(workload->name);
    free(workload->service);
    labels_free(&workload->labels);
    labels_free(&workload->ignored_labels);
    VEC_EACH(port, workload->named_ports)
        free(port->name);
    VEC_FREE(workload->named_ports);
    VEC_FREE(workload->published_ports);
    VEC_FREE(workload->resolvers);
    free(workload->unprotected);
    VEC_FREE(workload->links);
    free(workload);
}

int workload_order(const void *a, const void *b)
{
    const struct workload *left = *(struct workload *const *)a;
    const struct workload *right = *(struct workload *const *)b;
    int order = strcmp(left->namespace, right->namespace);
    order = order ? order : strcmp(left->name, right->name);
    return order ? order : strcmp(left->id, right->id);
}

const char *workload_group_name(const struct workload *workload)
{
    return workload->service ?: workload->name;
}

bool workload_is_on_host(const struct workload *workload)
{
    return workload->links.count && workload->links.items[0]->kind == HOST_LINK;
}

bool workloads_share_network(const struct workload *a, const struct workload *b)
{
    VEC_EACH(left, a->links)
        VEC_EACH(right, b->links)
            if ((*left)->kind == HOST_LINK || (*right)->kind == HOST_LINK ||
                (*left)->bridge_ifindex == (*right)->bridge_ifindex)
                return true;
    return false;
}

void inventory_free(struct inventory *inventory)
{
    if (!inventory)
        return;
    VEC_EACH(workload, inventory->workloads)
        workload_free(*workload);
    VEC_EACH(workload, inventory->coming_capturers)
        workload_free(*workload);
    VEC_EACH(parent, inventory->cgroup_parents)
        free(parent->cgroup.path);
    VEC_EACH(link, inventory->links) {
        free((*link)->cgroup.path);
        VEC_FREE((*link)->addresses);
        string_list_free(&(*link)->dns_names);
        free(*link);
    }
    VEC_FREE(inventory->workloads);
    VEC_FREE(inventory->coming_capturers);
    VEC_FREE(inventory->links);
    VEC_FREE(inventory->foreign_ports);
    VEC_FREE(inventory->cgroup_parents);
    VEC_FREE(inventory->host_cgroups);
    VEC_FREE(inventory->inner_subnets);
    VEC_FREE(inventory->bridges);
    VEC_FREE(inventory->uplinks);
    VEC_FREE(inventory->host_addresses);
    VEC_FREE(inventory->broadcast_addresses);
    string_list_free(&inventory->problems);
    free(inventory);
}

struct link *inventory_find_link_at(const struct inventory *inventory, const struct ip *ip)
{
    VEC_EACH(link, inventory->links)
        if ((*link)->kind != HOST_LINK && ip_list_has(&(*link)->addresses, ip))
            return *link;
    return NULL;
}

struct workload *inventory_find_address(const struct inventory *inventory, const struct ip *ip)
{
    const struct link *link = inventory_find_link_at(inventory, ip);
    return link ? link->workload : NULL;
}

struct link *inventory_find_link(const struct inventory *inventory, unsigned ifindex)
{
    VEC_EACH(link, inventory->links)
        if ((*link)->ifindex == ifindex)
            return *link;
    return NULL;
}

bool inventory_is_host_address(const struct inventory *inventory, const struct ip *ip)
{
    VEC_EACH(range, inventory->host_addresses)
        if (cidr_contains(range, ip))
            return true;
    return false;
}

struct workload *inventory_workload_of(const struct inventory *inventory, unsigned ifindex)
{
    const struct link *link = inventory_find_link(inventory, ifindex);
    return link ? link->workload : NULL;
}

const struct bridge *inventory_find_bridge(const struct inventory *inventory, unsigned ifindex)
{
    VEC_EACH(bridge, inventory->bridges)
        if (bridge->ifindex == ifindex)
            return bridge;
    return NULL;
}

static unsigned shared_bits(const struct ip *a, const struct ip *b)
{
    for (unsigned i = 0; i < sizeof(a->bytes); i++)
        if (a->bytes[i] != b->bytes[i])
            return 8 * i + __builtin_clz((unsigned)(a->bytes[i] ^ b->bytes[i]) << 24);
    return IP_BITS;
}

struct ip inventory_gateway(const struct inventory *inventory, const struct ip *address)
{
    struct ip gateway = {0};
    unsigned best = 0;
    VEC_EACH(own, inventory->host_addresses) {
        // The host answers for a subnet's first address too, as its routers' anycast address.
        unsigned bits =
            own->base.bytes[15] || own->base.bytes[14] ? shared_bits(&own->base, address) : 0;
        if (bits > best) {
            best = bits;
            gateway = own->base;
        }
    }
    return gateway;
}

const struct published_port *inventory_find_published(const struct inventory *inventory,
                                                      const struct ip *address, uint8_t protocol,
                                                      uint16_t port,
                                                      const struct workload **workload)
{
    if (!inventory_is_host_address(inventory, address))
        return NULL;
    VEC_EACH(each, inventory->workloads)
        VEC_EACH(published, (*each)->published_ports) {
            const struct ip *bound = &published->host_address;
            if (published->protocol == protocol && published->host_port == port &&
                (ip_equal(bound, address) ||
                 (ip_is_unspecified(bound) && ip_is_v4(bound) == ip_is_v4(address)))) {
                *workload = *each;
                return published;
            }
        }
    return NULL;
}

const struct ip *workload_host_resolver(const struct workload *workload)
{
    VEC_EACH(resolver, workload->resolvers)
        if (workload->embedded_dns && resolver->asked_from_host)
            return &resolver->address;
    return NULL;
}
