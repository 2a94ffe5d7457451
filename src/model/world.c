#include "model/world.h"

#include <assert.h>

#include "base/text.h"

const char *mode_name(enum mode mode)
{
    static const char *const names[MODE_COUNT] = {"audit", "standard", "strict"};
    return names[mode];
}

static void free_label_set(void *labels)
{
    labels_free(labels);
    free(labels);
}

static void index_namespace(struct world *world, const char *name, const label_set *written)
{
    if (table_get(&world->namespace_labels, name, strlen(name)))
        return;
    label_set *labels = NEW(label_set);
    if (written)
        labels_set_all(labels, written);
    labels_set(labels, NAMESPACE_NAME_LABEL, name);
    table_put(&world->namespace_labels, name, strlen(name), labels);
}

void world_add_namespace(struct world *world, const char *name)
{
    index_namespace(world, name, NULL);
}

static void index_namespaces(struct world *world)
{
    table_clear(&world->namespace_labels, free_label_set);
    VEC_EACH(object, world->objects)
        if ((*object)->kind == KIND_NAMESPACE)
            index_namespace(world, (*object)->name, &(*object)->namespace_labels);
    if (!world->inventory)
        return;
    VEC_EACH(workload, world->inventory->workloads)
        index_namespace(world, (*workload)->namespace, NULL);
    VEC_EACH(workload, world->inventory->coming_capturers)
        index_namespace(world, (*workload)->namespace, NULL);
}

void world_set_inventory(struct world *world, struct inventory *inventory)
{
    inventory_free(world->inventory);
    world->inventory = inventory;
    index_namespaces(world);
}

void world_set_objects(struct world *world, const object_list *objects)
{
    object_list held = {0};
    VEC_EACH(object, *objects)
        VEC_PUSH(held, object_ref(*object));
    object_list_free(&world->objects);
    world->objects = held;
    index_namespaces(world);
}

void world_free(struct world *world)
{
    inventory_free(MOVE(world->inventory));
    object_list_free(&world->objects);
    table_clear(&world->namespace_labels, free_label_set);
}

const label_set *world_namespace_labels(const struct world *world, const char *namespace)
{
    const label_set *labels = table_get(&world->namespace_labels, namespace, strlen(namespace));
    assert(labels);
    return labels;
}

bool world_subject_matches(const struct world *world, const struct subject *subject,
                           const struct workload *workload)
{
    const char *namespace = workload->namespace;
    if ((subject->namespace && !text_equal(subject->namespace, namespace)) ||
        (subject->skips_host_network && workload_is_on_host(workload)))
        return false;
    return selector_matches(&subject->pods, &workload->labels) &&
           (!subject->namespaces.count ||
            selector_matches(&subject->namespaces, world_namespace_labels(world, namespace)));
}

const struct subject *object_subject(const struct object *object)
{
    if (object_is_policy(object))
        return &object->policy.subject;
    return object->kind == KIND_GRANT ? &object->grant.subject : NULL;
}

bool world_selects(const struct world *world, const struct object *object,
                   const struct workload *workload)
{
    const struct subject *subject = object_subject(object);
    return subject && world_subject_matches(world, subject, workload);
}
