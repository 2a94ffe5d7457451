// The kinds of object that Bastion reads. A new one needs a reader and a row in kinds.c.
#pragma once

#include "model/object.h"
#include "policy/tree.h"

// Fills in an object that already has its name and namespace. After a failure the object is only
// fit to be released.
typedef int kind_reader(const struct origin *origin, const struct node *document,
                        struct object *object);

kind_reader read_network_policy, read_cluster_policy, read_grant, read_namespace;

struct kind {
    enum object_kind id;
    const char *api_version;
    const char *twin_version; // has the same fields, and is stored as `api_version`; or NULL
    const char *plural, *short_name;
    bool namespaced;
    bool common_name; // unrelated API groups have a kind of this name too
    kind_reader *read;
};

// Gives NULL for a kind that is not Bastion's business. Fails for one whose author would expect it
// to be enforced, when it would not be.
int kind_identify(const struct origin *origin, unsigned line, const char *api_version,
                  const char *name, const struct kind **kind);
const struct kind *kind_of(enum object_kind id);
