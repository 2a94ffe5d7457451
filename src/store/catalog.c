#include "store/catalog.h"

#include "base/text.h"

struct object_name catalog_name(const struct object *object)
{
    return (struct object_name){object->kind, object->namespace, object->name};
}

static int compare_name_to_object(const void *key, const void *item)
{
    const struct object_name *name = key;
    const struct object *object = *(struct object *const *)item;
    if (name->kind != object->kind)
        return name->kind < object->kind ? -1 : 1;
    int order = object->namespace ? strcmp(name->namespace, object->namespace) : 0;
    return order ? order : strcmp(name->name, object->name);
}

static int compare_objects(const void *left, const void *right)
{
    struct object_name name = catalog_name(*(struct object *const *)left);
    return compare_name_to_object(&name, right);
}

void catalog_sort(object_list *catalog)
{
    VEC_SORT(*catalog, compare_objects);
}

struct object *catalog_find(const object_list *catalog, struct object_name name)
{
    if (!catalog->count)
        return NULL;
    struct object **found = bsearch(&name, catalog->items, catalog->count, sizeof(struct object *),
                                    compare_name_to_object);
    return found ? *found : NULL;
}

void catalog_add_others(object_list *list, const object_list *from, const object_list *except)
{
    VEC_EACH(object, *from)
        if (!catalog_find(except, catalog_name(*object)))
            VEC_PUSH(*list, object_ref(*object));
}

void catalog_keep_twins(object_list *list, const object_list *earlier)
{
    VEC_EACH(slot, *list) {
        struct object *object = *slot, *twin = catalog_find(earlier, catalog_name(object));
        if (twin && twin->line == object->line && text_equal(twin->file, object->file) &&
            text_equal(twin->document, object->document)) {
            *slot = object_ref(twin);
            object_unref(object);
        }
    }
}

bool catalog_equal(const object_list *a, const object_list *b)
{
    return a->count == b->count && (!a->count || memcmp(a->items, b->items, VEC_BYTES(*a)) == 0);
}
