#include "datapath/socket_list.h"

#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>

#include "netlink/netlink.h"

#define STATE_ESTABLISHED 1
#define STATE_TIME_WAIT 6
#define STATE_CLOSE 7
#define STATE_LISTEN 10

// A server may have closed its listener. But only a client counts its SYN as an acknowledged byte.
static enum socket_role role_by_counters(const struct tcp_info *tcp, uint32_t queued)
{
    uint64_t in_flight = queued - tcp->tcpi_notsent_bytes;
    uint64_t extra =
        tcp->tcpi_bytes_acked + in_flight - (tcp->tcpi_bytes_sent - tcp->tcpi_bytes_retrans);
    if (tcp->tcpi_state != STATE_ESTABLISHED || extra > 1)
        return ROLE_UNCLEAR;
    return extra ? ROLE_CLIENT : ROLE_SERVER;
}

bool is_server_socket(const struct socket_info *socket, const port_set *listening)
{
    return socket->role == ROLE_UNCLEAR
               ? ports_contain(listening, socket->protocol, socket->local_port)
               : socket->role == ROLE_SERVER;
}

struct listing {
    void (*each)(void *context, const struct socket_info *socket);
    void *context;
    uint8_t protocol;
};

static int read_socket(const struct nlmsghdr *message, void *context)
{
    const struct listing *listing = context;
    const struct nlattr *table[INET_DIAG_CGROUP_ID + 1];
    const struct inet_diag_msg *socket =
        netlink_parse(message, sizeof(*socket), table, ARRAY_SIZE(table));
    if (!socket)
        return MNL_CB_OK;
    struct socket_info info = {ip_from_bytes(socket->idiag_family, socket->id.idiag_src),
                               ip_from_bytes(socket->idiag_family, socket->id.idiag_dst),
                               ntohs(socket->id.idiag_sport), ntohs(socket->id.idiag_dport),
                               listing->protocol};
    info.cookie = (uint64_t)socket->id.idiag_cookie[1] << 32 | socket->id.idiag_cookie[0];
    netlink_copy(table[INET_DIAG_SKV6ONLY], &info.is_v6_only, sizeof(info.is_v6_only));
    netlink_copy(table[INET_DIAG_CGROUP_ID], &info.cgroup, sizeof(info.cgroup));
    struct tcp_info tcp = {0};
    size_t size = table[INET_DIAG_INFO] ? mnl_attr_get_payload_len(table[INET_DIAG_INFO]) : 0;
    if (size && listing->protocol == IPPROTO_TCP)
        memcpy(&tcp, mnl_attr_get_payload(table[INET_DIAG_INFO]),
               size < sizeof(tcp) ? size : sizeof(tcp));
    info.role = role_by_counters(&tcp, socket->idiag_wqueue);
    listing->each(listing->context, &info);
    return MNL_CB_OK;
}

int list_sockets(enum socket_choice choice,
                 void (*each)(void *context, const struct socket_info *socket), void *context)
{
    static const uint8_t kinds[][2] = {{AF_INET, IPPROTO_TCP},
                                       {AF_INET6, IPPROTO_TCP},
                                       {AF_INET, IPPROTO_UDP},
                                       {AF_INET6, IPPROTO_UDP}};
    struct netlink *netlink = NULL;
    struct error error;
    int code = netlink_open(&netlink, NETLINK_SOCK_DIAG, 0, &error);
    for (size_t i = 0; i < ARRAY_SIZE(kinds) && !code; i++) {
        struct nlmsghdr *request = netlink_begin(netlink, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP);
        struct inet_diag_req_v2 *wanted = mnl_nlmsg_put_extra_header(request, sizeof(*wanted));
        wanted->sdiag_family = kinds[i][0];
        wanted->sdiag_protocol = kinds[i][1];
        uint32_t listening = 1U << (kinds[i][1] == IPPROTO_TCP ? STATE_LISTEN : STATE_CLOSE);
        wanted->idiag_states = choice == ALL_SOCKETS ? ~(1U << STATE_TIME_WAIT) : listening;
        wanted->idiag_ext = 1U << (INET_DIAG_INFO - 1);
        code =
            netlink_exchange(netlink, read_socket, &(struct listing){each, context, kinds[i][1]});
        // The kernel may be unable to list one protocol.
        if (code == -ENOENT && i > 0)
            code = 0;
    }
    netlink_close(netlink);
    return code;
}
