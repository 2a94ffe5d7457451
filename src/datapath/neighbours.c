#include "datapath/neighbours.h"

#include <linux/if_packet.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>

#include "netlink/netlink.h"

// Closing a packet socket waits for an RCU grace period, so this one stays open.
static int packet_socket(void)
{
    static int fd = -1;
    if (fd < 0)
        fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd;
}

static void announce_v4(const struct link *link, const struct ip *address)
{
    struct ether_arp arp = {.ea_hdr = {htons(ARPHRD_ETHER), htons(ETH_P_IP), ETH_ALEN,
                                       sizeof(arp.arp_spa), htons(ARPOP_REQUEST)}};
    memcpy(arp.arp_sha, &link->mac, ETH_ALEN);
    memcpy(arp.arp_spa, address->bytes + IP_V4_OFFSET, sizeof(arp.arp_spa));
    memcpy(arp.arp_tpa, arp.arp_spa, sizeof(arp.arp_tpa));
    struct sockaddr_ll everyone = {AF_PACKET, htons(ETH_P_ARP), (int)link->bridge_ifindex,
                                   .sll_halen = ETH_ALEN};
    memset(everyone.sll_addr, 0xff, ETH_ALEN);
    int fd = packet_socket();
    if (fd >= 0)
        sendto(fd, &arp, sizeof(arp), 0, (struct sockaddr *)&everyone, sizeof(everyone));
}

static void announce_v6(const struct link *link, const struct ip *address)
{
    struct {
        struct nd_neighbor_advert advert;
        struct nd_opt_hdr option;
        struct mac mac;
    } message = {.option = {ND_OPT_TARGET_LINKADDR, 1}, .mac = link->mac};
    message.advert.nd_na_type = ND_NEIGHBOR_ADVERT;
    message.advert.nd_na_flags_reserved = ND_NA_FLAG_OVERRIDE;
    memcpy(&message.advert.nd_na_target, address, sizeof(*address));
    struct sockaddr_in6 all_nodes = {.sin6_family = AF_INET6,
                                     .sin6_addr.s6_addr = {0xff, 0x02, [15] = 1},
                                     .sin6_scope_id = link->bridge_ifindex};
    const int hop_limit = 255;
    AUTO_CLOSE int fd = socket(AF_INET6, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_ICMPV6);
    if (fd >= 0 && !setsockopt(fd, SOL_IPV6, IPV6_MULTICAST_HOPS, &hop_limit, sizeof(hop_limit)))
        sendto(fd, &message, sizeof(message), 0, (struct sockaddr *)&all_nodes, sizeof(all_nodes));
}

static struct ndmsg *neighbour_put(struct nlmsghdr *request, unsigned ifindex,
                                   const struct ip *address)
{
    size_t offset = ip_is_v4(address) ? IP_V4_OFFSET : 0;
    struct ndmsg *entry = mnl_nlmsg_put_extra_header(request, sizeof(*entry));
    entry->ndm_family = offset ? AF_INET : AF_INET6;
    entry->ndm_ifindex = (int)ifindex;
    mnl_attr_put(request, NDA_DST, sizeof(*address) - offset, address->bytes + offset);
    return entry;
}

// Sets the host's own entry, if it has one. That also sends what has queued behind it.
static void correct_host_cache(struct netlink *netlink, const struct link *link,
                               const struct ip *address)
{
    struct nlmsghdr *request = netlink_begin(netlink, RTM_NEWNEIGH, NLM_F_REPLACE);
    neighbour_put(request, link->bridge_ifindex, address)->ndm_state = NUD_STALE;
    mnl_attr_put(request, NDA_LLADDR, sizeof(link->mac), &link->mac);
    netlink_exchange(netlink, NULL, NULL);
}

void announce_link(const struct link *link)
{
    struct netlink *netlink = NULL;
    struct error error;
    if (netlink_open(&netlink, NETLINK_ROUTE, 0, &error))
        return;
    VEC_EACH(address, link->addresses) {
        // A link-local address follows from the MAC, so no cache can be wrong about it.
        if (ip_is_link_local_v6(address))
            continue;
        (ip_is_v4(address) ? announce_v4 : announce_v6)(link, address);
        correct_host_cache(netlink, link, address);
    }
    netlink_close(netlink);
}

// A container that has begun with a scan gets no more of the daemon's time.
#define MAX_QUESTIONS 64

struct questions {
    unsigned ifindex;
    ip_list addresses;
};

static int note_question(const struct nlmsghdr *message, void *context)
{
    struct questions *questions = context;
    const struct nlattr *table[NDA_DST + 1];
    const struct ndmsg *entry = netlink_parse(message, sizeof(*entry), table, ARRAY_SIZE(table));
    if (entry && entry->ndm_ifindex == (int)questions->ifindex &&
        entry->ndm_state == NUD_INCOMPLETE && table[NDA_DST] &&
        questions->addresses.count < MAX_QUESTIONS)
        VEC_PUSH(questions->addresses,
                 ip_from_bytes(entry->ndm_family, mnl_attr_get_payload(table[NDA_DST])));
    return MNL_CB_OK;
}

int replay_questions(unsigned ifindex)
{
    struct netlink *netlink = NULL;
    struct error error;
    int code = netlink_open(&netlink, NETLINK_ROUTE, 0, &error);
    if (code)
        return code;
    struct questions questions = {ifindex};
    mnl_nlmsg_put_extra_header(netlink_begin(netlink, RTM_GETNEIGH, NLM_F_DUMP),
                               sizeof(struct ndmsg));
    code = netlink_exchange(netlink, note_question, &questions);
    // An entry that is reset keeps its queue, and one that is then used asks anew.
    VEC_EACH(address, questions.addresses) {
        neighbour_put(netlink_begin(netlink, RTM_NEWNEIGH, NLM_F_REPLACE), ifindex, address);
        neighbour_put(netlink_append(netlink, RTM_NEWNEIGH, NLM_F_REPLACE), ifindex, address)
            ->ndm_flags = NTF_USE;
        netlink_exchange(netlink, NULL, NULL);
    }
    VEC_FREE(questions.addresses);
    netlink_close(netlink);
    return code;
}
