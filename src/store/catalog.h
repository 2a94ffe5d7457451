// Lists of objects that are sorted by kind, namespace and name.
#pragma once

#include "store/store.h"

struct object_name catalog_name(const struct object *object);
void catalog_sort(object_list *catalog);
// NULL if absent.
struct object *catalog_find(const object_list *catalog, struct object_name name);
// Appends the objects of `from` whose names are not in `except`, which alone must be sorted.
void catalog_add_others(object_list *list, const object_list *from, const object_list *except);
// Swaps objects for their twins in `earlier`, so that work cached by serial stays valid. A twin
// says the same at the same place, since explanations cite its lines.
void catalog_keep_twins(object_list *list, const object_list *earlier);
// Whether both hold the very same objects.
bool catalog_equal(const object_list *a, const object_list *b);
