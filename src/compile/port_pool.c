#include "compile/port_pool.h"

#define RESULT_BITS 14

typedef port_set operation(const port_set *a, const port_set *b);

struct known_result {
    ports_id a, b, result;
    operation *operate;
};

// Takes a normalised set over.
static ports_id intern(struct port_pool *pool, port_set set)
{
    if (!set.count)
        return NO_PORTS;
    ports_id id = (uintptr_t)table_get(&pool->ids, set.items, VEC_BYTES(set));
    if (id) {
        VEC_FREE(set);
        return id;
    }
    id = pool->sets.count;
    table_put(&pool->ids, set.items, VEC_BYTES(set), (void *)(uintptr_t)id);
    VEC_PUSH(pool->sets, set);
    return id;
}

void port_pool_init(struct port_pool *pool)
{
    *pool = (struct port_pool){.results = xcalloc(1U << RESULT_BITS, sizeof(*pool->results))};
    VEC_PUSH(pool->sets, (port_set){0});
    port_set all = {0};
    VEC_PUSH(all, PORT_SPAN(IPPROTO_TCP, 1, UINT16_MAX));
    VEC_PUSH(all, PORT_SPAN(IPPROTO_UDP, 1, UINT16_MAX));
    VEC_PUSH(all, PORT_SPAN(IPPROTO_SCTP, 1, UINT16_MAX));
    intern(pool, all);
}

void port_pool_free(struct port_pool *pool)
{
    VEC_EACH(set, pool->sets)
        VEC_FREE(*set);
    VEC_FREE(pool->sets);
    table_clear(&pool->ids, NULL);
    free(pool->results);
}

ports_id port_pool_take(struct port_pool *pool, port_set *set)
{
    ports_normalise(set);
    ports_id id = intern(pool, ports_common(set, &pool->sets.items[ALL_PORTS]));
    VEC_FREE(*set);
    return id;
}

static port_set sum_of(const port_set *a, const port_set *b)
{
    port_set sum = {0};
    VEC_EACH(span, *a)
        VEC_PUSH(sum, *span);
    VEC_EACH(span, *b)
        VEC_PUSH(sum, *span);
    ports_normalise(&sum);
    return sum;
}

static ports_id combine(struct port_pool *pool, ports_id a, ports_id b, operation *operate)
{
    uint64_t hash = (((uint64_t)a << 32 | b) ^ (uintptr_t)operate) * 0x9e3779b97f4a7c15;
    struct known_result *known = &pool->results[hash >> (64 - RESULT_BITS)];
    if (known->a != a || known->b != b || known->operate != operate) {
        port_set set = operate(&pool->sets.items[a], &pool->sets.items[b]);
        *known = (struct known_result){a, b, intern(pool, set), operate};
    }
    return known->result;
}

ports_id port_pool_either(struct port_pool *pool, ports_id a, ports_id b)
{
    if (a == b || a == ALL_PORTS || b == NO_PORTS)
        return a;
    return a == NO_PORTS || b == ALL_PORTS ? b : combine(pool, a, b, sum_of);
}

ports_id port_pool_both(struct port_pool *pool, ports_id a, ports_id b)
{
    if (a == b || a == NO_PORTS || b == ALL_PORTS)
        return a;
    return a == ALL_PORTS || b == NO_PORTS ? b : combine(pool, a, b, ports_common);
}

ports_id port_pool_without(struct port_pool *pool, ports_id a, ports_id b)
{
    if (a == b || b == ALL_PORTS)
        return NO_PORTS;
    return a == NO_PORTS || b == NO_PORTS ? a : combine(pool, a, b, ports_without);
}
