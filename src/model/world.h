// Everything that a verdict depends on.
#pragma once

#include "base/table.h"
#include "model/inventory.h"
#include "model/object.h"

enum mode {
    MODE_AUDIT,
    MODE_STANDARD,
    MODE_STRICT,
    MODE_COUNT,
};

struct world {
    enum mode mode;
    struct inventory *inventory;
    object_list objects;
    struct table namespace_labels; // name to label_set
};

const char *mode_name(enum mode mode);

// Takes the inventory over.
void world_set_inventory(struct world *world, struct inventory *inventory);
void world_set_objects(struct world *world, const object_list *objects);
void world_free(struct world *world);

// For that of a workload that has gone. It lasts until the inventory or the objects are set again.
void world_add_namespace(struct world *world, const char *name);
// Of a namespace that a workload or a Namespace object names; NAMESPACE_NAME_LABEL is always set.
const label_set *world_namespace_labels(const struct world *world, const char *namespace);
bool world_subject_matches(const struct world *world, const struct subject *subject,
                           const struct workload *workload);
// Whether a policy or grant applies to the workload.
bool world_selects(const struct world *world, const struct object *object,
                   const struct workload *workload);
// NULL for a kind that has none.
const struct subject *object_subject(const struct object *object);
