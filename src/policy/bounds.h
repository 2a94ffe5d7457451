// Limits on input, well above real use. docs/policy.md states them.
#pragma once

#define MEBIBYTE (1 << 20)

// A file must keep within these two also once its aliases are expanded.
#define POLICY_MAX_FILE_SIZE (16 << 20)
#define POLICY_MAX_VALUES 1000000

#define POLICY_MAX_DEPTH 64
#define POLICY_MAX_LABELS 1000

// For all that is read together, and for all that is stored.
#define POLICY_MAX_TOTAL_SIZE (64 << 20)
#define POLICY_MAX_OBJECTS 10000
