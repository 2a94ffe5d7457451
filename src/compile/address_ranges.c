#include "compile/address_ranges.h"

static const struct cidr all_v4 = {{{[10] = 0xff, 0xff}}, IP_V4_PREFIX_BITS};
static const struct cidr all_v6 = {0};

static struct ip last_of(const struct cidr *cidr)
{
    struct ip last = cidr->base;
    for (unsigned bit = cidr->length; bit < IP_BITS; bit++)
        last.bytes[bit / 8] |= 0x80 >> (bit % 8);
    return last;
}

// `step` is 1 or -1.
static struct ip neighbour(struct ip address, int step)
{
    for (size_t i = sizeof(address.bytes); i--;) {
        address.bytes[i] += step;
        if (address.bytes[i] != (step > 0 ? 0 : 0xff))
            break;
    }
    return address;
}

static void cut_around(ip_list *starts, const struct cidr *space, const struct cidr *block)
{
    if (!cidr_contains(space, &block->base))
        return;
    struct ip after = neighbour(last_of(block), 1);
    VEC_PUSH(*starts, block->base);
    if (cidr_contains(space, &after))
        VEC_PUSH(*starts, after);
}

static void cut_by_rule(ip_list *starts, const struct cidr *space, const struct rule *rule)
{
    VEC_EACH(peer, rule->peers) {
        if (peer->is_block)
            cut_around(starts, space, &peer->block);
        VEC_EACH(except, peer->except)
            cut_around(starts, space, except);
    }
}

static int by_address(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct ip));
}

static void add_ranges(range_list *ranges, const struct world *world, const struct cidr *space)
{
    ip_list starts = {0};
    VEC_PUSH(starts, space->base);
    VEC_EACH(object, world->objects)
        for (int direction = 0; direction < DIRECTION_COUNT; direction++)
            if (object_is_policy(*object))
                VEC_EACH(rule, (*object)->policy.rules[direction])
                    cut_by_rule(&starts, space, rule);
    VEC_SORT(starts, by_address);
    for (uint32_t i = 0; i < starts.count; i++) {
        const struct ip *start = &starts.items[i];
        if (i + 1 == starts.count)
            VEC_PUSH(*ranges, (struct address_range){*start, last_of(space)});
        else if (!ip_equal(start, start + 1))
            VEC_PUSH(*ranges, (struct address_range){*start, neighbour(start[1], -1)});
    }
    VEC_FREE(starts);
}

range_list address_ranges(const struct world *world)
{
    range_list ranges = {0};
    add_ranges(&ranges, world, &all_v4);
    add_ranges(&ranges, world, &all_v6);
    return ranges;
}
