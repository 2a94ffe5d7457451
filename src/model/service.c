#include "model/service.h"

#include "base/text.h"

static uint16_t target_on(const struct service_port *port, const struct workload *workload)
{
    if (!port->target_name)
        return port->target;
    VEC_EACH(named, workload->named_ports)
        if (named->protocol == port->protocol && text_equal(named->name, port->target_name))
            return named->port;
    return 0;
}

bool service_selects(const struct service *service, const struct workload *workload)
{
    return service->backends.count && text_equal(service->namespace, workload->namespace) &&
           selector_matches(&service->backends, &workload->labels);
}

uint16_t service_target(const struct service *service, const struct workload *workload,
                        uint8_t protocol, uint16_t port)
{
    if (!service_selects(service, workload))
        return 0;
    if (service->is_headless)
        return port;
    VEC_EACH(each, service->ports)
        if (each->protocol == protocol && each->port == port)
            return target_on(each, workload);
    return 0;
}

void service_list_free(service_list *services)
{
    VEC_EACH(service, *services) {
        free(service->namespace);
        free(service->name);
        selector_free(&service->backends);
        VEC_EACH(port, service->ports)
            free(port->target_name);
        VEC_FREE(service->ports);
    }
    VEC_FREE(*services);
}
