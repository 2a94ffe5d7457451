// The objects in force: the administrator's folder, and what `apply` stored.
#pragma once

#include "base/error.h"
#include "model/object.h"

struct store;

// Puts a whole new list of objects in force, or fails and leaves the earlier one in force.
// The store already answers for the new list while this runs.
struct store_enforcer {
    void *context;
    int (*enforce)(void *context, const object_list *objects, struct error *error);
};

enum store_change {
    STORE_CREATED,
    STORE_CONFIGURED,
    STORE_UNCHANGED,
};

struct object_name {
    enum object_kind kind;
    const char *namespace, *name; // a NULL namespace is the default one
};

// Loads both sources, without calling the enforcer. A broken file is a problem, not an error.
// Fails if what was applied can't be read, or if any state is from a newer version.
int store_open(struct store **store, const char *policy_dir, const char *state_dir,
               struct store_enforcer enforcer, struct error *error);
void store_free(struct store *store);

// Sorted by kind, namespace and name.
const object_list *store_objects(const struct store *store);
bool store_is_applied(const struct store *store, const struct object *object);
// False while a file that was broken at start, with no last good copy to go by, is still broken.
bool store_is_complete(const struct store *store);
void store_problems(const struct store *store, string_list *problems);

// Each of these takes effect whole, on disk and in the kernel, or not at all.
// `changes` gets one entry for each object. Both fail with -EPERM rather than change an object of
// the folder, and delete fails with -ENOENT for one that does not exist.
int store_apply(struct store *store, const object_list *objects, bool dry_run,
                enum store_change *changes, struct error *error);
int store_delete(struct store *store, const struct object_name *names, size_t count,
                 struct error *error);
// Rereads the policy folder. Good files take effect even if it fails for a broken one.
int store_reload(struct store *store, struct error *error);
