// A proposal as Kubernetes objects.
#pragma once

#include <cjson/cJSON.h>

#include "advise/proposal.h"

// Set `proposal` and `has_comments`, and zero the rest.
struct manifests {
    struct proposal *proposal;
    bool has_comments; // as the YAML writer takes them
    struct table names;
};

void manifests_close(struct manifests *manifests);
// The caller deletes each of these. The last two are NULL for an actor that needs none.
cJSON *manifest_of_default_deny(struct manifests *manifests, const char *namespace);
cJSON *manifest_of_policy(struct manifests *manifests, const struct actor *actor);
cJSON *manifest_of_grant(struct manifests *manifests, const struct actor *actor);
