#include "netlink/netlink.h"

#include <assert.h>
#include <string.h>
#include <sys/socket.h>

#include "base/mem.h"

// The kernel never makes a part of a dump larger than this.
#define ANSWER_SIZE 32768
#define EVENT_QUEUE_BYTES (4 << 20)
#define EVENTS_PER_TURN 256

struct netlink {
    struct mnl_socket *socket;
    struct nlmsghdr *last; // in `request`
    int event_netns;
    alignas(struct nlmsghdr) char request[NETLINK_REQUEST_SIZE];
    alignas(struct nlmsghdr) char answer[ANSWER_SIZE];
};

static void enlarge_queue(int fd)
{
    int size = EVENT_QUEUE_BYTES;
    if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
        (void)setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
}

int netlink_open(struct netlink **netlink, int bus, unsigned groups, struct error *error)
{
    struct mnl_socket *socket = mnl_socket_open2(bus, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (!socket)
        return fail_errno(error, "cannot open netlink bus %d", bus);
    if (mnl_socket_bind(socket, groups, MNL_SOCKET_AUTOPID)) {
        int err = fail_errno(error, "cannot bind to netlink bus %d", bus);
        mnl_socket_close(socket);
        return err;
    }
    if (groups)
        enlarge_queue(mnl_socket_get_fd(socket));
    // Without this, dumps ignore their filters. Only the routing bus knows it.
    int on = 1;
    if (bus == NETLINK_ROUTE)
        (void)mnl_socket_setsockopt(socket, NETLINK_GET_STRICT_CHK, &on, sizeof(on));
    *netlink = NEW(struct netlink);
    (*netlink)->socket = socket;
    return 0;
}

void netlink_close(struct netlink *netlink)
{
    if (netlink)
        mnl_socket_close(netlink->socket);
    free(netlink);
}

int netlink_fd(const struct netlink *netlink)
{
    return mnl_socket_get_fd(netlink->socket);
}

uint32_t netlink_port(const struct netlink *netlink)
{
    return mnl_socket_get_portid(netlink->socket);
}

static size_t request_length(const struct netlink *netlink)
{
    if (!netlink->last)
        return 0;
    size_t length = (char *)mnl_nlmsg_get_payload_tail(netlink->last) - netlink->request;
    assert(length <= sizeof(netlink->request));
    return length;
}

struct nlmsghdr *netlink_begin(struct netlink *netlink, uint16_t type, uint16_t flags)
{
    // libmnl leaves the padding of attributes as it finds it.
    memset(netlink->request, 0, request_length(netlink));
    netlink->last = NULL;
    return netlink_append(netlink, type, flags);
}

struct nlmsghdr *netlink_append(struct netlink *netlink, uint16_t type, uint16_t flags)
{
    struct nlmsghdr *message = mnl_nlmsg_put_header(netlink->request + request_length(netlink));
    message->nlmsg_type = type;
    message->nlmsg_flags = NLM_F_REQUEST | flags;
    netlink->last = message;
    return message;
}

// Reads one datagram from the kernel into `answer`. Returns its length or a negative errno.
static int read_datagram(struct netlink *netlink)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct sockaddr_nl sender = {0};
    struct iovec data = {.iov_base = netlink->answer, .iov_len = sizeof(netlink->answer)};
    struct msghdr header = {
        .msg_name = &sender,
        .msg_namelen = sizeof(sender),
        .msg_iov = &data,
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof(control),
    };
    ssize_t length = recvmsg(netlink_fd(netlink), &header, 0);
    if (length < 0)
        return -errno;
    if (header.msg_flags & MSG_TRUNC)
        return -EMSGSIZE;
    netlink->event_netns = NETLINK_OWN_NETNS;
    const struct cmsghdr *note = CMSG_FIRSTHDR(&header);
    if (note && note->cmsg_level == SOL_NETLINK && note->cmsg_type == NETLINK_LISTEN_ALL_NSID)
        memcpy(&netlink->event_netns, CMSG_DATA(note), sizeof(netlink->event_netns));
    // A process can send to a group too, and so pose as the kernel.
    return sender.nl_pid == 0 ? (int)length : 0;
}

struct reading {
    mnl_cb_t each; // NULL once it has asked to stop
    void *context;
    int result;
};

static int read_message(struct reading *reading, const struct nlmsghdr *message)
{
    if (message->nlmsg_flags & NLM_F_DUMP_INTR)
        return -EINTR;
    // Both start with the outcome.
    if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE) {
        if (mnl_nlmsg_get_payload_len(message) < sizeof(int))
            return 0;
        int outcome = *(const int *)mnl_nlmsg_get_payload(message);
        return outcome < 0 ? outcome : 0;
    }
    if (message->nlmsg_type < NLMSG_MIN_TYPE || !reading->each)
        return 0;
    errno = 0;
    int verdict = reading->each(message, reading->context);
    if (verdict != MNL_CB_OK)
        reading->each = NULL;
    if (verdict == MNL_CB_ERROR)
        return errno ? -errno : -EBADMSG;
    return 0;
}

// Returns false when nothing more can be read.
static bool read_next(struct netlink *netlink, struct reading *reading)
{
    int length = read_datagram(netlink);
    if (length == -EAGAIN)
        return false;
    if (length < 0) {
        reading->result = reading->result ? reading->result : length;
        return length == -ENOBUFS || length == -EMSGSIZE;
    }
    for (const struct nlmsghdr *message = (const struct nlmsghdr *)netlink->answer;
         !reading->result && mnl_nlmsg_ok(message, length);
         message = mnl_nlmsg_next(message, &length))
        reading->result = read_message(reading, message);
    return true;
}

// The kernel answers within the call that sends, and makes each further part of a dump within
// the call that reads. So an empty queue is the end, and no answer is left for the next request.
int netlink_exchange(struct netlink *netlink, mnl_cb_t each, void *context)
{
    if (mnl_socket_sendto(netlink->socket, netlink->request, request_length(netlink)) < 0)
        return -errno;
    struct reading reading = {.each = each, .context = context};
    while (read_next(netlink, &reading))
        continue;
    return reading.result;
}

int netlink_listen_everywhere(struct netlink *netlink, struct error *error)
{
    int on = 1;
    if (mnl_socket_setsockopt(netlink->socket, NETLINK_LISTEN_ALL_NSID, &on, sizeof(on)))
        return fail_errno(error, "cannot listen to other network namespaces");
    return 0;
}

int netlink_receive(struct netlink *netlink, mnl_cb_t each, void *context)
{
    // After a loss, enough turns to empty a full queue.
    const unsigned turns_to_drain = 2 * EVENT_QUEUE_BYTES / 256;
    struct reading reading = {.each = each, .context = context};
    for (unsigned turn = 0; turn < (reading.result ? turns_to_drain : EVENTS_PER_TURN); turn++)
        if (!read_next(netlink, &reading))
            break;
    return reading.result;
}

int netlink_event_netns(const struct netlink *netlink)
{
    return netlink->event_netns;
}
