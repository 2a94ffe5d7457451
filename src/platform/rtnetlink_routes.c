#include <linux/rtnetlink.h>

#include "platform/rtnetlink.h"

struct local_route {
    struct cidr range;
    bool is_broadcast, is_unicast;
};

struct collection {
    const struct host_state *state;
    cidr_list addresses;
    ip_list unicast_addresses, broadcast_addresses;
};

static bool parse_local_route(const struct nlmsghdr *message, const struct host_state *state,
                              struct local_route *route)
{
    const struct nlattr *attributes[RTA_OIF + 1];
    const struct rtmsg *header =
        netlink_parse(message, sizeof(*header), attributes, ARRAY_SIZE(attributes));
    if (!header || header->rtm_table != RT_TABLE_LOCAL ||
        (header->rtm_family != AF_INET && header->rtm_family != AF_INET6))
        return false;
    route->is_broadcast = header->rtm_type == RTN_BROADCAST;
    if (!route->is_broadcast && header->rtm_type != RTN_LOCAL && header->rtm_type != RTN_ANYCAST)
        return false;

    bool v4 = header->rtm_family == AF_INET;
    struct ip bytes = {0};
    netlink_copy(attributes[RTA_DST], &bytes, v4 ? 4 : sizeof(bytes));
    route->range = cidr_make(ip_from_bytes(header->rtm_family, &bytes),
                             header->rtm_dst_len + (v4 ? IP_V4_PREFIX_BITS : 0));
    route->is_unicast = header->rtm_type == RTN_LOCAL && route->range.length == IP_BITS &&
                        !ip_is_loopback(&route->range.base);
    if (!ip_is_link_local_v6(&route->range.base))
        return true;
    // Each container's link has such an address, and nothing reaches it: the bridge receives.
    const struct host_link *link = host_find_link(state, netlink_u32(attributes[RTA_OIF], 0));
    return link && !link->master;
}

bool rtnetlink_bears_on_addresses(const struct nlmsghdr *message, const struct host_state *state)
{
    struct local_route route;
    const struct rtmsg *header = netlink_parse(message, sizeof(*header), NULL, 0);
    bool is_default = header && header->rtm_dst_len == 0;
    return is_default || parse_local_route(message, state, &route);
}

static bool has_range(const cidr_list *list, const struct cidr *range)
{
    VEC_EACH(item, *list)
        if (item->length == range->length && ip_equal(&item->base, &range->base))
            return true;
    return false;
}

static int collect_route(const struct nlmsghdr *message, void *context)
{
    struct collection *found = context;
    struct local_route route;
    if (!parse_local_route(message, found->state, &route))
        return MNL_CB_OK;
    if (route.is_broadcast && !ip_list_has(&found->broadcast_addresses, &route.range.base))
        VEC_PUSH(found->broadcast_addresses, route.range.base);
    if (route.is_unicast && !ip_list_has(&found->unicast_addresses, &route.range.base))
        VEC_PUSH(found->unicast_addresses, route.range.base);
    if (!route.is_broadcast && !has_range(&found->addresses, &route.range))
        VEC_PUSH(found->addresses, route.range);
    return MNL_CB_OK;
}

static int collect_family(struct netlink *netlink, uint8_t family, struct collection *found)
{
    struct nlmsghdr *request = netlink_begin(netlink, RTM_GETROUTE, NLM_F_DUMP);
    struct rtmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
    *header = (struct rtmsg){.rtm_family = family, .rtm_table = RT_TABLE_LOCAL};
    int err = netlink_exchange(netlink, collect_route, found);
    // The table is made with its first route, and the kernel may lack IPv6.
    return err == -ENOENT || err == -EOPNOTSUPP ? 0 : err;
}

static int take_source(const struct nlmsghdr *message, void *source)
{
    const struct nlattr *attributes[RTA_PREFSRC + 1];
    const struct rtmsg *header =
        netlink_parse(message, sizeof(*header), attributes, ARRAY_SIZE(attributes));
    struct ip bytes;
    if (header && netlink_copy(attributes[RTA_PREFSRC], &bytes,
                               header->rtm_family == AF_INET ? 4 : sizeof(bytes)))
        *(struct ip *)source = ip_from_bytes(header->rtm_family, &bytes);
    return MNL_CB_OK;
}

// Asks which address the host would send from, to one that only a default route covers.
static struct ip default_source(struct netlink *netlink, bool v4)
{
    struct ip far, source = {0};
    ip_parse(v4 ? "198.51.100.1" : "2001:db8:ffff::1", &far);
    size_t offset = v4 ? IP_V4_OFFSET : 0, size = sizeof(far) - offset;
    struct nlmsghdr *request = netlink_begin(netlink, RTM_GETROUTE, 0);
    struct rtmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
    *header = (struct rtmsg){.rtm_family = v4 ? AF_INET : AF_INET6, .rtm_dst_len = 8 * size};
    mnl_attr_put(request, RTA_DST, size, far.bytes + offset);
    netlink_exchange(netlink, take_source, &source);
    return source;
}

// Without a default route, any address that is not link-local will do.
static void put_main_first(struct netlink *netlink, ip_list *addresses, bool v4)
{
    struct ip source = default_source(netlink, v4), *chosen = NULL;
    VEC_EACH(address, *addresses)
        if (ip_equal(address, &source) ||
            (!chosen && ip_is_v4(address) == v4 && !ip_is_link_local_v6(address)))
            chosen = address;
    if (!chosen)
        return;
    struct ip moved = *chosen;
    memmove(addresses->items + 1, addresses->items, (chosen - addresses->items) * sizeof(moved));
    addresses->items[0] = moved;
}

int rtnetlink_read_local_routes(struct netlink *netlink, struct host_state *state)
{
    struct collection found = {.state = state};
    int err = collect_family(netlink, AF_INET, &found);
    if (!err)
        err = collect_family(netlink, AF_INET6, &found);
    if (err) {
        VEC_FREE(found.addresses);
        VEC_FREE(found.unicast_addresses);
        VEC_FREE(found.broadcast_addresses);
        return err;
    }
    put_main_first(netlink, &found.unicast_addresses, false);
    put_main_first(netlink, &found.unicast_addresses, true);
    VEC_FREE(state->addresses);
    VEC_FREE(state->unicast_addresses);
    VEC_FREE(state->broadcast_addresses);
    state->addresses = found.addresses;
    state->unicast_addresses = found.unicast_addresses;
    state->broadcast_addresses = found.broadcast_addresses;
    return 0;
}
