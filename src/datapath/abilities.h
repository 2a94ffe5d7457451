// What the programs must be told about this kernel before they load.
#pragma once

#include <stdint.h>

#include "bastion/maps.h"

bool can_hook_cgroups(void);
// Of the calling thread's network namespace. 0 if unknown.
uint64_t own_netns_cookie(void);

// False, and all 0, without BTF.
bool find_kernel_offsets(uint32_t offsets[KERNEL_FIELD_COUNT]);
