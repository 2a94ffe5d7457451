// Closes a container's veth before it exists, and so before any program can be attached to it: an
// nftables table drops the frames of such links until the daemon lets them through.
#pragma once

#include "base/loop.h"
#include "base/table.h"
#include "model/inventory.h"

// Asks for a reconcile.
struct alarm {
    void *context;
    void (*raise)(void *context);
};

struct gate {
    struct loop *loop;
    struct alarm alarm;
    struct netlink *requests, *events;
    struct watch watch;
    struct table open;   // by gate_key
    bool is_in_place;    // the kernel has the table, with just those links
    bool by_bridge;      // the kernel can match a bridge's name
    bool is_unsupported; // by this kernel
    int failure;
};

// Links that are there before the gate is, stay open.
void gate_open(struct gate *gate, struct loop *loop, struct alarm alarm);
void gate_close(struct gate *gate);

// A link stays open for as long as it exists. That takes effect with `gate_update`.
void gate_admit(struct gate *gate, unsigned ifindex, const char *name);
// Lets through what is on others' bridges too.
void gate_update(struct gate *gate, const struct inventory *inventory);

// Puts the table in place, for a daemon that can't start. Returns whether it is.
bool gate_leave_closed(struct loop *loop);
// Removes the table, if there is one.
int gate_remove(void);
