#include "platform/docker_workload.h"

static const struct ip *address_on(const struct plug *plug, bool v4)
{
    VEC_EACH(address, plug->binding->endpoint.addresses)
        if (ip_is_v4(address) == v4)
            return address;
    return NULL;
}

static int priority_of(const struct plug *plug)
{
    return plug->attachment ? plug->attachment->gateway_priority : 0;
}

// The engine's order for a container's default route, which its published ports follow.
static bool goes_before(const struct plug *a, const struct plug *b)
{
    uint32_t a_versions = a->binding->endpoint.addresses.count;
    uint32_t b_versions = b->binding->endpoint.addresses.count;
    if (priority_of(a) != priority_of(b))
        return priority_of(a) > priority_of(b);
    if (a_versions != b_versions)
        return a_versions > b_versions;
    return strcmp(a->network->name, b->network->name) < 0;
}

static const struct plug *gateway_plug(const plug_list *plugs, bool v4)
{
    const struct plug *best = NULL;
    VEC_EACH(plug, *plugs)
        if (!plug->binding->is_inner && !plug->network->internal && address_on(plug, v4) &&
            (!best || goes_before(plug, best)))
            best = plug;
    return best;
}

static void publish(struct workload *workload, const struct docker_port *port,
                    const struct ip *host_address, const plug_list *plugs)
{
    bool v4 = ip_is_v4(host_address);
    const struct plug *plug = gateway_plug(plugs, v4);
    // The proxy carries IPv6 clients to a container that has only IPv4.
    if (!plug && !v4) {
        v4 = true;
        plug = gateway_plug(plugs, v4);
    }
    const struct ip *backend = plug ? address_on(plug, v4) : NULL;
    if (!backend)
        return;
    VEC_PUSH(workload->published_ports, (struct published_port){
                                            .host_address = *host_address,
                                            .host_port = port->host_port,
                                            .port = port->port,
                                            .protocol = port->protocol,
                                            .backend = *backend,
                                        });
}

static void publish_on_default_addresses(struct workload *workload, const struct docker_port *port,
                                         const plug_list *plugs)
{
    const struct plug *plug = gateway_plug(plugs, true);
    plug = plug ? plug : gateway_plug(plugs, false);
    if (!plug)
        return;
    const struct ip *address = &plug->network->binding_address;
    publish(workload, port, address, plugs);
    if (ip_is_v4(address) && ip_is_unspecified(address))
        publish(workload, port, &(struct ip){0}, plugs);
}

void docker_publish_ports(struct workload *workload, const struct docker_container *container,
                          const plug_list *plugs)
{
    // The live ports may be those of an earlier run, or from before a network was connected.
    bool told = false, untold = false;
    VEC_EACH(plug, *plugs) {
        const struct docker_endpoint *endpoint = &plug->binding->endpoint;
        if (container->inspected && docker_has_endpoint(container, endpoint->id))
            told = true;
        else if (!docker_is_gateway_endpoint(endpoint))
            untold = true;
    }
    workload->ports_pending =
        (gateway_plug(plugs, true) || gateway_plug(plugs, false)) &&
        (!container->has_host_config || (container->has_ephemeral_ports && (untold || !told)));

    const docker_port_list *ports = told ? &container->live_ports : &container->fixed_ports;
    VEC_EACH(port, *ports) {
        if (port->has_host_address)
            publish(workload, port, &port->host_address, plugs);
        else
            publish_on_default_addresses(workload, port, plugs);
    }
}
