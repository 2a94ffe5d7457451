// Ports and their rulings in the kernel. Equal lists share one table.
#pragma once

#include "base/table.h"
#include "compile/rule_writer.h"
#include "compile/ruled_ports.h"

struct port_table {
    uint32_t id, references;
    ruled_ports ports; // borrowed from the key of `by_ports`
};

struct port_tables {
    struct table by_ports;
    uint32_t next_id;
    struct rule_writer *writer;
};

// Empties `ports`, and returns a reference to their table; NULL if there are none.
struct port_table *port_table_get(struct port_tables *tables, ruled_ports *ports);
// `table` may be NULL.
void port_table_release(struct port_tables *tables, struct port_table *table);

static inline uint32_t port_table_id(const struct port_table *table)
{
    return table ? table->id : TABLE_NONE;
}
