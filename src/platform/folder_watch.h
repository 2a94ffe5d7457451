// Tells when something is made or removed in any of a changing set of folders.
#pragma once

#include "base/loop.h"

struct folder_watch;

// `changed` must not call back.
struct folder_watch *folder_watch_new(struct loop *loop, void (*changed)(void *context),
                                      void *context);
void folder_watch_free(struct folder_watch *watch);

// Watches a folder, and for its own coming and going. Call it before looking into the folder.
// Returns 0 or a negative errno.
int folder_watch_add(struct folder_watch *watch, const char *path);
// Stops watching those that were not added since the last sweep.
void folder_watch_sweep(struct folder_watch *watch);
