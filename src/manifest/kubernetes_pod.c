// A Pod, or a controller's template for its pods, as a workload.
#include "base/text.h"
#include "manifest/kubernetes.h"
#include "policy/parts.h"

struct pod_reader {
    const struct kubernetes_object *object;
    struct workload *workload;
};

static int read_container_port(const struct origin *origin, const struct node *item, void *target)
{
    const struct pod_reader *reader = target;
    const char *name = "";
    unsigned number = 0;
    struct named_port port = {0};
    int err = check_map(origin, item);
    err = err ? err : read_string(origin, node_member(item, "name"), &name);
    err = err ? err : read_protocol(origin, node_member(item, "protocol"), &port.protocol);
    err = err ? err
              : read_integer(origin, node_member(item, "containerPort"), 1, UINT16_MAX, &number);
    if (err || !*name)
        return err;
    if (!number) {
        ROSTER_WARN(reader->object->roster, "%s:%u: the port \"%.80s\" has no containerPort",
                    origin->file, item->line, name);
        return 0;
    }
    port.name = xstrdup(name);
    port.port = number;
    VEC_PUSH(reader->workload->named_ports, port);
    return 0;
}

static int read_container(const struct origin *origin, const struct node *item, void *reader)
{
    int err = check_map(origin, item);
    return err ? err : read_list(origin, node_member(item, "ports"), read_container_port, reader);
}

static bool has_text(const struct node *map, const char *key, const char *text)
{
    const struct node *member = node_member(map, key);
    return member && member->type == NODE_STRING && text_equal(member->text, text);
}

// Only a sidecar still runs when the pod is up.
static int read_init_container(const struct origin *origin, const struct node *item, void *reader)
{
    return has_text(item, "restartPolicy", "Always") ? read_container(origin, item, reader) : 0;
}

static int read_owner(const struct origin *origin, const struct node *item, void *target)
{
    struct workload *workload = target;
    bool controls = false;
    const char *name = NULL;
    int err = check_map(origin, item);
    err = err ? err : read_boolean(origin, node_member(item, "controller"), &controls);
    // A node owns its static pods, which are no replicas of each other.
    if (err || !controls || workload->service || has_text(item, "kind", "Node"))
        return err;
    err = read_object_name(origin, node_member(item, "name"), &name);
    if (err || !name)
        return err ? err : fail_at(origin, item->line, "an owner needs a name");
    workload->service = xstrdup(name);
    return 0;
}

static int read_address(const struct origin *origin, const struct node *node, struct link *link)
{
    const char *text = "";
    struct ip address;
    int err = read_string(origin, node, &text);
    if (err || !*text)
        return err;
    if (!ip_parse(text, &address))
        return fail_at(origin, node->line, "\"%.80s\" is not an address", text);
    if (!ip_list_has(&link->addresses, &address))
        VEC_PUSH(link->addresses, address);
    return 0;
}

static int read_listed_address(const struct origin *origin, const struct node *item, void *link)
{
    return read_address(origin, node_member(item, "ip"), link);
}

static int plug_in(const struct pod_reader *reader, const struct node *pod)
{
    const struct kubernetes_object *object = reader->object;
    const struct node *status = node_member(pod, "status");
    const struct node *on_host = node_member(node_member(pod, "spec"), "hostNetwork");
    bool is_on_host = false;
    int err = read_boolean(object->origin, on_host, &is_on_host);
    struct link *link = roster_plug(object->roster, reader->workload, is_on_host ? 0 : POD_NETWORK);
    if (is_on_host)
        ROSTER_WARN(object->roster,
                    "%s:%u: %s has hostNetwork, and NetworkPolicy judges it as an ordinary pod",
                    object->origin->file, on_host->line, object->title);
    // The address of these is the node's, or by now another pod's.
    if (err || is_on_host || has_text(status, "phase", "Succeeded") ||
        has_text(status, "phase", "Failed"))
        return err;
    err = read_address(object->origin, node_member(status, "podIP"), link);
    return err ? err
               : read_list(object->origin, node_member(status, "podIPs"), read_listed_address,
                           link);
}

static int by_port_name(const void *a, const void *b)
{
    return strcmp(((const struct named_port *)a)->name, ((const struct named_port *)b)->name);
}

static int read_spec(struct pod_reader *reader, const struct node *spec)
{
    const struct origin *origin = reader->object->origin;
    int err = check_map(origin, spec);
    err = err ? err : read_list(origin, node_member(spec, "containers"), read_container, reader);
    err = err ? err
              : read_list(origin, node_member(spec, "initContainers"), read_init_container, reader);
    VEC_SORT(reader->workload->named_ports, by_port_name);
    return err;
}

int kubernetes_read_pod(const struct kubernetes_object *object, const struct node *pod)
{
    const struct origin *origin = object->origin;
    struct workload *workload = NULL;
    int err = roster_add(object->roster, origin, object->document->line, object->title, &workload);
    if (err)
        return err;
    workload->namespace = xstrdup(object->namespace);
    workload->name = xstrdup(object->name);
    if (text_after(object->title, "Job ")) {
        labels_set(&workload->labels, "job-name", object->name);
        labels_set(&workload->labels, "batch.kubernetes.io/job-name", object->name);
    }

    struct pod_reader reader = {object, workload};
    const struct node *metadata = node_member(pod, "metadata");
    // Labels that are misspelt or misplaced would silently take the pod out of its policies.
    if (pod != object->document)
        err = READ_FIELDS(origin, pod, "a template", {"metadata"}, {"spec"});
    err = err ? err : check_metadata(origin, metadata);
    err = err ? err : read_labels(origin, node_member(metadata, "labels"), &workload->labels);
    err = err ? err
              : read_list(origin, node_member(metadata, "ownerReferences"), read_owner, workload);
    err = err ? err : read_spec(&reader, node_member(pod, "spec"));
    return err ? err : plug_in(&reader, pod);
}
