// What is done in the namespace at the far end of a link.
#pragma once

#include "datapath/attachment.h"

// Attaches an inner link's sending stub, or both. Does nothing for other links.
void inside_hook(struct attachments *attachments, const struct link *link, bool both);
// Attaches the stubs that the link needs, and removes that of the resolver if it needs it no more.
// `plan` may be NULL. With `replay`, the link has just opened.
void inside_update(struct attachments *attachments, const struct link *link,
                   const struct plan *plan, bool replay);
// False for an inner link that lacks a stub.
bool inside_is_hooked(const struct attachment *attachment, const struct link *link);
// Looks at an inner link's stubs, of which no event tells. Returns whether one has gone.
bool inside_patrol(struct attachments *attachments, const struct link *link);
void inside_remove(const struct netns_opener *opener, const struct link *link);
