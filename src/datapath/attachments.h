// Keeps the programs on every link that needs them, in an order that opens and cuts nothing.
#pragma once

#include "datapath/attachment.h"

// Without `is_closing`, as in audit mode, there is no gate.
int attachments_open(struct attachments *attachments, struct loop *loop, struct alarm alarm,
                     bool is_closing, struct error *error);
void attachments_close(struct attachments *attachments);

// These follow a survey.
// Closes what is new, and leaves the rest to the programs that it has, or to none.
void attachments_close_new(struct attachments *attachments, const struct inventory *inventory);
// Comes before a commit, since a new inner link's record lets its sockets go.
void attachments_close_inner(struct attachments *attachments, const struct inventory *inventory);
// `plan` is NULL where the maps were left as they are.
void attachments_update(struct attachments *attachments, const struct inventory *inventory,
                        const struct plan *plan);

// Whether no daemon has hooked this host's containers yet.
bool attachments_is_first_start(const struct attachments *attachments);
// Why the link is not as it should be, or NULL.
const char *attachments_failure(const struct attachments *attachments, unsigned ifindex);
bool attachments_have_failures(const struct attachments *attachments);
bool attachments_have_outdated(const struct attachments *attachments);
