#include "compile/port_table.h"

#include <arpa/inet.h>

// A range is the few aligned blocks that tile it.
static void write_span(struct rule_writer *writer, uint32_t id, struct port_span span)
{
    const uint32_t present = 1;
    for (uint32_t first = span.first; first <= span.last;) {
        unsigned bits = __builtin_ctz(first | 1U << 24);
        while (first + (1U << bits) - 1 > span.last)
            bits--;
        struct port_key key = {PORT_KEY_FIXED_BITS + 32 - bits, id, htonl(first)};
        write_rule(writer, PORT_RULES, &key, &present);
        first += 1U << bits;
    }
}

struct port_table *port_table_get(struct port_tables *tables, port_set *ports)
{
    ports_normalise(ports);
    if (!ports->count)
        return NULL;
    struct port_table *table = table_get(&tables->by_ports, ports->items, VEC_BYTES(*ports));
    if (!table) {
        table = NEW(struct port_table);
        struct table_entry *entry =
            table_put(&tables->by_ports, ports->items, VEC_BYTES(*ports), table);
        table->ports = (port_set){(struct port_span *)entry->key, ports->count, 0};
        table->id = ports_are_all(ports) ? TABLE_ALL : tables->next_id++;
        if (table->id != TABLE_ALL)
            VEC_EACH(span, *ports)
                write_span(tables->writer, table->id, *span);
    }
    table->references++;
    return table;
}

void port_table_release(struct port_tables *tables, struct port_table *table)
{
    if (!table || --table->references)
        return;
    tables->writer->garbage |= 1U << PORT_RULES;
    free(table_remove(&tables->by_ports, table->ports.items, VEC_BYTES(table->ports)));
}
