// Sorts Compose files into projects.
#include "manifest/compose.h"

#include "base/dirname.h"
#include "base/text.h"
#include "manifest/compose_project.h"
#include "policy/fields.h"

#define MAX_COMPOSE_FILES 1000

typedef VEC(compose_file_refs) project_list;

bool is_compose_file(const struct node *document)
{
    return !node_member(document, "apiVersion") && !node_member(document, "kind") &&
           (node_member(document, "services") || node_member(document, "networks") ||
            node_member(document, "volumes") || node_member(document, "include"));
}

// Whether it is [docker-]STEM.yaml or .yml.
static bool has_stem(const char *path, const char *stem)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *extension = text_after(text_after(name, "docker-") ?: name, stem);
    return extension && (text_equal(extension, ".yaml") || text_equal(extension, ".yml"));
}

int compose_files_add(struct compose_files *files, const struct origin *origin,
                      const struct node *document, bool is_from_folder)
{
    if (files->all.count == MAX_COMPOSE_FILES)
        return fail_at(origin, document->line, "too many Compose files: the limit is %d",
                       MAX_COMPOSE_FILES);
    int err = check_unique_keys(origin, document, true);
    if (err)
        return err;
    AUTO_FREE char *path = xstrdup(origin->file);
    const char *folder = dirname(path);
    bool is_base = is_from_folder && has_stem(origin->file, "compose");
    struct compose_file file = {
        .origin = *origin,
        .root = tree_copy_node(&files->tree, document),
        .folder = realpath(folder, NULL) ?: xstrdup(folder),
        // In a folder, compose.override.yaml is found before the compose.yaml that it overrides.
        .rank = files->all.count + (is_base ? 0 : MAX_COMPOSE_FILES),
        .is_unasked = is_from_folder && !is_base && !has_stem(origin->file, "compose.override"),
    };
    VEC_PUSH(files->all, file);
    return 0;
}

void compose_files_free(struct compose_files *files)
{
    VEC_EACH(file, files->all)
        free(file->folder);
    VEC_FREE(files->all);
    tree_clear(&files->tree);
}

// Whether Compose could run it with no other file.
static bool stands_alone(const struct compose_file *file)
{
    const struct node *services = node_member(&file->root, "services");
    if (!services || services->type != NODE_MAP)
        return false;
    VEC_EACH(service, *services)
        if (!node_member(service, "image") && !node_member(service, "build") &&
            !node_member(service, "extends"))
            return false;
    return true;
}

static bool have_different_names(const struct compose_file *a, const struct compose_file *b)
{
    const struct node *left = node_member(&a->root, "name"), *right = node_member(&b->root, "name");
    return left && right && left->type < NODE_LIST && right->type < NODE_LIST &&
           !text_equal(left->text, right->text);
}

// NULL if the file starts a project of its own.
static compose_file_refs *project_of(const project_list *projects, const struct compose_file *file)
{
    bool is_whole = stands_alone(file);
    compose_file_refs *found = NULL;
    VEC_EACH(project, *projects) {
        const struct compose_file *first = project->items[0];
        if (text_equal(first->folder, file->folder) &&
            !(is_whole && have_different_names(first, file)))
            found = project;
    }
    return found || is_whole || !projects->count ? found : &projects->items[projects->count - 1];
}

static int by_rank(const void *a, const void *b)
{
    return (int)((const struct compose_file *)a)->rank -
           (int)((const struct compose_file *)b)->rank;
}

int compose_read(struct roster *roster, struct compose_files *files)
{
    project_list projects = {0};
    VEC_SORT(files->all, by_rank);
    VEC_EACH(file, files->all) {
        compose_file_refs *project = project_of(&projects, file);
        if (!project) {
            VEC_PUSH(projects, (compose_file_refs){0});
            project = &projects.items[projects.count - 1];
        } else if (file->is_unasked) {
            ROSTER_WARN(roster,
                        "%s is laid over %s; if it is not meant to be, name each file with -f",
                        file->origin.file, project->items[0]->origin.file);
        }
        VEC_PUSH(*project, file);
    }

    AUTO(compose_networks_free) struct compose_networks networks = {0};
    int err = 0;
    VEC_EACH(members, projects) {
        AUTO(compose_project_free) struct compose_project project = {0};
        err = err ? err : compose_project_merge(&project, members, &roster->manifests->warnings);
        err = err ? err : compose_project_run(&project, roster, &networks);
        VEC_FREE(*members);
    }
    VEC_FREE(projects);
    return err;
}
