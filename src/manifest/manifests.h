// The world that Kubernetes manifests and Compose files describe, for answers without a daemon.
#pragma once

#include "model/service.h"
#include "model/world.h"
#include "policy/reader.h"

#define MANIFEST_MAX_WORKLOADS 10000

struct manifests {
    struct world world; // in standard mode
    service_list services;
    string_list warnings;
};

// `namespace` is for the Kubernetes objects that name none, and may be NULL. Compose files take
// their variables from the environment, and from the `.env` beside them.
int manifests_read(struct manifests *manifests, const source_list *sources, const char *namespace,
                   struct error *error);
// Also after a failure.
void manifests_free(struct manifests *manifests);
