// Follows the interfaces of other network namespaces that have no end in the host's. It sees each
// namespace that has an id in ours, as every one does to which an interface was moved from here.
#pragma once

#include "platform/host.h"

struct far_links;

// Keeps `list` up to date, and empties it when freed. `changed` must not call back.
int far_links_new(struct far_links **links, struct loop *loop, far_link_list *list,
                  void (*changed)(void *context), void *context, struct error *error);
void far_links_free(struct far_links *links);
// Takes in all that has happened until now. Returns 0 or a negative errno.
int far_links_refresh(struct far_links *links);
