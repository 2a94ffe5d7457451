#include "advise/address_scope.h"

#include "compile/rights.h"

#define V4(a, b, length) {{{[10] = 0xff, 0xff, a, b}}, IP_V4_PREFIX_BITS + (length)}

const cidr_list *private_ranges(void)
{
    static struct cidr ranges[] = {
        V4(10, 0, 8),    V4(100, 64, 10),  V4(127, 0, 8), V4(169, 254, 16),
        V4(172, 16, 12), V4(192, 168, 16), {{{0xfc}}, 7}, {{{0xfe, 0x80}}, 10},
    };
    static const cidr_list list = {ranges, ARRAY_SIZE(ranges)};
    return &list;
}

const struct cidr *private_range_of(const struct ip *address)
{
    const cidr_list *ranges = private_ranges();
    VEC_EACH(range, *ranges)
        if (cidr_contains(range, address))
            return range;
    return NULL;
}

struct cidr public_range_of(const struct ip *address)
{
    static const struct cidr v4 = V4(0, 0, 0), v6 = {{{0x20}}, 3};
    return ip_is_v4(address) ? v4 : v6;
}

bool is_group_address(const struct inventory *inventory, const struct ip *address)
{
    if (!ip_is_v4(address))
        return address->bytes[0] == 0xff;
    return address->bytes[IP_V4_OFFSET] >= 224 ||
           ip_list_has(&inventory->broadcast_addresses, address);
}

bool is_guarded_address(const struct inventory *inventory, const struct ip *address)
{
    return is_metadata_address(address) || inventory_is_host_address(inventory, address);
}
