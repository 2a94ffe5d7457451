#include "platform/host.h"

#include <linux/rtnetlink.h>
#include <poll.h>

#include "base/text.h"
#include "platform/far_links.h"
#include "platform/rtnetlink.h"

#define ADDRESS_GROUPS (RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR)
#define OWN_GROUPS (RTMGRP_LINK | RTMGRP_TC | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE)
#define TRIES_WHEN_INTERRUPTED 5
#define RETRY_MS 100
#define MAX_EVENT_BATCHES 64

struct host {
    struct loop *loop;
    struct host_listener listener;
    struct host_state state;
    struct netlink *requests, *events;
    // A socket of its own, so that a flood in a container cannot cost us the host's events.
    struct netlink *far_events;
    struct watch watch, far_watch;
    struct far_links *far_links; // NULL unless they are followed
    struct timer retry;
    bool links_stale, routes_stale;
};

static int by_ifindex(const void *a, const void *b)
{
    unsigned left = ((const struct host_link *)a)->ifindex;
    unsigned right = ((const struct host_link *)b)->ifindex;
    return (left > right) - (left < right);
}

struct host_link *host_find_link(const struct host_state *state, unsigned ifindex)
{
    struct host_link key = {.ifindex = ifindex};
    if (!state->links.count)
        return NULL;
    return bsearch(&key, state->links.items, state->links.count, sizeof(key), by_ifindex);
}

struct host_link *host_find_bridge(const struct host_state *state, const char *name)
{
    VEC_EACH(link, state->links)
        if (link->kind == HOST_LINK_BRIDGE && text_equal(link->name, name))
            return link;
    return NULL;
}

const struct far_link *far_link_find(const far_link_list *list, int netns_id, unsigned ifindex)
{
    VEC_EACH(link, *list)
        if (link->end.netns_id == netns_id && link->ifindex == ifindex)
            return link;
    return NULL;
}

static void carry_over(struct host_link *link, const struct host_link *earlier)
{
    link->seen_ns = earlier->seen_ns;
    link->foreign_tc = earlier->foreign_tc;
    link->tc_stale = earlier->tc_stale;
    if (link->carrier_ns && earlier->carrier_ns)
        link->carrier_ns = earlier->carrier_ns;
}

static void link_changed(struct host *host, const struct nlmsghdr *message)
{
    struct host_state *state = &host->state;
    struct host_link link;
    if (!rtnetlink_parse_link(message, &link))
        return;
    struct host_link *known = host_find_link(state, link.ifindex);
    // IPv4 routes go without a word when their link does. A container's link has none.
    if (known && !known->master && (known->up || link.up))
        host->routes_stale = true;

    if (message->nlmsg_type == RTM_DELLINK) {
        if (known)
            VEC_REMOVE(state->links, known - state->links.items);
    } else if (known) {
        if (known->has_xdp && !link.has_xdp)
            host->listener.filters_removed(host->listener.context, link.ifindex);
        carry_over(&link, known);
        *known = link;
        return;
    } else {
        VEC_PUSH(state->links, link);
    }
    VEC_SORT(state->links, by_ifindex);
}

static void tc_changed(struct host *host, const struct nlmsghdr *message)
{
    const struct tcmsg *header = netlink_parse(message, sizeof(*header), NULL, 0);
    struct host_link *link = header ? host_find_link(&host->state, header->tcm_ifindex) : NULL;
    if (!link)
        return;
    link->tc_stale = link->kind == HOST_LINK_VETH;
    if (message->nlmsg_type == RTM_DELQDISC || message->nlmsg_type == RTM_DELTFILTER)
        host->listener.filters_removed(host->listener.context, link->ifindex);
}

static int take_event(const struct nlmsghdr *message, void *context)
{
    struct host *host = context;
    switch (message->nlmsg_type) {
    case RTM_NEWLINK:
    case RTM_DELLINK:
        link_changed(host, message);
        break;
    case RTM_NEWQDISC:
    case RTM_DELQDISC:
    case RTM_NEWTFILTER:
    case RTM_DELTFILTER:
        tc_changed(host, message);
        break;
    case RTM_NEWROUTE:
    case RTM_DELROUTE:
        if (!rtnetlink_bears_on_addresses(message, &host->state))
            return MNL_CB_OK;
        host->routes_stale = true;
        break;
    default:
        return MNL_CB_OK;
    }
    host->listener.changed(host->listener.context);
    return MNL_CB_OK;
}

static void events_ready(void *context, UNUSED uint32_t events)
{
    struct host *host = context;
    if (netlink_receive(host->events, take_event, host) == 0)
        return;
    host->links_stale = true;
    host->listener.changed(host->listener.context);
    host->listener.filters_removed(host->listener.context, 0);
}

static void far_events_ready(void *context, UNUSED uint32_t events)
{
    struct host *host = context;
    netlink_receive(host->far_events, NULL, NULL);
    host->listener.far_address_changed(host->listener.context);
}

static void retry(void *context)
{
    struct host *host = context;
    host->listener.changed(host->listener.context);
}

static int relist_links(struct host *host)
{
    struct host_state found = {0};
    int err = rtnetlink_list_links(host->requests, NO_NETNS, &found);
    if (err) {
        VEC_FREE(found.links);
        return err;
    }
    VEC_EACH(link, found.links) {
        // We may have missed a removal, so the ifindex alone does not say that it is the same.
        const struct host_link *known = host_find_link(&host->state, link->ifindex);
        if (known && text_equal(known->name, link->name) && mac_equal(&known->mac, &link->mac))
            carry_over(link, known);
        link->tc_stale = link->kind == HOST_LINK_VETH;
    }
    VEC_SORT(found.links, by_ifindex);
    VEC_FREE(host->state.links);
    host->state.links = found.links;
    return 0;
}

static int read_what_is_stale(struct host *host)
{
    int err = 0;
    if (host->links_stale) {
        host->routes_stale = true;
        err = relist_links(host);
        host->links_stale = err != 0;
    }
    if (!err && host->routes_stale) {
        err = rtnetlink_read_local_routes(host->requests, &host->state);
        host->routes_stale = err != 0;
    }
    return err ? err : rtnetlink_read_tc(host->requests, &host->state);
}

static void take_waiting_events(struct host *host)
{
    struct pollfd queue = {.fd = netlink_fd(host->events), .events = POLLIN};
    for (int batch = 0; batch < MAX_EVENT_BATCHES && poll(&queue, 1, 0) > 0; batch++)
        events_ready(host, 0);
}

static int refresh_far_links(struct host *host, bool follow, struct error *error)
{
    if (!follow) {
        far_links_free(MOVE(host->far_links));
        return 0;
    }
    int err = host->far_links
                  ? 0
                  : far_links_new(&host->far_links, host->loop, &host->state.far_links,
                                  host->listener.changed, host->listener.context, error);
    if (err)
        return err;
    err = far_links_refresh(host->far_links);
    return err ? fail_system(error, err, "cannot list the links of containers") : 0;
}

void host_refresh(struct host *host, bool follow_far_links)
{
    take_waiting_events(host);
    int err = -EINTR;
    for (int try = 0; try < TRIES_WHEN_INTERRUPTED && err == -EINTR; try++)
        err = read_what_is_stale(host);
    host->state.failure.text[0] = '\0';
    host->state.far_failure.text[0] = '\0';
    if (err)
        fail_system(&host->state.failure, err, "cannot list the host's links and routes");
    if (refresh_far_links(host, follow_far_links, &host->state.far_failure) || err)
        loop_start_timer(host->loop, &host->retry, RETRY_MS);
}

static int open_sockets(struct host *host, struct error *error)
{
    int err = netlink_open(&host->requests, NETLINK_ROUTE, 0, error);
    if (!err)
        err = netlink_open(&host->events, NETLINK_ROUTE, OWN_GROUPS, error);
    if (!err)
        err = netlink_open(&host->far_events, NETLINK_ROUTE, ADDRESS_GROUPS, error);
    return err ? err : netlink_listen_everywhere(host->far_events, error);
}

int host_new(struct host **host, struct loop *loop, struct host_listener listener,
             struct error *error)
{
    struct host *made = NEW(struct host);
    *made = (struct host){
        .loop = loop,
        .listener = listener,
        .watch = {.ready = events_ready, .context = made},
        .far_watch = {.ready = far_events_ready, .context = made},
        .retry = {.expired = retry, .context = made},
        .links_stale = true,
    };
    int err = open_sockets(made, error);
    if (err) {
        host_free(made);
        return err;
    }
    loop_watch(loop, &made->watch, netlink_fd(made->events), EPOLLIN);
    loop_watch(loop, &made->far_watch, netlink_fd(made->far_events), EPOLLIN);
    // Any events that wait are older than the list, and bring it to the same state again.
    if (read_what_is_stale(made))
        host_refresh(made, false);
    *host = made;
    return 0;
}

void host_free(struct host *host)
{
    if (!host)
        return;
    loop_unwatch(host->loop, &host->watch);
    loop_unwatch(host->loop, &host->far_watch);
    loop_stop_timer(host->loop, &host->retry);
    far_links_free(host->far_links);
    netlink_close(host->requests);
    netlink_close(host->events);
    netlink_close(host->far_events);
    VEC_FREE(host->state.links);
    VEC_FREE(host->state.addresses);
    VEC_FREE(host->state.unicast_addresses);
    VEC_FREE(host->state.broadcast_addresses);
    free(host);
}

const struct host_state *host_state(const struct host *host)
{
    return &host->state;
}

bool host_read_far_end(struct host *host, unsigned ifindex, struct far_end *far)
{
    struct host_link *known = host_find_link(&host->state, ifindex), near, peer;
    if (!known || rtnetlink_get_link(host->requests, NO_NETNS, ifindex, &near) ||
        !text_equal(near.name, known->name))
        return false;
    // No event tells of a far end that moves.
    known->netns_id = near.netns_id;
    known->peer_ifindex = near.peer_ifindex;
    if (near.netns_id == NO_NETNS ||
        rtnetlink_get_link(host->requests, near.netns_id, near.peer_ifindex, &peer) ||
        peer.peer_ifindex != ifindex)
        return false;
    *far = (struct far_end){.netns_id = near.netns_id, .mac = peer.mac};
    if (rtnetlink_list_addresses(host->requests, near.netns_id, peer.ifindex, &far->addresses))
        VEC_FREE(far->addresses);
    return true;
}

bool host_has_far_link(struct host *host, int netns_id, unsigned ifindex)
{
    const struct far_link *known = far_link_find(&host->state.far_links, netns_id, ifindex);
    struct host_link link;
    return known && rtnetlink_get_link(host->requests, netns_id, ifindex, &link) == 0 &&
           link.kind == known->kind && link.peer_ifindex == known->parent_ifindex;
}

int host_netns_id(struct host *host, int fd)
{
    int netns_id = NO_NETNS;
    return rtnetlink_get_netns_id(host->requests, fd, &netns_id) ? NO_NETNS : netns_id;
}

void host_name_netns(struct host *host, int fd)
{
    rtnetlink_assign_netns_id(host->requests, fd);
}
