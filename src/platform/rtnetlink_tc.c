#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include "base/text.h"
#include "platform/platform.h"
#include "platform/rtnetlink.h"

static int note_qdisc(const struct nlmsghdr *message, void *state)
{
    const struct nlattr *attributes[TCA_KIND + 1];
    const struct tcmsg *header =
        netlink_parse(message, sizeof(*header), attributes, ARRAY_SIZE(attributes));
    struct host_link *link = header ? host_find_link(state, header->tcm_ifindex) : NULL;
    const char *kind = netlink_string(attributes[TCA_KIND]);
    if (link && link->tc_stale && !text_equal(kind, "noqueue") && !text_equal(kind, "clsact"))
        link->foreign_tc = true;
    return MNL_CB_OK;
}

static int note_filter(const struct nlmsghdr *message, void *context)
{
    struct host_link *link = context;
    const struct nlattr *attributes[TCA_OPTIONS + 1], *options[TCA_BPF_NAME + 1];
    const struct tcmsg *header =
        netlink_parse(message, sizeof(*header), attributes, ARRAY_SIZE(attributes));
    // One without a handle only heads the filters of a priority.
    if (!header || !header->tcm_handle)
        return MNL_CB_OK;
    netlink_parse_nested(attributes[TCA_OPTIONS], options, ARRAY_SIZE(options));
    if (!text_equal(netlink_string(attributes[TCA_KIND]), "bpf") ||
        !text_after(netlink_string(options[TCA_BPF_NAME]), BASTION_FILTER_PREFIX))
        link->foreign_tc = true;
    return MNL_CB_OK;
}

static int read_filters(struct netlink *netlink, struct host_link *link, uint32_t direction)
{
    struct nlmsghdr *request = netlink_begin(netlink, RTM_GETTFILTER, NLM_F_DUMP);
    struct tcmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
    header->tcm_ifindex = (int)link->ifindex;
    header->tcm_parent = TC_H_MAKE(TC_H_CLSACT, direction);
    return netlink_exchange(netlink, note_filter, link);
}

static int read_qdiscs(struct netlink *netlink, struct host_state *state)
{
    mnl_nlmsg_put_extra_header(netlink_begin(netlink, RTM_GETQDISC, NLM_F_DUMP),
                               sizeof(struct tcmsg));
    int err = netlink_exchange(netlink, note_qdisc, state);
    return err == -EOPNOTSUPP ? 0 : err;
}

int rtnetlink_read_tc(struct netlink *netlink, struct host_state *state)
{
    bool any = false;
    VEC_EACH(link, state->links) {
        link->foreign_tc &= !link->tc_stale;
        any |= link->tc_stale;
    }
    int err = any ? read_qdiscs(netlink, state) : 0;
    VEC_EACH(link, state->links) {
        if (!link->tc_stale)
            continue;
        if (!err)
            err = read_filters(netlink, link, TC_H_MIN_INGRESS);
        if (!err)
            err = read_filters(netlink, link, TC_H_MIN_EGRESS);
        // In doubt, keep the link off the shortcut that would bypass its filters.
        link->foreign_tc |= err != 0;
        link->tc_stale = err != 0;
    }
    return err;
}
