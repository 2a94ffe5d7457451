#include <linux/rtnetlink.h>
#include <net/if_arp.h>
#include <stdio.h>

#include "base/text.h"
#include "platform/clock.h"
#include "platform/rtnetlink.h"

static enum host_link_kind kind_named(const char *name)
{
    if (text_equal(name, "veth"))
        return HOST_LINK_VETH;
    if (text_equal(name, "macvlan"))
        return HOST_LINK_MACVLAN;
    if (text_equal(name, "ipvlan"))
        return HOST_LINK_IPVLAN;
    return text_equal(name, "bridge") ? HOST_LINK_BRIDGE : HOST_LINK_OTHER;
}

static bool shuns_siblings(enum host_link_kind kind, const struct nlattr *data)
{
    const struct nlattr *settings[IFLA_IPVLAN_FLAGS + 1];
    uint16_t flags = 0;
    if (kind != HOST_LINK_MACVLAN && kind != HOST_LINK_IPVLAN)
        return false;
    netlink_parse_nested(data, settings, ARRAY_SIZE(settings));
    if (kind == HOST_LINK_MACVLAN)
        return netlink_u32(settings[IFLA_MACVLAN_MODE], 0) != MACVLAN_MODE_BRIDGE;
    netlink_copy(settings[IFLA_IPVLAN_FLAGS], &flags, sizeof(flags));
    return flags & (IPVLAN_F_PRIVATE | IPVLAN_F_VEPA);
}

bool rtnetlink_parse_link(const struct nlmsghdr *message, struct host_link *link)
{
    const struct nlattr *attributes[IFLA_XDP + 1], *info[IFLA_INFO_SLAVE_KIND + 1];
    const struct nlattr *xdp[IFLA_XDP_PROG_ID + 1];
    const struct ifinfomsg *header =
        netlink_parse(message, sizeof(*header), attributes, ARRAY_SIZE(attributes));
    // A wireless driver's events are link messages too, with little but the name.
    if (!header || header->ifi_family != AF_UNSPEC || !attributes[IFLA_MTU])
        return false;
    netlink_parse_nested(attributes[IFLA_LINKINFO], info, ARRAY_SIZE(info));
    netlink_parse_nested(attributes[IFLA_XDP], xdp, ARRAY_SIZE(xdp));

    uint64_t now = monotonic_ns();
    bool up = header->ifi_flags & IFF_UP, carrier = false;
    netlink_copy(attributes[IFLA_CARRIER], &carrier, sizeof(carrier));
    // A member of a VRF still receives for itself.
    bool in_vrf = text_equal(netlink_string(info[IFLA_INFO_SLAVE_KIND]), "vrf");
    *link = (struct host_link){
        .ifindex = header->ifi_index,
        .master = in_vrf ? 0 : netlink_u32(attributes[IFLA_MASTER], 0),
        .kind = kind_named(netlink_string(info[IFLA_INFO_KIND])),
        .mtu = netlink_u32(attributes[IFLA_MTU], 0),
        .up = up,
        .has_ethernet_header =
            header->ifi_type == ARPHRD_ETHER || header->ifi_type == ARPHRD_LOOPBACK,
        .has_xdp = xdp[IFLA_XDP_PROG_ID],
        .peer_ifindex = netlink_u32(attributes[IFLA_LINK], 0),
        .netns_id = (int)netlink_u32(attributes[IFLA_LINK_NETNSID], (uint32_t)NO_NETNS),
        .seen_ns = now,
        .carrier_ns = up && carrier ? now : 0,
    };
    link->shuns_siblings = shuns_siblings(link->kind, info[IFLA_INFO_DATA]);
    (void)snprintf(link->name, sizeof(link->name), "%s", netlink_string(attributes[IFLA_IFNAME]));
    netlink_copy(attributes[IFLA_ADDRESS], &link->mac, sizeof(link->mac));
    return true;
}

static struct nlmsghdr *begin_link_request(struct netlink *netlink, int netns_id, unsigned ifindex)
{
    struct nlmsghdr *request = netlink_begin(netlink, RTM_GETLINK, ifindex ? 0 : NLM_F_DUMP);
    struct ifinfomsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
    header->ifi_index = (int)ifindex;
    mnl_attr_put_u32(request, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
    if (netns_id != NO_NETNS)
        mnl_attr_put_u32(request, IFLA_TARGET_NETNSID, netns_id);
    return request;
}

static int collect_link(const struct nlmsghdr *message, void *context)
{
    struct host_state *found = context;
    struct host_link link;
    if (rtnetlink_parse_link(message, &link))
        VEC_PUSH(found->links, link);
    return MNL_CB_OK;
}

int rtnetlink_list_links(struct netlink *netlink, int netns_id, struct host_state *found)
{
    begin_link_request(netlink, netns_id, 0);
    return netlink_exchange(netlink, collect_link, found);
}

static int take_link(const struct nlmsghdr *message, void *link)
{
    return rtnetlink_parse_link(message, link) ? MNL_CB_OK : MNL_CB_ERROR;
}

int rtnetlink_get_link(struct netlink *netlink, int netns_id, unsigned ifindex,
                       struct host_link *link)
{
    if (!ifindex)
        return -ENODEV;
    *link = (struct host_link){.netns_id = NO_NETNS};
    begin_link_request(netlink, netns_id, ifindex);
    return netlink_exchange(netlink, take_link, link);
}

static int collect_address(const struct nlmsghdr *message, void *context)
{
    ip_list *addresses = context;
    const struct nlattr *attributes[IFA_LOCAL + 1];
    const struct ifaddrmsg *header =
        netlink_parse(message, sizeof(*header), attributes, ARRAY_SIZE(attributes));
    struct ip bytes;
    if (header && netlink_copy(attributes[attributes[IFA_LOCAL] ? IFA_LOCAL : IFA_ADDRESS], &bytes,
                               header->ifa_family == AF_INET ? 4 : sizeof(bytes)))
        VEC_PUSH(*addresses, ip_from_bytes(header->ifa_family, &bytes));
    return MNL_CB_OK;
}

static int list_family(struct netlink *netlink, int netns_id, unsigned ifindex, uint8_t family,
                       ip_list *addresses)
{
    struct nlmsghdr *request = netlink_begin(netlink, RTM_GETADDR, NLM_F_DUMP);
    struct ifaddrmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
    *header = (struct ifaddrmsg){.ifa_family = family, .ifa_index = ifindex};
    mnl_attr_put_u32(request, IFA_TARGET_NETNSID, netns_id);
    return netlink_exchange(netlink, collect_address, addresses);
}

int rtnetlink_list_addresses(struct netlink *netlink, int netns_id, unsigned ifindex,
                             ip_list *addresses)
{
    int err = list_family(netlink, netns_id, ifindex, AF_INET, addresses);
    // The kernel may lack IPv6.
    if (!err)
        list_family(netlink, netns_id, ifindex, AF_INET6, addresses);
    return err;
}
