#include "datapath/hand_back.h"

#include <bpf/bpf.h>
#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nf_conntrack_tcp.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>

#include "base/log.h"
#include "netlink/netlink.h"

// Conntrack's own defaults.
#define TCP_SECONDS (5 * 24 * 3600)
#define UDP_SECONDS 120

struct handing {
    struct kernel *kernel;
    struct netlink *netlink;
    unsigned failed;
    int code;
};

static void put_tuple(struct nlmsghdr *request, uint16_t type, const struct flow_key *key, int from)
{
    struct ip source = from_address(&key->addresses[from]);
    struct ip target = from_address(&key->addresses[!from]);
    size_t offset = ip_is_v4(&source) ? IP_V4_OFFSET : 0, size = sizeof(source) - offset;
    struct nlattr *tuple = mnl_attr_nest_start(request, type);
    struct nlattr *nest = mnl_attr_nest_start(request, CTA_TUPLE_IP);
    mnl_attr_put(request, offset ? CTA_IP_V4_SRC : CTA_IP_V6_SRC, size, source.bytes + offset);
    mnl_attr_put(request, offset ? CTA_IP_V4_DST : CTA_IP_V6_DST, size, target.bytes + offset);
    mnl_attr_nest_end(request, nest);
    nest = mnl_attr_nest_start(request, CTA_TUPLE_PROTO);
    mnl_attr_put_u8(request, CTA_PROTO_NUM, key->protocol);
    mnl_attr_put_u16(request, CTA_PROTO_SRC_PORT, htons(key->ports[from]));
    mnl_attr_put_u16(request, CTA_PROTO_DST_PORT, htons(key->ports[!from]));
    mnl_attr_nest_end(request, nest);
    mnl_attr_nest_end(request, tuple);
}

static void put_tcp_state(struct nlmsghdr *request)
{
    const uint8_t flags = IP_CT_TCP_FLAG_BE_LIBERAL | IP_CT_TCP_FLAG_SACK_PERM;
    const struct nf_ct_tcp_flags liberal = {.flags = flags, .mask = flags};
    struct nlattr *info = mnl_attr_nest_start(request, CTA_PROTOINFO);
    struct nlattr *tcp = mnl_attr_nest_start(request, CTA_PROTOINFO_TCP);
    mnl_attr_put_u8(request, CTA_PROTOINFO_TCP_STATE, TCP_CONNTRACK_ESTABLISHED);
    mnl_attr_put(request, CTA_PROTOINFO_TCP_FLAGS_ORIGINAL, sizeof(liberal), &liberal);
    mnl_attr_put(request, CTA_PROTOINFO_TCP_FLAGS_REPLY, sizeof(liberal), &liberal);
    mnl_attr_nest_end(request, tcp);
    mnl_attr_nest_end(request, info);
}

static bool hand_back(void *context, const void *flow_key)
{
    struct handing *handing = context;
    const struct flow_key *key = flow_key;
    union stored_flow stored;
    const struct flow *flow = &stored.flow;
    bool is_tcp = key->protocol == IPPROTO_TCP;
    if ((!is_tcp && key->protocol != IPPROTO_UDP) ||
        bpf_map_lookup_elem(handing->kernel->flows.fd, key, &stored) || !flow->ends[0].crossed ||
        !flow->ends[1].crossed)
        return true;
    struct nlmsghdr *request = netlink_begin(
        handing->netlink, NFNL_SUBSYS_CTNETLINK << 8 | IPCTNL_MSG_CT_NEW, NLM_F_CREATE);
    struct nfgenmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
    struct ip first = from_address(&key->addresses[0]);
    header->nfgen_family = ip_is_v4(&first) ? AF_INET : AF_INET6;
    put_tuple(request, CTA_TUPLE_ORIG, key, !!flow->client);
    put_tuple(request, CTA_TUPLE_REPLY, key, !flow->client);
    mnl_attr_put_u32(request, CTA_TIMEOUT, htonl(is_tcp ? TCP_SECONDS : UDP_SECONDS));
    mnl_attr_put_u32(request, CTA_STATUS, htonl(IPS_CONFIRMED | IPS_SEEN_REPLY | IPS_ASSURED));
    if (is_tcp)
        put_tcp_state(request);
    int code = netlink_exchange(handing->netlink, NULL, NULL);
    if (code) {
        handing->failed++;
        handing->code = code;
    }
    return true;
}

int hand_back_flows(struct kernel *kernel, struct error *error)
{
    struct handing handing = {kernel};
    // A kernel without conntrack has nothing to be told.
    bool has_conntrack = !netlink_open(&handing.netlink, NETLINK_NETFILTER, 0, error);
    if (has_conntrack)
        kernel_map_filter(&kernel->flows, hand_back, &handing);
    kernel->settings.audit = true;
    kernel->settings.xdp = false;
    int code = kernel_next_generation(kernel);
    // Once more, for the connections that opened during the first pass.
    handing.failed = 0;
    if (has_conntrack)
        kernel_map_filter(&kernel->flows, hand_back, &handing);
    netlink_close(handing.netlink);
    if (handing.failed)
        log_warn("can't hand %u connections back to conntrack: %s", handing.failed,
                 strerror(-handing.code));
    return code ? fail_system(error, code, "can't write the settings map") : 0;
}
