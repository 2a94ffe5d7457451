#include "platform/far_links.h"

#include <fcntl.h>
#include <linux/rtnetlink.h>

#include "platform/clock.h"
#include "platform/rtnetlink.h"

#define GROUPS (RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR | 1U << (RTNLGRP_NSID - 1))

struct far_links {
    struct loop *loop;
    far_link_list *list;
    void (*changed)(void *context);
    void *context;
    struct netlink *requests, *events;
    struct watch watch;
    int own_netns;
    netns_id_list stale;
    bool all_stale, differs;
};

static void mark_stale(struct far_links *links, int netns_id)
{
    VEC_EACH(known, links->stale)
        if (*known == netns_id)
            return;
    if (netns_id != NO_NETNS)
        VEC_PUSH(links->stale, netns_id);
}

static int take_event(const struct nlmsghdr *message, void *context)
{
    struct far_links *links = context;
    // A namespace that ends takes its links along without a word.
    bool is_about_id = message->nlmsg_type == RTM_NEWNSID || message->nlmsg_type == RTM_DELNSID;
    mark_stale(links, is_about_id ? rtnetlink_parse_netns_id(message)
                                  : netlink_event_netns(links->events));
    return MNL_CB_OK;
}

static int own_netns_id(struct far_links *links)
{
    int netns_id = NO_NETNS;
    rtnetlink_get_netns_id(links->requests, links->own_netns, &netns_id);
    return netns_id;
}

static bool may_be_inner(const struct host_link *link, int own_id)
{
    if (link->kind == HOST_LINK_VETH)
        return !link->master && link->netns_id != NO_NETNS && link->netns_id != own_id;
    return link->kind == HOST_LINK_MACVLAN || link->kind == HOST_LINK_IPVLAN;
}

static bool same_end(const struct far_end *a, const struct far_end *b)
{
    return mac_equal(&a->mac, &b->mac) && a->addresses.count == b->addresses.count &&
           (!a->addresses.count ||
            memcmp(a->addresses.items, b->addresses.items, VEC_BYTES(a->addresses)) == 0);
}

static int read_namespace(struct far_links *links, int netns_id, far_link_list *found)
{
    struct host_state inside = {0};
    int err = rtnetlink_list_links(links->requests, netns_id, &inside);
    // Only now is it sure to have one: the kernel hands it out to describe a link that leads here.
    int own_id = own_netns_id(links);
    VEC_EACH(link, inside.links) {
        if (err || netns_id == own_id || !may_be_inner(link, own_id))
            continue;
        struct far_link far = {
            .end = {.netns_id = netns_id, .mac = link->mac},
            .ifindex = link->ifindex,
            .parent_ifindex = link->peer_ifindex,
            .parent_netns_id = link->netns_id,
            .kind = link->kind,
            .shuns_siblings = link->shuns_siblings,
        };
        err = rtnetlink_list_addresses(links->requests, netns_id, far.ifindex, &far.end.addresses);
        if (err == -ENODEV) {
            err = 0;
            continue;
        }
        far.seen_ns = far.changed_ns = monotonic_ns();
        VEC_PUSH(*found, far);
    }
    VEC_FREE(inside.links);
    return err;
}

static void empty(far_link_list *list)
{
    VEC_EACH(link, *list)
        VEC_FREE(link->end.addresses);
    VEC_FREE(*list);
}

// Takes over what is in `found`.
static void replace_namespace(struct far_links *links, int netns_id, far_link_list *found)
{
    uint32_t unchanged = 0, removed = 0;
    VEC_EACH(link, *found) {
        const struct far_link *known = far_link_find(links->list, netns_id, link->ifindex);
        if (!known || known->kind != link->kind || known->parent_ifindex != link->parent_ifindex)
            continue;
        link->seen_ns = known->seen_ns;
        if (same_end(&known->end, &link->end)) {
            link->changed_ns = known->changed_ns;
            unchanged++;
        }
    }
    for (uint32_t i = links->list->count; i--;) {
        if (links->list->items[i].end.netns_id != netns_id)
            continue;
        VEC_FREE(links->list->items[i].end.addresses);
        VEC_REMOVE(*links->list, i);
        removed++;
    }
    links->differs |= unchanged != removed || unchanged != found->count;
    VEC_EACH(link, *found)
        VEC_PUSH(*links->list, *link);
    VEC_FREE(*found);
}

static int reread(struct far_links *links, int netns_id)
{
    far_link_list found = {0};
    int err = read_namespace(links, netns_id, &found);
    if (err)
        empty(&found);
    // That is the answer for an id whose namespace is gone.
    if (err && err != -EINVAL)
        return err;
    replace_namespace(links, netns_id, &found);
    return 0;
}

int far_links_refresh(struct far_links *links)
{
    links->all_stale |= netlink_receive(links->events, take_event, links) != 0;
    int err = 0;
    if (links->all_stale) {
        err = rtnetlink_list_netns_ids(links->requests, &links->stale);
        VEC_EACH(link, *links->list)
            mark_stale(links, link->end.netns_id);
        links->all_stale = err != 0;
    }
    // One namespace that cannot be read must not hold up the others.
    for (uint32_t i = links->stale.count; i--;) {
        int failure = reread(links, links->stale.items[i]);
        if (failure)
            err = failure;
        else
            VEC_REMOVE(links->stale, i);
    }
    return err;
}

static void events_ready(void *context, UNUSED uint32_t events)
{
    struct far_links *links = context;
    links->differs = false;
    if (far_links_refresh(links) || links->differs)
        links->changed(links->context);
}

static int open_sockets(struct far_links *links, struct error *error)
{
    links->own_netns = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    if (links->own_netns < 0)
        return fail_errno(error, "cannot open /proc/self/ns/net");
    int err = netlink_open(&links->requests, NETLINK_ROUTE, 0, error);
    if (!err)
        err = netlink_open(&links->events, NETLINK_ROUTE, GROUPS, error);
    return err ? err : netlink_listen_everywhere(links->events, error);
}

int far_links_new(struct far_links **links, struct loop *loop, far_link_list *list,
                  void (*changed)(void *context), void *context, struct error *error)
{
    struct far_links *made = NEW(struct far_links);
    *made = (struct far_links){
        .loop = loop,
        .list = list,
        .changed = changed,
        .context = context,
        .watch = {.ready = events_ready, .context = made},
        .all_stale = true,
    };
    int err = open_sockets(made, error);
    if (err) {
        far_links_free(made);
        return err;
    }
    loop_watch(loop, &made->watch, netlink_fd(made->events), EPOLLIN);
    *links = made;
    return 0;
}

void far_links_free(struct far_links *links)
{
    if (!links)
        return;
    loop_unwatch(links->loop, &links->watch);
    netlink_close(links->requests);
    netlink_close(links->events);
    close_fd(&links->own_netns);
    empty(links->list);
    VEC_FREE(links->stale);
    free(links);
}
