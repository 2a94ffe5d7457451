// Finds out what is attached in the host's namespace.
#pragma once

#include "datapath/attachment.h"

// Starts a round: looks at links that are new or in doubt, forgets those that are gone, and notes
// others' programs in the inventory.
void survey_links(struct attachments *attachments, struct inventory *inventory);
// Forgets what is on a link, or with 0 on all, so that the next survey looks again.
void survey_doubt(struct attachments *attachments, unsigned ifindex);
// Looks at every hook, since no event tells of a tcx program. Returns whether any has changed.
bool survey_patrol(struct attachments *attachments);
void survey_forget_all(struct attachments *attachments);
