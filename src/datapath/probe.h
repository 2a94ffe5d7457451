// `bastiond --probe`
#pragma once

#include <stdio.h>

// Lists what this kernel can do. Returns whether that is enough to enforce policy.
bool probe_kernel(FILE *out);
