#include "platform/podman.h"

#include "base/text.h"
#include "platform/docker_parse.h"

bool podman_is_the_engine(const cJSON *version)
{
    const cJSON *component = NULL;
    cJSON_ArrayForEach(component, json_member(version, "Components"))
        if (text_equal(json_text(component, "Name"), "Podman Engine"))
            return true;
    return false;
}

struct docker_network *podman_parse_network(const cJSON *object)
{
    const char *id = json_text(object, "id");
    const cJSON *subnets = json_member(object, "subnets"), *subnet = NULL;
    if (!docker_is_safe_id(id))
        return NULL;
    struct docker_network *network = NEW(struct docker_network);
    network->id = xstrdup(id);
    network->name = xstrdup(json_text(object, "name"));
    network->driver = xstrdup(json_text(object, "driver"));
    network->kind = docker_parse_driver(network->driver);
    network->internal = json_flag(object, "internal");
    ip_parse("0.0.0.0", &network->binding_address);
    docker_parse_subnets(subnets, "subnet", &network->subnets);
    if (network->kind != NETWORK_BRIDGE)
        return network;

    network->bridge = xstrdup(json_text(object, "network_interface"));
    cJSON_ArrayForEach(subnet, subnets) {
        struct ip gateway;
        if (json_flag(object, "dns_enabled") && ip_parse(json_text(subnet, "gateway"), &gateway))
            VEC_PUSH(network->dns_servers, gateway);
    }
    return network;
}

static void add_endpoint(struct docker_network *network, const struct docker_container *container)
{
    const struct docker_attachment *attachment = docker_find_attachment(container, network);
    if (!attachment || !attachment->addresses.count ||
        text_after(container->network_mode, "container:"))
        return;
    struct docker_endpoint endpoint = {
        .id = xstrdup(attachment->endpoint_id),
        .name = xstrdup(container->name),
        .owner = xstrdup(container->id),
        .mac = attachment->mac,
        .asked_ns = container->asked_ns,
    };
    VEC_EACH(address, attachment->addresses)
        VEC_PUSH(endpoint.addresses, *address);
    VEC_PUSH(network->endpoints, endpoint);
}

void podman_derive_endpoints(struct docker_state *state)
{
    TABLE_EACH(entry, &state->networks) {
        struct docker_network *network = entry->value;
        VEC_EACH(endpoint, network->endpoints)
            docker_endpoint_free(endpoint);
        VEC_FREE(network->endpoints);
        TABLE_EACH(other, &state->containers)
            add_endpoint(network, other->value);
    }
}

bool podman_is_plain_mode(const char *network_mode)
{
    return text_equal(network_mode, "bridge") || text_equal(network_mode, "none");
}
