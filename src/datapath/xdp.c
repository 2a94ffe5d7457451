#include "datapath/xdp.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>

#include "datapath/hook.h"

struct link_state {
    unsigned mtu, master, program_id;
};

static struct nlmsghdr *about_link(struct nlmsghdr *request, unsigned ifindex)
{
    struct ifinfomsg *link = mnl_nlmsg_put_extra_header(request, sizeof(*link));
    link->ifi_index = (int)ifindex;
    return request;
}

static int read_state(const struct nlmsghdr *message, void *context)
{
    const struct nlattr *link[IFLA_XDP + 1] = {0}, *xdp[IFLA_XDP_PROG_ID + 1];
    netlink_parse(message, sizeof(struct ifinfomsg), link, ARRAY_SIZE(link));
    netlink_parse_nested(link[IFLA_XDP], xdp, ARRAY_SIZE(xdp));
    *(struct link_state *)context =
        (struct link_state){netlink_u32(link[IFLA_MTU], 0), netlink_u32(link[IFLA_MASTER], 0),
                            netlink_u32(xdp[IFLA_XDP_PROG_ID], 0)};
    return MNL_CB_OK;
}

static int query(struct netlink *netlink, unsigned ifindex, struct link_state *state)
{
    *state = (struct link_state){0};
    about_link(netlink_begin(netlink, RTM_GETLINK, 0), ifindex);
    return netlink_exchange(netlink, read_state, state);
}

static int set_mtu(struct netlink *netlink, unsigned ifindex, unsigned mtu)
{
    mnl_attr_put_u32(about_link(netlink_begin(netlink, RTM_SETLINK, 0), ifindex), IFLA_MTU, mtu);
    return netlink_exchange(netlink, NULL, NULL);
}

// Only a change counts as setting it. Both go in one call, which no kill can cut in two.
int xdp_pin_mtu(struct netlink *netlink, const struct bridge *bridge)
{
    struct link_state state;
    int code = query(netlink, bridge->ifindex, &state);
    if (code || state.mtu == XDP_MTU)
        return code;
    mnl_attr_put_u32(about_link(netlink_begin(netlink, RTM_SETLINK, 0), bridge->ifindex), IFLA_MTU,
                     state.mtu + 1);
    mnl_attr_put_u32(about_link(netlink_append(netlink, RTM_SETLINK, 0), bridge->ifindex), IFLA_MTU,
                     state.mtu);
    return netlink_exchange(netlink, NULL, NULL);
}

// The program comes first and goes last: it is the sign that the MTU is our doing.
int xdp_attach(struct netlink *netlink, const struct kernel *kernel, unsigned ifindex)
{
    struct link_state state;
    int code = query(netlink, ifindex, &state);
    if (!code && state.program_id != kernel->program_ids[PROGRAM_FORWARD])
        code = state.program_id && !program_is_ours(state.program_id)
                   ? -EBUSY
                   : bpf_xdp_attach((int)ifindex, kernel->programs[PROGRAM_FORWARD],
                                    XDP_FLAGS_SKB_MODE, NULL);
    if (!code && state.mtu != XDP_MTU)
        code = set_mtu(netlink, ifindex, XDP_MTU);
    return code ? code : bpf_map_update_elem(kernel->xdp_ports.fd, &ifindex, &ifindex, BPF_ANY);
}

int xdp_detach(struct netlink *netlink, int ports, unsigned ifindex)
{
    struct link_state state, bridge;
    int code = query(netlink, ifindex, &state);
    if (code || !state.program_id || !program_is_ours(state.program_id))
        return code;
    bpf_map_delete_elem(ports, &ifindex);
    if (state.mtu == XDP_MTU && state.master && !query(netlink, state.master, &bridge))
        code = set_mtu(netlink, ifindex, bridge.mtu);
    return code ? code : bpf_xdp_detach((int)ifindex, XDP_FLAGS_SKB_MODE, NULL);
}
