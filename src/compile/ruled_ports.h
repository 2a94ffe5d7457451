// Ports with the ruling that each has: the content of a port table.
#pragma once

#include "bastion/maps.h"
#include "model/ports.h"

struct ruled_span {
    struct port_span ports;
    ruling ruling;
};

// Add spans in any order, then flatten before any other call.
typedef VEC(struct ruled_span) ruled_ports;

// Lists whose rulings are joined. Entries may be NULL.
struct ruled_lists {
    const ruled_ports *items[3];
};

// Gives `ports` that ruling, and empties it. A fragment's tail has no port, so it gets the ruling
// too, unless that denies only some ports.
void ruled_ports_take(ruled_ports *list, port_set *ports, ruling given);
// Sorts the spans, and joins the rulings of those that overlap.
void ruled_ports_flatten(ruled_ports *list);

// The first port from `port` on that they allow, or TAIL_PORT if there is none.
uint32_t ruled_lists_next_allowed(const struct ruled_lists *lists, uint32_t port);
