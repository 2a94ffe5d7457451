#include "manifest/compose_service.h"

#include "base/text.h"
#include "policy/bounds.h"
#include "policy/fields.h"
#include "policy/spelling.h"

#define MAX_EXTENDS_DEPTH 16
#define MAX_NETWORKS 64

struct merging {
    const struct compose_layer *layer;
    struct compose_service *service;
};

// Unlike `node_member`, it finds one that is null, which may bear a tag.
static const struct node *any_member(const struct node *map, const char *key)
{
    if (map && map->type == NODE_MAP)
        VEC_EACH(member, *map)
            if (text_equal(member->key, key))
                return member;
    return NULL;
}

// Compose takes a number or a boolean as text too.
static int read_text(const struct compose_layer *layer, const struct node *node, char **text)
{
    const struct origin *origin = &layer->file->origin;
    if (node->type >= NODE_LIST)
        return fail_at(origin, node->line, "%.80s must be text, not a %s", node->key,
                       node->type == NODE_LIST ? "list" : "map");
    return variables_expand(layer->variables, origin, node->line,
                            node->type == NODE_NULL ? "" : node->text, text);
}

int compose_merge_setting(const struct compose_layer *layer, const struct node *map,
                          const char *key, struct setting *setting)
{
    const struct node *node = any_member(map, key);
    if (!node || (node->type == NODE_NULL && !node->tag))
        return 0;
    free(setting->text);
    *setting = (struct setting){.origin = &layer->file->origin, .line = node->line};
    int err = node->tag == TAG_RESET ? 0 : read_text(layer, node, &setting->text);
    if (setting->text && !*setting->text)
        free(MOVE(setting->text));
    return err;
}

static int set_label(const struct merging *merging, unsigned line, const char *key,
                     const char *value)
{
    const struct origin *origin = &merging->layer->file->origin;
    if (!*key)
        return fail_at(origin, line, "a label's key is missing or empty");
    if (merging->service->labels.count == POLICY_MAX_LABELS)
        return fail_at(origin, line, "too many labels: the limit is %d", POLICY_MAX_LABELS);
    labels_set(&merging->service->labels, key, value);
    return 0;
}

static int merge_listed_label(const struct origin *origin, const struct node *item, void *context)
{
    const struct merging *merging = context;
    if (item->type == NODE_MAP)
        return fail_at(origin, item->line, "in a list, write a label as KEY=VALUE");
    AUTO_FREE char *text = NULL;
    int err = read_text(merging->layer, item, &text);
    if (err)
        return err;
    const char *sign = strchrnul(text, '=');
    AUTO_FREE char *key = xstrndup(text, sign - text);
    return set_label(merging, item->line, key, sign + (*sign == '='));
}

static int merge_mapped_label(UNUSED const struct origin *origin, const struct node *member,
                              void *context)
{
    const struct merging *merging = context;
    if (member->tag == TAG_RESET) {
        labels_remove(&merging->service->labels, member->key);
        return 0;
    }
    AUTO_FREE char *value = NULL;
    int err = read_text(merging->layer, member, &value);
    return err ? err : set_label(merging, member->line, member->key, value);
}

// Takes `name` over. `options` may be NULL.
static int attach(const struct merging *merging, struct setting name, const struct node *options)
{
    struct compose_service *service = merging->service;
    uint32_t at = 0;
    while (at < service->networks.count &&
           !text_equal(service->networks.items[at].network.text, name.text))
        at++;
    if (at == service->networks.count)
        VEC_PUSH(service->networks, (struct compose_attachment){name});
    else
        free(name.text);
    if (service->networks.count > MAX_NETWORKS)
        return fail_at(name.origin, name.line, "too many networks: the limit is %d", MAX_NETWORKS);

    struct compose_attachment *attachment = &service->networks.items[at];
    const struct compose_layer *layer = merging->layer;
    int err = compose_merge_setting(layer, options, "ipv4_address", &attachment->ipv4_address);
    return err ? err
               : compose_merge_setting(layer, options, "ipv6_address", &attachment->ipv6_address);
}

// Or all of them, if `name` is NULL.
static void detach(struct compose_service *service, const char *name)
{
    for (uint32_t i = service->networks.count; i--;) {
        struct compose_attachment *attachment = &service->networks.items[i];
        if (name && !text_equal(attachment->network.text, name))
            continue;
        free(attachment->network.text);
        free(attachment->ipv4_address.text);
        free(attachment->ipv6_address.text);
        VEC_REMOVE(service->networks, i);
    }
}

static int merge_listed_network(UNUSED const struct origin *origin, const struct node *item,
                                void *context)
{
    const struct merging *merging = context;
    struct setting name = {NULL, &merging->layer->file->origin, item->line};
    int err = read_text(merging->layer, item, &name.text);
    return err ? err : attach(merging, name, NULL);
}

static int merge_mapped_network(UNUSED const struct origin *origin, const struct node *member,
                                void *context)
{
    const struct merging *merging = context;
    if (member->tag)
        detach(merging->service, member->key);
    if (member->tag == TAG_RESET)
        return 0;
    struct setting name = {xstrdup(member->key), &merging->layer->file->origin, member->line};
    return attach(merging, name, member);
}

// Compose takes a list or a map for the same thing.
static int merge_each(struct merging *merging, const struct node *node, item_reader *merge_listed,
                      item_reader *merge_mapped)
{
    const struct origin *origin = &merging->layer->file->origin;
    if (!node || node->type == NODE_NULL || node->tag == TAG_RESET)
        return 0;
    return node->type == NODE_MAP ? read_map(origin, node, merge_mapped, merging)
                                  : read_list(origin, node, merge_listed, merging);
}

// Compose gains fields often, so only a near miss of one that matters here is refused.
static int check_fields(const struct origin *origin, const struct node *definition)
{
    static const char *const known[] = {"labels", "networks", "network_mode", "container_name",
                                        "extends"};
    VEC_EACH(member, *definition) {
        if (text_equal(member->key, "label_file"))
            return fail_at(origin, member->line, "label_file " IS_NOT_FOLLOWED);
        for (size_t i = 0; i < ARRAY_SIZE(known); i++)
            if (!text_equal(member->key, known[i]) && spelling_distance(member->key, known[i]) <= 1)
                return fail_at(origin, member->line,
                               "unknown field \"%.80s\" in a service; did you mean \"%s\"?",
                               member->key, known[i]);
    }
    return 0;
}

static int merge_fields(struct merging *merging, const struct node *definition)
{
    const struct compose_layer *layer = merging->layer;
    struct compose_service *service = merging->service;
    const struct node *labels = any_member(definition, "labels");
    const struct node *networks = any_member(definition, "networks");
    if (labels && labels->tag)
        labels_free(&service->labels);
    if (networks && networks->tag)
        detach(service, NULL);
    int err = merge_each(merging, labels, merge_listed_label, merge_mapped_label);
    err = err ? err : merge_each(merging, networks, merge_listed_network, merge_mapped_network);
    err =
        err ? err
            : compose_merge_setting(layer, definition, "container_name", &service->container_name);
    err = err ? err
              : compose_merge_setting(layer, definition, "network_mode", &service->network_mode);
    err = err ? err : compose_merge_setting(layer, definition, "scale", &service->replicas);
    return err ? err
               : compose_merge_setting(layer, node_member(definition, "deploy"), "replicas",
                                       &service->replicas);
}

static int find_extended(const struct compose_layer *layer, const struct node *extends,
                         const struct node **base)
{
    const struct origin *origin = &layer->file->origin;
    if (node_member(extends, "file"))
        return fail_at(origin, extends->line, "extends with a file " IS_NOT_FOLLOWED);
    AUTO_FREE char *name = NULL;
    int err = read_text(layer, node_member(extends, "service") ?: extends, &name);
    if (err)
        return err;
    *base = node_member(node_member(&layer->file->root, "services"), name);
    return *base ? 0
                 : fail_at(origin, extends->line, "this file has no service \"%.80s\" to extend",
                           name);
}

static int merge_definition(struct merging *merging, const struct node *definition, unsigned depth)
{
    const struct origin *origin = &merging->layer->file->origin;
    if (depth > MAX_EXTENDS_DEPTH)
        return fail_at(origin, definition->line,
                       "extends goes in a circle, or more than %d levels deep", MAX_EXTENDS_DEPTH);
    const struct node *extends = node_member(definition, "extends"), *base = NULL;
    int err = check_map(origin, definition);
    err = err ? err : check_fields(origin, definition);
    if (!err && extends)
        err = find_extended(merging->layer, extends, &base);
    if (!err && base)
        err = merge_definition(merging, base, depth + 1);
    return err ? err : merge_fields(merging, definition);
}

int compose_service_merge(const struct compose_layer *layer, const struct node *definition,
                          struct compose_service *service)
{
    if (definition->tag)
        compose_service_clear(service);
    if (definition->tag == TAG_RESET)
        service->replicas.text = xstrdup("0");
    if (definition->tag == TAG_RESET || definition->type == NODE_NULL)
        return 0;
    return merge_definition(&(struct merging){layer, service}, definition, 0);
}

void compose_service_clear(struct compose_service *service)
{
    free(MOVE(service->container_name.text));
    free(MOVE(service->network_mode.text));
    free(MOVE(service->replicas.text));
    labels_free(&service->labels);
    detach(service, NULL);
    VEC_FREE(service->networks);
}
