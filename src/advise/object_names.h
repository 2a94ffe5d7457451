// Names for generated objects that Kubernetes takes, and that stay the same from run to run.
#pragma once

#include "base/table.h"

// `taken` holds the names given so far, with their scope; it starts zeroed. `scope` is a namespace,
// or empty for a cluster-wide object. `qualifier` may be NULL. The caller frees the name.
char *object_name_new(struct table *taken, const char *scope, const char *qualifier,
                      const char *name);
bool object_name_is_taken(const struct table *taken, const char *scope, const char *name);
