#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>

#include "platform/rtnetlink.h"

int rtnetlink_parse_netns_id(const struct nlmsghdr *message)
{
    const struct nlattr *attributes[NETNSA_NSID + 1];
    if (!netlink_parse(message, sizeof(struct rtgenmsg), attributes, ARRAY_SIZE(attributes)))
        return NO_NETNS;
    return (int)netlink_u32(attributes[NETNSA_NSID], (uint32_t)NO_NETNS);
}

static struct nlmsghdr *begin_request(struct netlink *netlink, uint16_t type, uint16_t flags)
{
    struct nlmsghdr *request = netlink_begin(netlink, type, flags);
    mnl_nlmsg_put_extra_header(request, sizeof(struct rtgenmsg));
    return request;
}

static int take_id(const struct nlmsghdr *message, void *netns_id)
{
    *(int *)netns_id = rtnetlink_parse_netns_id(message);
    return MNL_CB_OK;
}

int rtnetlink_get_netns_id(struct netlink *netlink, int fd, int *netns_id)
{
    mnl_attr_put_u32(begin_request(netlink, RTM_GETNSID, 0), NETNSA_FD, fd);
    return netlink_exchange(netlink, take_id, netns_id);
}

int rtnetlink_assign_netns_id(struct netlink *netlink, int fd)
{
    struct nlmsghdr *request = begin_request(netlink, RTM_NEWNSID, 0);
    mnl_attr_put_u32(request, NETNSA_FD, fd);
    mnl_attr_put_u32(request, NETNSA_NSID, (uint32_t)NETNSA_NSID_NOT_ASSIGNED);
    return netlink_exchange(netlink, NULL, NULL);
}

static int collect_id(const struct nlmsghdr *message, void *context)
{
    netns_id_list *ids = context;
    int netns_id = rtnetlink_parse_netns_id(message);
    if (netns_id != NO_NETNS)
        VEC_PUSH(*ids, netns_id);
    return MNL_CB_OK;
}

int rtnetlink_list_netns_ids(struct netlink *netlink, netns_id_list *ids)
{
    begin_request(netlink, RTM_GETNSID, NLM_F_DUMP);
    return netlink_exchange(netlink, collect_id, ids);
}
