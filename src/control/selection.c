#include "control/selection.h"

#include "base/text.h"

#define NAMESPACE_LABEL "bastion.namespace"
#define COMPOSE_PROJECT_LABEL "com.docker.compose.project"
#define MAX_HINTED_NAMESPACES 3

unsigned selection_count(const struct world *world, const struct object *object)
{
    unsigned count = 0;
    VEC_EACH(workload, world->inventory->workloads)
        count += world_selects(world, object, *workload);
    return count;
}

// The namespace that its ignored labels would put it in, or NULL.
static const char *claimed_namespace(const struct workload *workload)
{
    const char *named = labels_get(&workload->ignored_labels, NAMESPACE_LABEL);
    if (named || labels_get(&workload->labels, NAMESPACE_LABEL))
        return named;
    return labels_get(&workload->ignored_labels, COMPOSE_PROJECT_LABEL);
}

static bool namespace_could_match(const struct world *world, const struct subject *subject,
                                  const struct workload *workload)
{
    const char *claimed = claimed_namespace(workload);
    if (claimed && subject->namespace && text_equal(claimed, subject->namespace))
        return true;
    struct subject any_pod = *subject;
    any_pod.pods = (selector){0};
    return world_subject_matches(world, &any_pod, workload);
}

// One requirement at a time, since a sharer's label may have the same key as one of the owner's.
static bool labels_could_match(const selector *pods, const struct workload *workload)
{
    VEC_EACH(requirement, *pods) {
        selector one = {.items = requirement, .count = 1};
        bool by_ignored = labels_get(&workload->ignored_labels, requirement->key) &&
                          selector_matches(&one, &workload->ignored_labels);
        if (!by_ignored && !selector_matches(&one, &workload->labels))
            return false;
    }
    return true;
}

bool selection_needs_ignored_label(const struct world *world, const struct subject *subject,
                                   const struct workload *workload)
{
    return workload->ignored_labels.count && namespace_could_match(world, subject, workload) &&
           labels_could_match(&subject->pods, workload) &&
           !world_subject_matches(world, subject, workload);
}

static void append(char **list, const char *item)
{
    AUTO_FREE char *before = *list;
    *list = before ? xasprintf("%s, %s", before, item) : xstrdup(item);
}

static char *hint_at_namespaces(const struct world *world, const struct subject *subject)
{
    struct subject anywhere = {.pods = subject->pods,
                               .skips_host_network = subject->skips_host_network};
    AUTO_FREE char *names = NULL;
    const char *previous = NULL;
    unsigned count = 0;
    VEC_EACH(each, world->inventory->workloads) {
        const struct workload *workload = *each;
        if ((previous && text_equal(previous, workload->namespace)) ||
            !world_subject_matches(world, &anywhere, workload))
            continue;
        previous = workload->namespace;
        if (++count > MAX_HINTED_NAMESPACES) {
            append(&names, "and more");
            break;
        }
        append(&names, workload->namespace);
    }
    return names ? xasprintf("its labels match in namespace%s %s", count > 1 ? "s" : "", names)
                 : NULL;
}

char *selection_hint(const struct world *world, const struct object *object)
{
    VEC_EACH(workload, world->inventory->workloads)
        if (selection_needs_ignored_label(world, object_subject(object), *workload))
            return xasprintf("%s/%s matches only by a label of its image or of a container that "
                             "shares its network, and those do not count",
                             (*workload)->namespace, (*workload)->name);
    return hint_at_namespaces(world, object_subject(object));
}

static void add_new_objects(object_list *merged, struct table *titles, const object_list *objects)
{
    VEC_EACH(object, *objects) {
        AUTO_FREE char *title = object_title(*object);
        if (!table_get(titles, title, strlen(title)))
            VEC_PUSH(*merged, object_ref(*object));
        table_put(titles, title, strlen(title), *object);
    }
}

void selection_preview(struct world *preview, const struct world *world, const object_list *applied)
{
    AUTO(object_list_free) object_list merged = {0};
    struct table titles = {0};
    add_new_objects(&merged, &titles, applied);
    add_new_objects(&merged, &titles, &world->objects);
    table_clear(&titles, NULL);
    *preview = (struct world){.mode = world->mode, .inventory = world->inventory};
    world_set_objects(preview, &merged);
}

void selection_preview_free(struct world *preview)
{
    preview->inventory = NULL;
    world_free(preview);
}

bool workload_is_unmanaged(const struct world *world, const struct workload *workload)
{
    VEC_EACH(object, world->objects)
        if ((*object)->kind == KIND_GRANT && (*object)->grant.unmanaged &&
            world_selects(world, *object, workload))
            return true;
    return workload->unmanaged;
}

const char *workload_unprotected_reason(const struct control_backend *backend,
                                        const struct workload *workload)
{
    if (workload_is_unmanaged(backend->world, workload))
        return NULL;
    return workload->unprotected ? workload->unprotected
                                 : backend->unprotected(backend->context, workload);
}
