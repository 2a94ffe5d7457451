#include "manifest/manifests.h"

#include "manifest/compose.h"
#include "manifest/kubernetes.h"
#include "policy/others.h"

struct survey {
    const source_list *sources;
    struct roster roster;
    struct compose_files compose;
};

static void survey_free(struct survey *survey)
{
    inventory_free(survey->roster.inventory);
    table_clear(&survey->roster.claims, free);
    compose_files_free(&survey->compose);
}

static int take_object(void *context, const struct origin *origin, const struct node *document,
                       const char *api_version, const char *kind)
{
    struct survey *survey = context;
    return kubernetes_read(&survey->roster, origin, document, api_version, kind);
}

static bool is_from_folder(const source_list *sources, const struct origin *origin)
{
    VEC_EACH(source, *sources)
        if (source->name == origin->file)
            return source->is_from_folder;
    return false;
}

static int take_compose_file(void *context, const struct origin *origin,
                             const struct node *document)
{
    struct survey *survey = context;
    return compose_files_add(&survey->compose, origin, document,
                             is_from_folder(survey->sources, origin));
}

static bool selects_any(const struct world *world, const struct object *object)
{
    VEC_EACH(workload, world->inventory->workloads)
        if (world_selects(world, object, *workload))
            return true;
    return false;
}

// Most often it lacks a namespace, while Compose's containers are in their project's.
static void warn_of_idle_policies(struct roster *roster)
{
    const struct world *world = &roster->manifests->world;
    VEC_EACH(each, world->objects) {
        const struct object *object = *each;
        if (object_is_policy(object) && !selects_any(world, object))
            ROSTER_WARN(roster, "%s:%u: %s %s selects no workload%s%s", object->file, object->line,
                        object_kind_name(object->kind), object->name,
                        object->namespace ? " in the namespace " : "", object->namespace ?: "");
    }
}

int manifests_read(struct manifests *manifests, const source_list *sources, const char *namespace,
                   struct error *error)
{
    *manifests = (struct manifests){.world.mode = MODE_STANDARD};
    AUTO(survey_free)
    struct survey survey = {
        .sources = sources,
        .roster = {.manifests = manifests,
                   .inventory = NEW(struct inventory),
                   .namespace = namespace ?: DEFAULT_NAMESPACE,
                   .networks = POD_NETWORK},
    };
    struct other_documents others = {&survey, take_object, is_compose_file, take_compose_file};
    struct reading reading = {0};
    int err = policy_read_among(sources, namespace, &others, &reading, error);
    err = err ? err : compose_read(&survey.roster, &survey.compose);
    if (!err) {
        VEC_SORT(survey.roster.inventory->workloads, workload_order);
        world_set_inventory(&manifests->world, MOVE(survey.roster.inventory));
        world_set_objects(&manifests->world, &reading.objects);
        warn_of_idle_policies(&survey.roster);
    }
    object_list_free(&reading.objects);
    return err;
}

void manifests_free(struct manifests *manifests)
{
    world_free(&manifests->world);
    service_list_free(&manifests->services);
    string_list_free(&manifests->warnings);
}
