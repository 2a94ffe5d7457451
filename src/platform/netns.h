// Finds network namespaces among the files that they are mounted on.
#pragma once

#include "platform/host.h"

// Gives the namespace an id if it has none. NO_NETNS if the file is no namespace.
int netns_id_at(struct host *host, const char *path);
// These return a descriptor of the namespace with that id, or a negative errno.
int netns_open_among(struct host *host, const char *folder, int netns_id);
// Tries that file first, and then the others in its folder, where an overlay's is.
int netns_open_near(struct host *host, const char *path, int netns_id);
