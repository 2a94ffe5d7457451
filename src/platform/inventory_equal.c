#include "platform/inventory_equal.h"

#include "base/text.h"

// `same` takes a pointer to an element of each.
#define SAME_LISTS(a, b, same)                                                                     \
    __extension__({                                                                                \
        bool equal_ = (a).count == (b).count;                                                      \
        for (uint32_t i_ = 0; equal_ && i_ < (a).count; i_++)                                      \
            equal_ = same(&(a).items[i_], &(b).items[i_]);                                         \
        equal_;                                                                                    \
    })

static bool same_text(char *const *a, char *const *b)
{
    return *a && *b ? text_equal(*a, *b) : *a == *b;
}

static bool same_label(const struct label *a, const struct label *b)
{
    return text_equal(a->key, b->key) && text_equal(a->value, b->value);
}

static bool same_range(const struct cidr *a, const struct cidr *b)
{
    return ip_equal(&a->base, &b->base) && a->length == b->length;
}

static bool same_published_port(const struct published_port *a, const struct published_port *b)
{
    return ip_equal(&a->host_address, &b->host_address) && a->host_port == b->host_port &&
           a->port == b->port && a->protocol == b->protocol && ip_equal(&a->backend, &b->backend);
}

static bool same_resolver(const struct resolver *a, const struct resolver *b)
{
    return ip_equal(&a->address, &b->address) && a->asked_from_host == b->asked_from_host;
}

// Its named ports follow from its labels, and its links name it.
static bool same_workload(struct workload *const *left, struct workload *const *right)
{
    const struct workload *a = *left, *b = *right;
    return text_equal(a->id, b->id) && text_equal(a->namespace, b->namespace) &&
           text_equal(a->name, b->name) && SAME_LISTS(a->labels, b->labels, same_label) &&
           SAME_LISTS(a->ignored_labels, b->ignored_labels, same_label) &&
           SAME_LISTS(a->published_ports, b->published_ports, same_published_port) &&
           a->ports_pending == b->ports_pending &&
           SAME_LISTS(a->resolvers, b->resolvers, same_resolver) &&
           a->embedded_dns == b->embedded_dns && a->host_gateway == b->host_gateway &&
           a->can_capture == b->can_capture && a->unmanaged == b->unmanaged &&
           same_text(&a->unprotected, &b->unprotected);
}

static bool same_cgroup(const struct cgroup *a, const struct cgroup *b)
{
    return a->id == b->id && same_text(&a->path, &b->path);
}

static bool same_parent(const struct cgroup_parent *a, const struct cgroup_parent *b)
{
    return same_cgroup(&a->cgroup, &b->cgroup) &&
           a->holds_only_containers == b->holds_only_containers;
}

static bool same_id(const uint64_t *a, const uint64_t *b)
{
    return *a == *b;
}

static bool same_link(struct link *const *left, struct link *const *right)
{
    const struct link *a = *left, *b = *right;
    bool same_owner = a->workload && b->workload ? text_equal(a->workload->id, b->workload->id)
                                                 : a->workload == b->workload;
    return same_owner && a->kind == b->kind && a->ifindex == b->ifindex &&
           a->bridge_ifindex == b->bridge_ifindex && text_equal(a->name, b->name) &&
           a->far_ifindex == b->far_ifindex && a->mtu == b->mtu &&
           same_cgroup(&a->cgroup, &b->cgroup) && a->netns_id == b->netns_id &&
           a->foreign_tc == b->foreign_tc && mac_equal(&a->mac, &b->mac) &&
           SAME_LISTS(a->addresses, b->addresses, ip_equal) &&
           SAME_LISTS(a->dns_names, b->dns_names, same_text);
}

static bool same_bridge(const struct bridge *a, const struct bridge *b)
{
    return a->ifindex == b->ifindex && text_equal(a->name, b->name) &&
           mac_equal(&a->mac, &b->mac) && a->mtu == b->mtu && a->has_outsiders == b->has_outsiders;
}

static bool same_uplink(const struct uplink *a, const struct uplink *b)
{
    return a->ifindex == b->ifindex && text_equal(a->name, b->name) &&
           a->has_ethernet_header == b->has_ethernet_header;
}

static bool same_foreign_port(const struct foreign_port *a, const struct foreign_port *b)
{
    return a->ifindex == b->ifindex && text_equal(a->name, b->name);
}

bool inventory_equal(const struct inventory *a, const struct inventory *b)
{
    return a->listed == b->listed && a->newest_cgroup == b->newest_cgroup &&
           SAME_LISTS(a->links, b->links, same_link) &&
           SAME_LISTS(a->workloads, b->workloads, same_workload) &&
           SAME_LISTS(a->bridges, b->bridges, same_bridge) &&
           SAME_LISTS(a->uplinks, b->uplinks, same_uplink) &&
           SAME_LISTS(a->coming_capturers, b->coming_capturers, same_workload) &&
           SAME_LISTS(a->foreign_ports, b->foreign_ports, same_foreign_port) &&
           SAME_LISTS(a->cgroup_parents, b->cgroup_parents, same_parent) &&
           SAME_LISTS(a->host_cgroups, b->host_cgroups, same_id) &&
           SAME_LISTS(a->inner_subnets, b->inner_subnets, same_range) &&
           SAME_LISTS(a->host_addresses, b->host_addresses, same_range) &&
           SAME_LISTS(a->broadcast_addresses, b->broadcast_addresses, ip_equal) &&
           SAME_LISTS(a->problems, b->problems, same_text);
}
