#include "base/text.h"
#include "manifest/kubernetes.h"
#include "policy/parts.h"

static int read_service_port(const struct origin *origin, const struct node *item, void *context)
{
    struct service *service = context;
    const struct node *protocol = NULL, *own = NULL, *target = NULL;
    struct service_port port = {0};
    unsigned number = 0, target_number = 0;
    int err = READ_FIELDS(origin, item, "a port", {"protocol", &protocol}, {"port", &own},
                          {"targetPort", &target}, {"name"}, {"nodePort"}, {"appProtocol"});
    err = err ? err : read_protocol(origin, protocol, &port.protocol);
    err = err ? err : read_integer(origin, own, 1, UINT16_MAX, &number);
    if (err || !own)
        return err ? err : fail_at(origin, item->line, "a Service's port needs a number");
    if (target && target->type == NODE_STRING)
        port.target_name = *target->text ? xstrdup(target->text) : NULL;
    else
        err = read_integer(origin, target, 0, UINT16_MAX, &target_number);
    port.port = number;
    port.target = target_number ?: number;
    VEC_PUSH(service->ports, port);
    return err;
}

int kubernetes_read_service(const struct kubernetes_object *object)
{
    const struct origin *origin = object->origin;
    int err = roster_claim(object->roster, origin, object->document->line, object->title);
    if (err)
        return err;
    service_list *services = &object->roster->manifests->services;
    VEC_PUSH(*services, (struct service){xstrdup(object->namespace), xstrdup(object->name)});
    struct service *service = &services->items[services->count - 1];

    const struct node *spec = node_member(object->document, "spec");
    const char *cluster_ip = "";
    err = check_map(origin, spec);
    err = err ? err : read_string(origin, node_member(spec, "clusterIP"), &cluster_ip);
    service->is_headless = text_equal(cluster_ip, "None");
    err = err ? err : read_match_labels(origin, node_member(spec, "selector"), &service->backends);
    return err ? err : read_list(origin, node_member(spec, "ports"), read_service_port, service);
}
