#include "manifest/manifests.h"

#include "manifest/compose.h"
#include "manifest/kubernetes.h"
#include "policy/others.h"

struct survey {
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

static int take_compose_file(void *context, const struct origin *origin,
                             const struct node *document)
{
    struct survey *survey = context;
    return compose_files_add(&survey->compose, origin, document);
}

int manifests_read(struct manifests *manifests, const source_list *sources, const char *namespace,
                   struct error *error)
{
    *manifests = (struct manifests){.world.mode = MODE_STANDARD};
    AUTO(survey_free)
    struct survey survey = {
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
