#include "unit/compile/fake_maps.h"

#include <errno.h>

static int put(void *context, enum rule_map map, const void *key, UNUSED const void *value)
{
    struct fake_maps *maps = context;
    if (maps->limit && maps->written >= maps->limit)
        return -E2BIG;
    maps->written++;
    if (map == PORT_RULES)
        VEC_PUSH(maps->ports, *(const struct port_key *)key);
    return 0;
}

struct rule_writer fake_writer(struct fake_maps *maps)
{
    return (struct rule_writer){maps, put};
}

bool fake_table_allows(const struct fake_maps *maps, uint32_t table, uint32_t port)
{
    VEC_EACH(key, maps->ports)
        if (key->table == table &&
            (ntohl(key->port) ^ port) >> (PORT_KEY_FIXED_BITS + 32 - key->length) == 0)
            return true;
    return table == TABLE_ALL;
}
