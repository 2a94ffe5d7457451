// Chooses the labels by which generated policy knows a workload.
#pragma once

#include "advise/cast.h"

typedef VEC(const struct label *) label_refs;

// The fewest labels that should outlast the container, that all of its replicas have, and that
// together no other actor of its namespace has. Empty if there are none. The caller frees the list.
label_refs stable_labels_of(const struct cast *cast, const struct actor *actor);
