#include "datapath/gate.h"

#include <linux/netfilter/nfnetlink.h>
#include <stdio.h>

#include "base/text.h"
#include "datapath/gate_rules.h"

struct admission {
    bool is_written;
    bool is_wanted; // since the last update
};

typedef VEC(struct gate_key) key_list;

static struct admission *remember(struct gate *gate, const struct gate_key *key)
{
    struct admission *admission = table_get(&gate->open, key, sizeof(*key));
    if (!admission) {
        admission = NEW(struct admission);
        table_put(&gate->open, key, sizeof(*key), admission);
    }
    return admission;
}

void gate_admit(struct gate *gate, unsigned ifindex, const char *name)
{
    struct gate_key key = {ifindex};
    snprintf(key.name, sizeof(key.name), "%s", name);
    if (gate->requests && text_after(name, "veth"))
        remember(gate, &key)->is_wanted = true;
}

static void note_written(void *gate, const struct gate_key *key)
{
    remember(gate, key)->is_written = true;
}

static void admit_all(struct gate *gate)
{
    struct if_nameindex *links = if_nameindex();
    for (const struct if_nameindex *link = links; link && link->if_index; link++)
        gate_admit(gate, link->if_index, link->if_name);
    if (links)
        if_freenameindex(links);
}

static int on_event(const struct nlmsghdr *event, void *context)
{
    struct gate *gate = context;
    if (event->nlmsg_pid != netlink_port(gate->requests) && gate_is_affected(event))
        gate->is_in_place = false;
    return MNL_CB_OK;
}

static void on_events(void *context, UNUSED uint32_t events)
{
    struct gate *gate = context;
    if (netlink_receive(gate->events, on_event, gate))
        gate->is_in_place = false;
    if (!gate->is_in_place && !gate->failure)
        gate->alarm.raise(gate->alarm.context);
}

void gate_open(struct gate *gate, struct loop *loop, struct alarm alarm)
{
    struct error error;
    *gate = (struct gate){loop, alarm, .watch = {on_events, gate}};
    if (netlink_open(&gate->requests, NETLINK_NETFILTER, 0, &error) ||
        netlink_open(&gate->events, NETLINK_NETFILTER, 1 << (NFNLGRP_NFTABLES - 1), &error) ||
        !gate_is_possible(gate->requests, false)) {
        gate_close(gate);
        gate->is_unsupported = true;
        return;
    }
    gate->by_bridge = gate_is_possible(gate->requests, true);
    loop_watch(loop, &gate->watch, netlink_fd(gate->events), EPOLLIN);
    if (!gate_has_rules(gate->requests))
        admit_all(gate);
}

void gate_close(struct gate *gate)
{
    if (gate->watch.active)
        loop_unwatch(gate->loop, &gate->watch);
    netlink_close(MOVE(gate->events));
    netlink_close(MOVE(gate->requests));
    table_clear(&gate->open, free);
}

static bool still_exists(const struct gate_key *key)
{
    char name[IF_NAMESIZE];
    return if_indextoname(key->ifindex, name) ? !strncmp(name, key->name, sizeof(name))
                                              : errno != ENXIO && errno != ENODEV;
}

static int update_set(struct gate *gate)
{
    key_list added = {0}, removed = {0};
    TABLE_EACH(entry, &gate->open) {
        struct admission *admission = entry->value;
        struct gate_key key = *(const struct gate_key *)entry->key;
        if (!admission->is_wanted && !still_exists(&key)) {
            if (admission->is_written)
                VEC_PUSH(removed, key);
            free(table_remove(&gate->open, &key, sizeof(key)));
            continue;
        }
        if (!admission->is_written)
            VEC_PUSH(added, key);
        *admission = (struct admission){.is_written = true};
    }
    int code = gate_change_set(gate->requests, true, added.items, added.count);
    if (!code)
        code = gate_change_set(gate->requests, false, removed.items, removed.count);
    VEC_FREE(added);
    VEC_FREE(removed);
    return code;
}

// The rules come last, so that they never close a link that was open.
static int install(struct gate *gate)
{
    TABLE_EACH(entry, &gate->open)
        ((struct admission *)entry->value)->is_written = false;
    int code = gate_make_set(gate->requests);
    if (!code)
        code = gate_list_set(gate->requests, note_written, gate);
    if (!code)
        code = update_set(gate);
    return code ? code : gate_write_rules(gate->requests, gate->by_bridge);
}

void gate_update(struct gate *gate, const struct inventory *inventory)
{
    if (!gate->requests)
        return;
    VEC_EACH(port, inventory->foreign_ports)
        gate_admit(gate, port->ifindex, port->name);
    gate->failure = gate->is_in_place && !update_set(gate) ? 0 : install(gate);
    gate->is_in_place = !gate->failure;
}

bool gate_leave_closed(struct loop *loop)
{
    struct gate gate;
    gate_open(&gate, loop, (struct alarm){0});
    // One that is there may be a newer version's.
    bool is_closed = gate.requests && gate_has_rules(gate.requests);
    if (!is_closed)
        gate_update(&gate, &(struct inventory){0});
    is_closed |= gate.is_in_place;
    gate_close(&gate);
    return is_closed;
}

int gate_remove(void)
{
    struct netlink *netlink = NULL;
    struct error error;
    if (netlink_open(&netlink, NETLINK_NETFILTER, 0, &error))
        return 0;
    int code = gate_delete_table(netlink);
    netlink_close(netlink);
    // A kernel without nftables has no table either.
    return code == -ENOENT || code == -EOPNOTSUPP || code == -EAFNOSUPPORT ? 0 : code;
}
