// The address space, cut wherever an ipBlock or one of its exceptions starts or ends.
#pragma once

#include "model/world.h"

struct address_range {
    struct ip first, last;
};

typedef VEC(struct address_range) range_list;

// In order, and IPv4 first. Policy treats all outside addresses of a range alike.
range_list address_ranges(const struct world *world);
