#pragma once

#include "model/inventory.h"

// Whether two snapshots say the same, in the same order.
bool inventory_equal(const struct inventory *a, const struct inventory *b);
