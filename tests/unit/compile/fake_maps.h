// Stands in for the kernel's rule maps.
#pragma once

#include "compile/port_table.h"

struct fake_maps {
    VEC(struct port_key) ports;
    unsigned written; // to any map
    unsigned limit;   // past which a write fails, as in a full map; 0 for none
};

struct rule_writer fake_writer(struct fake_maps *maps);
// `port` is protocol << 16 | port.
bool fake_table_allows(const struct fake_maps *maps, uint32_t table, uint32_t port);
