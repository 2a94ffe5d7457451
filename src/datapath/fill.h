// How full the kernel's maps are, from counts that are kept anyway. No map is walked.
#pragma once

#include "datapath/rules.h"
#include "observe/measures.h"

uint64_t fill_of_flows(const struct kernel *kernel);
map_fill_list fill_of_maps(const struct rules *rules);
