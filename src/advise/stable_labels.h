// Chooses the labels by which generated policy knows a workload.
#pragma once

#include "advise/cast.h"

typedef VEC(const struct label *) label_refs;

// The fewest labels that should outlast the container, that all of its replicas have, and that
// together no actor of its namespace has but its twins. Empty if there are none. `twins` is as
// `find_twins` makes it. The caller frees the list, here and below.
label_refs stable_labels_of(const struct cast *cast, const struct actor *actor,
                            const uint32_t *twins);
// The container's name as a label, where nothing else will do. May be empty too.
label_refs name_label_of(const struct cast *cast, const struct actor *actor);
// What to call the policy that has these labels for a selector. The caller frees it.
char *name_for_selector(const label_refs *labels, const struct actor *actor, bool has_twins);
// Adds bytes that are the same for actors that only fleeting labels tell apart. Returns false for
// a service, whose replicas are one actor already, and for one that has no other labels.
bool add_lasting_labels(struct buffer *out, const struct actor *actor);
