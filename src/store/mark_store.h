// Keeps the operator's marks on disk and in force.
#pragma once

#include "store/mark.h"

#define MAX_MARKED_NAMES 1024
#define MAX_MARK_LABELS 64

struct mark_enforcer {
    void *context;
    // Puts the store's list in force.
    int (*enforce)(void *context, struct error *error);
};

// A zeroed one has no marks, and may be closed.
struct mark_store {
    mark_list list;
    // Why the last change won't outlast a reboot, or NULL.
    char *limitation;

    struct mark_enforcer enforcer;
    // The second is in the run folder, for a quarantine that the state folder can't take.
    char *path, *fallback_path;
    uint32_t serial; // rises with each change, and so tells which file is the later
};

// Fails if a file is damaged or from a newer version, since going on would lift its marks.
int mark_store_open(struct mark_store *store, const char *state_dir, const char *run_dir,
                    struct mark_enforcer enforcer, struct error *error);
void mark_store_close(struct mark_store *store);

// Replaces a name's labels, on disk and in the kernel, or else changes nothing.
int mark_store_label(struct mark_store *store, const char *namespace, const char *name,
                     const label_set *labels, struct error *error);
// No disk can stop this; see `limitation`. The mark stays even if the kernel refuses it.
int mark_store_quarantine(struct mark_store *store, const char *namespace, const char *name,
                          bool quarantined, struct error *error);
