#include "model/container.h"

#include "base/text.h"
#include "model/ports.h"

#define NAME_LABEL "bastion.name"
#define NAMESPACE_LABEL "bastion.namespace"
#define PORT_LABEL_PREFIX "bastion.port."
#define SWARM_SERVICE_LABEL "com.docker.swarm.service.name"

// The engine merges the two sets, so a label with the image's own value counts as inherited.
static bool is_own(const label_set *labels, const label_set *image_labels, const char *key)
{
    const char *value = labels_get(labels, key), *inherited = labels_get(image_labels, key);
    return value && !(inherited && text_equal(value, inherited));
}

// Compose also puts some of these on the images that it builds. It sets each on every container,
// so the value is never the image's choice.
static bool is_always_set_by_compose(const char *key)
{
    static const char *const keys[] = {COMPOSE_LABEL("project"), COMPOSE_LABEL("service"),
                                       COMPOSE_LABEL("version"), COMPOSE_LABEL("oneoff")};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (text_equal(key, keys[i]))
            return true;
    return false;
}

static void ignore_label(struct workload *workload, const char *key, const char *value)
{
    const char *counted = labels_get(&workload->labels, key);
    if (!counted || !text_equal(counted, value))
        labels_set(&workload->ignored_labels, key, value);
}

static void sort_out_labels(struct workload *workload, const label_set *labels,
                            const label_set *image_labels)
{
    bool by_compose = is_own(labels, image_labels, COMPOSE_LABEL("config-hash")) ||
                      is_own(labels, image_labels, COMPOSE_LABEL("oneoff"));
    labels_set(&workload->labels, NAME_LABEL, workload->name);
    VEC_EACH(label, *labels) {
        bool counts = is_own(labels, image_labels, label->key) ||
                      (by_compose && is_always_set_by_compose(label->key));
        if (counts && !text_equal(label->key, NAME_LABEL))
            labels_set(&workload->labels, label->key, label->value);
        else
            ignore_label(workload, label->key, label->value);
    }
}

static const char *namespace_of(const label_set *labels)
{
    const char *chosen = labels_get(labels, NAMESPACE_LABEL);
    const char *project = labels_get(labels, COMPOSE_LABEL("project"));
    if (chosen && chosen[0])
        return chosen;
    return project && project[0] ? project : "default";
}

// Labels are sorted, and so the ports are too.
static void name_ports(struct workload *workload, string_list *problems)
{
    VEC_EACH(label, workload->labels) {
        const char *name = text_after(label->key, PORT_LABEL_PREFIX);
        struct named_port port = {0};
        if (!name)
            continue;
        if (name[0] && port_parse(label->value, &port.protocol, &port.port)) {
            port.name = xstrdup(name);
            VEC_PUSH(workload->named_ports, port);
            continue;
        }
        VEC_PUSH(*problems,
                 xasprintf("%s/%s: the label %.100s=%.100s names no port; write it as "
                           "bastion.port.NAME=8080 or =53/udp",
                           workload->namespace, workload->name, label->key, label->value));
    }
}

void container_identify(struct workload *workload, const char *name, const label_set *labels,
                        const label_set *image_labels, string_list *problems)
{
    workload->name = xstrdup(name);
    sort_out_labels(workload, labels, image_labels);
    workload->namespace = xstrdup(namespace_of(&workload->labels));
    const char *service = labels_get(&workload->labels, COMPOSE_LABEL("service"))
                              ?: labels_get(&workload->labels, SWARM_SERVICE_LABEL);
    workload->service = service && service[0] ? xstrdup(service) : NULL;
    name_ports(workload, problems);
}

void container_add_sharer(struct workload *workload, const char *name, const label_set *labels)
{
    VEC_EACH(label, *labels)
        ignore_label(workload, label->key, label->value);
    ignore_label(workload, NAME_LABEL, name);
}
