// Reads policy from files that hold other documents too, for a caller that wants those.
#pragma once

#include "policy/reader.h"
#include "policy/tree.h"

// A document's nodes last until the call returns.
struct other_documents {
    void *context;
    // Takes each object of a kind that is not Bastion's business.
    int (*take)(void *context, const struct origin *origin, const struct node *document,
                const char *api_version, const char *kind);
    // Whether the document is of a format that has no apiVersion and kind.
    bool (*is_untyped)(const struct node *document);
    int (*take_untyped)(void *context, const struct origin *origin, const struct node *document);
};

// As `policy_read`, but with `others` an object may name another namespace than `namespace`.
int policy_read_among(const source_list *sources, const char *namespace,
                      const struct other_documents *others, struct reading *reading,
                      struct error *error);
