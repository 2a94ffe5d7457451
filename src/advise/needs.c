#include "advise/needs.h"

#include "advise/address_scope.h"
#include "advise/subnets.h"

// More outside addresses than this, on one port or on all together, become a block.
#define MAX_ADDRESSES_OF_PORT 8
#define MAX_ADDRESSES 64
// More separate runs than this among the dynamic ports become all of them.
#define MAX_DYNAMIC_RUNS 16
#define FIRST_DYNAMIC_PORT 32768

// --- Many addresses

typedef VEC(struct need *) need_refs;

static int by_port_and_address(const void *left, const void *right)
{
    const struct need *a = *(const void *const *)left, *b = *(const void *const *)right;
    return (int)a->port - (int)b->port ?: cidr_order(&a->block, &b->block);
}

static bool has_many_addresses(struct need *const *needs, uint32_t count, size_t most)
{
    struct table seen = {0};
    for (uint32_t i = 0; i < count && seen.count <= most; i++)
        table_put(&seen, &needs[i]->block.base, sizeof(struct ip), &seen);
    bool has_many = seen.count > most;
    table_clear(&seen, NULL);
    return has_many;
}

// Leaves only those that are to be widened.
static void keep_crowded(need_refs *needs)
{
    bool all_crowded = has_many_addresses(needs->items, needs->count, MAX_ADDRESSES);
    uint32_t kept = 0;
    VEC_SORT(*needs, by_port_and_address);
    for (uint32_t start = 0, end = 0; start < needs->count; start = end) {
        bool is_crowded = false;
        for (; end < needs->count && needs->items[end]->port == needs->items[start]->port; end++)
            is_crowded |= needs->items[end]->is_many;
        is_crowded |= has_many_addresses(needs->items + start, end - start, MAX_ADDRESSES_OF_PORT);
        for (uint32_t i = start; i < end; i++)
            if (is_crowded || (all_crowded && (uint16_t)needs->items[i]->port != DNS_PORT))
                needs->items[kept++] = needs->items[i];
    }
    needs->count = kept;
}

// The smallest of whole bytes that holds them all, within the range.
static struct cidr block_around(const need_refs *needs, const struct cidr *range)
{
    const struct ip *first = &needs->items[0]->block.base;
    struct cidr block = cidr_make(*first, ip_is_v4(first) ? IP_BITS - 8 : IP_BITS / 2);
    VEC_EACH(need, *needs) {
        if ((*need)->is_many)
            return *range;
        while (!cidr_contains(&block, &(*need)->block.base))
            block = cidr_make(*first, block.length - 8);
    }
    return block.length > range->length ? block : *range;
}

struct range_needs {
    struct cidr range;
    need_refs needs;
};

static void widen(struct range_needs *group)
{
    keep_crowded(&group->needs);
    if (!group->needs.count)
        return;
    struct cidr block = private_range_of(&group->range.base)
                            ? block_around(&group->needs, &group->range)
                            : group->range;
    VEC_EACH(need, group->needs) {
        (*need)->block = block;
        (*need)->is_dns = false;
    }
}

// Each private range and each version's internet is counted by itself. The host, and whoever
// shares a subnet with workloads, stay exact.
static void widen_addresses(need_list *needs, const struct inventory *inventory,
                            const cidr_list *subnets)
{
    VEC(struct range_needs) groups = {0};
    VEC_EACH(need, *needs) {
        const struct ip *address = &need->block.base;
        if (need->actor || is_guarded_address(inventory, address) ||
            subnets_contain(subnets, address))
            continue;
        const struct cidr *private = private_range_of(address);
        struct cidr range = private ? *private : public_range_of(address);
        if (!cidr_contains(&range, address))
            continue;
        uint32_t at = 0;
        while (at < groups.count && cidr_order(&groups.items[at].range, &range))
            at++;
        if (at == groups.count)
            VEC_PUSH(groups, (struct range_needs){range});
        VEC_PUSH(groups.items[at].needs, need);
    }
    VEC_EACH(group, groups) {
        widen(group);
        VEC_FREE(group->needs);
    }
    VEC_FREE(groups);
}

// --- Many ports

static struct port_span dynamic_span(uint8_t protocol)
{
    return PORT_SPAN(protocol, FIRST_DYNAMIC_PORT, UINT16_MAX);
}

bool span_is_dynamic(struct port_span span)
{
    struct port_span dynamic = dynamic_span(span.first >> 16);
    return span.first == dynamic.first && span.last == dynamic.last;
}

static void widen_ports(port_set *ports)
{
    uint32_t runs = 0;
    for (uint32_t i = 0, count = ports->count; i < count; i++) {
        struct port_span dynamic = dynamic_span(ports->items[i].first >> 16);
        runs = i && ports->items[i - 1].first >= dynamic.first ? runs + 1 : 1;
        if (runs == MAX_DYNAMIC_RUNS + 1)
            VEC_PUSH(*ports, dynamic);
    }
    ports_normalise(ports);
}

// --- Peers

// Workloads come before addresses.
static int peer_order(const struct actor *a, const struct cidr *a_block, const struct actor *b,
                      const struct cidr *b_block)
{
    if (a && b)
        return (int)a->index - (int)b->index;
    return a || b ? !a - !b : cidr_order(a_block, b_block);
}

static int by_peer(const void *left, const void *right)
{
    const struct need *a = left, *b = right;
    return peer_order(a->actor, &a->block, b->actor, &b->block);
}

int port_set_order(const port_set *a, const port_set *b)
{
    for (uint32_t i = 0; i < a->count && i < b->count; i++) {
        int order = (int)a->items[i].first - (int)b->items[i].first
                        ?: (int)a->items[i].last - (int)b->items[i].last;
        if (order)
            return order;
    }
    return (int)a->count - (int)b->count;
}

static int by_ports_and_peer(const void *left, const void *right)
{
    const struct allowance *a = left, *b = right;
    return port_set_order(&a->ports, &b->ports)
               ?: peer_order(a->actor, &a->block, b->actor, &b->block);
}

allowance_list allowances_for(need_list *needs, const struct inventory *inventory,
                              const cidr_list *subnets)
{
    widen_addresses(needs, inventory, subnets);
    VEC_SORT(*needs, by_peer);
    allowance_list allowances = {0};
    VEC_EACH(need, *needs) {
        if (!allowances.count || by_peer(need - 1, need))
            VEC_PUSH(allowances, (struct allowance){need->actor, need->block});
        struct allowance *last = &allowances.items[allowances.count - 1];
        VEC_PUSH(last->ports, (struct port_span){need->port, need->port});
        last->is_dns |= need->is_dns;
    }
    VEC_EACH(allowance, allowances) {
        ports_normalise(&allowance->ports);
        // A rule that names the host lifts its guard, so it gets no port that was not used.
        if (allowance->actor || !is_guarded_address(inventory, &allowance->block.base))
            widen_ports(&allowance->ports);
    }
    VEC_SORT(allowances, by_ports_and_peer);
    return allowances;
}

void allowance_list_free(allowance_list *allowances)
{
    VEC_EACH(allowance, *allowances)
        VEC_FREE(allowance->ports);
    VEC_FREE(*allowances);
}
