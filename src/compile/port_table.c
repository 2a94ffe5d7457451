#include "compile/port_table.h"

#include <arpa/inet.h>

// A range is the few aligned blocks that tile it.
static void write_span(struct rule_writer *writer, uint32_t id, const struct ruled_span *ruled)
{
    struct port_span span = ruled->ports;
    for (uint32_t first = span.first; first <= span.last;) {
        unsigned bits = __builtin_ctz(first | 1U << 24);
        while (first + (1U << bits) - 1 > span.last)
            bits--;
        struct port_key key = {PORT_KEY_FIXED_BITS + 32 - bits, id, htonl(first)};
        write_rule(writer, PORT_RULES, &key, &ruled->ruling);
        first += 1U << bits;
    }
}

struct port_table *port_table_get(struct port_tables *tables, ruled_ports *ports)
{
    const struct ruled_span all = {PORT_SPAN_ALL, FINAL_ACCEPT};
    ruled_ports_flatten(ports);
    if (!ports->count)
        return NULL;
    struct port_table *table = table_get(&tables->by_ports, ports->items, VEC_BYTES(*ports));
    if (!table) {
        table = NEW(struct port_table);
        struct table_entry *entry =
            table_put(&tables->by_ports, ports->items, VEC_BYTES(*ports), table);
        table->ports = (ruled_ports){(struct ruled_span *)entry->key, ports->count, 0};
        table->id = memcmp(ports->items, &all, sizeof(all)) == 0 ? TABLE_ALL : tables->next_id++;
        if (table->id != TABLE_ALL)
            VEC_EACH(span, *ports)
                write_span(tables->writer, table->id, span);
    }
    table->references++;
    ports->count = 0;
    return table;
}

void port_table_release(struct port_tables *tables, struct port_table *table)
{
    if (!table || --table->references)
        return;
    tables->writer->garbage |= 1U << PORT_RULES;
    free(table_remove(&tables->by_ports, table->ports.items, VEC_BYTES(table->ports)));
}
