// How objects and workloads stand to each other, for the verbs that report on it.
#pragma once

#include "control/control.h"

unsigned selection_count(const struct world *world, const struct object *object);
// Whether it would match the workload if only the labels that Bastion ignores counted too.
bool selection_needs_ignored_label(const struct world *world, const struct subject *subject,
                                   const struct workload *workload);
// Where the labels of an object that selects nothing would match, or NULL. The caller frees it.
char *selection_hint(const struct world *world, const struct object *object);

// The world as it would be once `applied` is. It borrows the inventory.
void selection_preview(struct world *preview, const struct world *world,
                       const object_list *applied);
void selection_preview_free(struct world *preview);

bool workload_is_unmanaged(const struct world *world, const struct workload *workload);
// NULL for a workload that is protected, or that a Grant leaves unmanaged.
const char *workload_unprotected_reason(const struct control_backend *backend,
                                        const struct workload *workload);
