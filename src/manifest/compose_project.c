// Merges a project's files, and finds its name.
#include "manifest/compose_project.h"

#include <ctype.h>

#include "base/text.h"
#include "manifest/compose_service.h"
#include "manifest/env_file.h"
#include "policy/fields.h"

#define PROJECT_VARIABLE "COMPOSE_PROJECT_NAME"

struct merging {
    struct compose_project *project;
    struct compose_layer layer;
};

// Compose drops what a project's name may not have.
static char *normalise_name(const char *written)
{
    char *name = xcalloc(strlen(written) + 1, 1), *end = name;
    for (const unsigned char *at = (const unsigned char *)written; *at; at++)
        if (isalnum(*at) || (end > name && (*at == '-' || *at == '_')))
            *end++ = (char)tolower(*at);
    return name;
}

static int find_name(struct compose_project *project, const compose_file_refs *files)
{
    struct setting written = {0};
    int err = 0;
    VEC_EACH(file, *files) {
        struct compose_layer layer = {&project->variables, *file};
        err = err ? err : compose_merge_setting(&layer, &(*file)->root, "name", &written);
    }
    const struct compose_file *first = files->items[0];
    const char *chosen = variables_get(&project->variables, PROJECT_VARIABLE);
    const char *slash = strrchr(first->folder, '/'), *folder = slash ? slash + 1 : first->folder;
    project->name = normalise_name(chosen && *chosen ? chosen : written.text ?: folder);
    free(written.text);
    if (!err && !*project->name)
        return fail_at(&first->origin, first->root.line,
                       "the project needs a `name` of letters and digits");
    variables_set(&project->variables, PROJECT_VARIABLE, project->name);
    return err;
}

static bool is_service_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._-", *at))
            return false;
    return *name;
}

static int merge_service(const struct origin *origin, const struct node *member, void *context)
{
    const struct merging *merging = context;
    struct compose_project *project = merging->project;
    const char *name = member->key;
    if (!is_service_name(name))
        return fail_at(origin, member->line,
                       "\"%.80s\" cannot be a service: use letters, digits, \".\", \"_\" and \"-\"",
                       name);
    struct compose_service *service = table_get(&project->services_by_name, name, strlen(name));
    if (!service) {
        if (project->services.count == MANIFEST_MAX_WORKLOADS)
            return fail_at(origin, member->line, "too many services: the limit is %d",
                           MANIFEST_MAX_WORKLOADS);
        service = NEW(struct compose_service);
        service->name = (struct setting){xstrdup(name), origin, member->line};
        VEC_PUSH(project->services, service);
        table_put(&project->services_by_name, name, strlen(name), service);
    }
    return compose_service_merge(&merging->layer, member, service);
}

static int merge_network(const struct origin *origin, const struct node *member, void *context)
{
    const struct merging *merging = context;
    const struct compose_layer *layer = &merging->layer;
    struct table *networks = &merging->project->networks;
    struct compose_network *network = table_get(networks, member->key, strlen(member->key));
    if (!network) {
        network = NEW(struct compose_network);
        table_put(networks, member->key, strlen(member->key), network);
    }
    int err = member->type == NODE_NULL ? 0 : check_map(origin, member);
    err = err ? err : compose_merge_setting(layer, member, "name", &network->name);

    // Older files give the name of an external network there.
    const struct node *external = node_member(member, "external");
    if (!err)
        err = external && external->type == NODE_MAP
                  ? compose_merge_setting(layer, external, "name", &network->name)
                  : compose_merge_setting(layer, member, "external", &network->external);
    const struct node *pools = node_member(node_member(member, "ipam"), "config");
    if (pools && pools->type == NODE_LIST)
        VEC_EACH(pool, *pools) {
            const struct node *subnet = node_member(pool, "subnet");
            if (!err && subnet && !(subnet->type == NODE_STRING && strstr(subnet->text, "::")))
                err = compose_merge_setting(layer, pool, "subnet", &network->subnet);
        }
    return err;
}

static int merge_file(struct compose_project *project, const struct compose_file *file)
{
    const struct origin *origin = &file->origin;
    const struct node *include = node_member(&file->root, "include");
    if (include)
        return fail_at(origin, include->line, "include " IS_NOT_FOLLOWED);
    VEC_EACH(member, file->root) {
        const struct node alone = {.items = member, .count = 1, .type = NODE_MAP};
        int err = text_after(member->key, "x-")
                      ? 0
                      : READ_FIELDS(origin, &alone, "a Compose file", {"services"}, {"name"},
                                    {"networks"}, {"volumes"}, {"configs"}, {"secrets"}, {"models"},
                                    {"include"}, {"version"});
        if (err)
            return err;
    }
    struct merging merging = {project, {&project->variables, file}};
    int err = read_map(origin, node_member(&file->root, "networks"), merge_network, &merging);
    return err ? err
               : read_map(origin, node_member(&file->root, "services"), merge_service, &merging);
}

int compose_project_merge(struct compose_project *project, const compose_file_refs *files,
                          string_list *warnings)
{
    const struct compose_file *first = files->items[0];
    project->variables.warnings = warnings;
    int err = env_file_load(&project->variables, first->folder, first->origin.error);
    err = err ? err : find_name(project, files);
    VEC_EACH(file, *files)
        err = err ? err : merge_file(project, *file);
    return err;
}

static void network_free(void *pointer)
{
    struct compose_network *network = pointer;
    free(network->name.text);
    free(network->external.text);
    free(network->subnet.text);
    free(network);
}

void compose_project_free(struct compose_project *project)
{
    VEC_EACH(service, project->services) {
        compose_service_clear(*service);
        free((*service)->name.text);
        free(*service);
    }
    VEC_FREE(project->services);
    table_clear(&project->services_by_name, NULL);
    table_clear(&project->networks, network_free);
    variables_free(&project->variables);
    free(project->name);
}
