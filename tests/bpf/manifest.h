// Writes a cluster's objects as JSON. The caller frees the text.
#pragma once

#include "bpf/cluster.h"

char *policy_manifest(const struct api_policy *policy, unsigned number);
char *namespace_manifest(const char *name, const struct labels *labels);
