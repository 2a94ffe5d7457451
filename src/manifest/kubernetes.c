// Tells the kinds apart, and finds the pod that each describes.
#include "manifest/kubernetes.h"

#include "base/text.h"
#include "policy/parts.h"
#include "policy/spelling.h"

#define MAX_TEMPLATE_DEPTH 4

struct known_kind {
    const char *name;
    const char *path[MAX_TEMPLATE_DEPTH + 1]; // from the object to its pod
    bool is_service;
};

static const struct known_kind kinds[] = {
    {"Pod"},
    {"Deployment", {"spec", "template"}},
    {"StatefulSet", {"spec", "template"}},
    {"DaemonSet", {"spec", "template"}},
    {"ReplicaSet", {"spec", "template"}},
    {"ReplicationController", {"spec", "template"}},
    {"Job", {"spec", "template"}},
    {"CronJob", {"spec", "jobTemplate", "spec", "template"}},
    {"Service", .is_service = true},
};

// A custom resource's group has a dot, and it may reuse a name, as Knative does with Service.
static const struct known_kind *nearest_kind(const char *api_version, const char *name)
{
    if (strchr(api_version, '.'))
        return NULL;
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (spelling_distance(name, kinds[i].name) <= 1)
            return &kinds[i];
    return NULL;
}

static int read_name(struct kubernetes_object *object, const char *kind, char **name)
{
    const struct node *metadata = node_member(object->document, "metadata");
    const struct node *given = node_member(metadata, "name");
    const char *text = "";
    int err = check_metadata(object->origin, metadata);
    err = err ? err : read_own_namespace(object->origin, metadata, &object->namespace);
    if (!err)
        err = given ? read_object_name(object->origin, given, &text)
                    : read_string(object->origin, node_member(metadata, "generateName"), &text);
    if (err)
        return err;
    *name = xstrndup(text, strlen(text) - text_ends_with(text, "-"));
    if (!**name)
        return fail_at(object->origin, object->document->line, "a %s needs metadata.name", kind);
    return 0;
}

static int read_controller(const struct kubernetes_object *object, const struct known_kind *kind)
{
    const struct node *node = object->document;
    for (const char *const *step = kind->path; *step; step++) {
        const struct node *inner = node_member(node, *step);
        if (!inner || inner->type != NODE_MAP)
            return fail_at(object->origin, (inner ?: node)->line, "%s needs a map \"%s\" here",
                           object->title, *step);
        node = inner;
    }
    return kubernetes_read_pod(object, node);
}

// The answer would otherwise look complete.
static void warn_if_it_matters(struct roster *roster, const struct origin *origin,
                               const struct node *document, const char *kind)
{
    const struct node *template = node_member(node_member(document, "spec"), "template");
    if (text_equal(kind, "Kustomization"))
        ROSTER_WARN(roster, "%s:%u: a Kustomization is not applied; give -f what it builds",
                    origin->file, document->line);
    else if (node_member(node_member(template, "spec"), "containers"))
        ROSTER_WARN(roster, "%s:%u: the pods of this %.80s are left out, as its kind is not read",
                    origin->file, document->line, kind);
}

int kubernetes_read(struct roster *roster, const struct origin *origin, const struct node *document,
                    const char *api_version, const char *kind)
{
    const struct known_kind *known = nearest_kind(api_version, kind);
    if (!known) {
        warn_if_it_matters(roster, origin, document, kind);
        return 0;
    }
    if (!text_equal(known->name, kind))
        return fail_at(origin, (node_member(document, "kind") ?: document)->line,
                       "unknown kind \"%.80s\"; did you mean \"%s\"?", kind, known->name);

    struct kubernetes_object object = {roster, origin, document, roster->namespace};
    AUTO_FREE char *name = NULL;
    int err = check_unique_keys(origin, document, true);
    err = err ? err
              : READ_FIELDS(origin, document, kind, {"apiVersion"}, {"kind"}, {"metadata"},
                            {"spec"}, {"status"});
    err = err ? err : read_name(&object, kind, &name);
    if (err)
        return err;
    AUTO_FREE char *title = xasprintf("%s %s/%s", kind, object.namespace, name);
    object.name = name;
    object.title = title;
    return known->is_service ? kubernetes_read_service(&object) : read_controller(&object, known);
}
