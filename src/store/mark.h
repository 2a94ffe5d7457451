// What an operator has put on a name: labels, and quarantine. The name is a container's or a
// service's, so a mark outlasts any one container.
#pragma once

#include "base/error.h"
#include "model/inventory.h"

#define MARK_MAX_KEY_SIZE 253
#define MARK_MAX_VALUE_SIZE 253

struct mark {
    char *namespace, *name;
    label_set labels;
    bool quarantined;
};

// Sorted by namespace and name.
typedef VEC(struct mark) mark_list;

void mark_free(struct mark *mark);
void mark_list_free(mark_list *marks);
// Returns false if a name is there twice.
bool mark_list_sort(mark_list *marks);
// NULL if there is none, or if `name` is NULL.
struct mark *mark_find(const mark_list *marks, const char *namespace, const char *name);
// A copy of that name's mark, or an empty one.
struct mark mark_copy_of(const mark_list *marks, const char *namespace, const char *name);
// Puts `mark` in the list, unless it is empty, and leaves in it what its name had before.
void mark_swap(mark_list *marks, struct mark *mark);

// Whether an operator may set that label.
int mark_check_label(const char *key, const char *value, struct error *error);

bool mark_covers(const struct mark *mark, const struct workload *workload);
// Sets the operator's labels of a workload in `labels`. Its own mark overrides its service's.
void marks_add_labels(const mark_list *marks, const struct workload *workload, label_set *labels);
// For a snapshot that is fresh from the platform.
void marks_apply(const mark_list *marks, struct inventory *inventory);
