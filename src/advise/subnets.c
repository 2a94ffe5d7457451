#include "advise/subnets.h"

#include "advise/address_scope.h"

#define V4_LENGTH(bits) (IP_V4_PREFIX_BITS + (bits))
#define USUAL_V6_LENGTH 64

int cidr_order(const struct cidr *a, const struct cidr *b)
{
    return memcmp(a->base.bytes, b->base.bytes, sizeof(a->base.bytes))
               ?: (int)a->length - (int)b->length;
}

static int by_cidr(const void *a, const void *b)
{
    return cidr_order(a, b);
}

static void keep_outermost(cidr_list *list)
{
    VEC_SORT(*list, by_cidr);
    uint32_t kept = 0;
    VEC_EACH(cidr, *list)
        if (!kept || !cidr_covers(&list->items[kept - 1], cidr))
            list->items[kept++] = *cidr;
    list->count = kept;
}

static struct ip last_address(const struct cidr *cidr)
{
    struct ip last = cidr->base;
    for (unsigned bit = cidr->length; bit < IP_BITS; bit++)
        last.bytes[bit / 8] |= 0x80 >> bit % 8;
    return last;
}

// The inventory has no mask for a bridge, but its gateway and its broadcast address span it.
static struct cidr subnet_of(const struct inventory *inventory, const struct ip *address)
{
    if (!ip_is_v4(address))
        return cidr_make(*address, USUAL_V6_LENGTH);
    struct ip gateway = inventory_gateway(inventory, address);
    for (unsigned length = V4_LENGTH(30); length >= V4_LENGTH(8); length--) {
        struct cidr subnet = cidr_make(*address, length);
        struct ip last = last_address(&subnet);
        if (cidr_contains(&subnet, &gateway) && ip_list_has(&inventory->broadcast_addresses, &last))
            return subnet;
    }
    return cidr_make(*address, V4_LENGTH(24));
}

bool subnets_contain(const cidr_list *subnets, const struct ip *address)
{
    VEC_EACH(subnet, *subnets)
        if (cidr_contains(subnet, address))
            return true;
    return false;
}

cidr_list workload_subnets(const struct inventory *inventory)
{
    cidr_list subnets = {0};
    VEC_EACH(subnet, inventory->inner_subnets)
        VEC_PUSH(subnets, *subnet);
    VEC_EACH(link, inventory->links)
        VEC_EACH(address, (*link)->addresses)
            if (!subnets_contain(&subnets, address))
                VEC_PUSH(subnets, (*link)->kind == HOST_LINK ? cidr_make(*address, IP_BITS)
                                                             : subnet_of(inventory, address));
    keep_outermost(&subnets);
    return subnets;
}

static void add_those_inside(cidr_list *list, const struct cidr *block, const cidr_list *ranges)
{
    VEC_EACH(range, *ranges)
        if (range->length > block->length && cidr_covers(block, range))
            VEC_PUSH(*list, *range);
}

cidr_list exceptions_to(const struct cidr *block, const cidr_list *subnets)
{
    cidr_list exceptions = {0};
    add_those_inside(&exceptions, block, private_ranges());
    add_those_inside(&exceptions, block, subnets);
    keep_outermost(&exceptions);
    return exceptions;
}
