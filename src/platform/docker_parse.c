#include "platform/docker_parse.h"

#include <strings.h>

#include "base/text.h"
#include "model/ports.h"

// The newest API that these readers were checked against.
#define PREFERRED_API 51
#define MAX_ID_LENGTH 160

bool docker_is_safe_id(const char *id)
{
    size_t length = strspn(id, "0123456789abcdefghijklmnopqrstuvwxyz:");
    return length && length <= MAX_ID_LENGTH && !id[length];
}

bool docker_parse_address(const char *text, struct ip *address)
{
    AUTO_FREE char *bare = xstrndup(text, strcspn(text, "/%"));
    return ip_parse(bare, address);
}

static void add_address(ip_list *addresses, const char *text)
{
    struct ip address;
    if (docker_parse_address(text, &address))
        VEC_PUSH(*addresses, address);
}

void docker_parse_addresses(const cJSON *array, ip_list *addresses)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, array)
        add_address(addresses, json_string(item));
}

// The members of an object, to iterate over: unlike an array's elements, each has a key.
static const cJSON *object_at(const cJSON *object, const char *key)
{
    const cJSON *member = json_member(object, key);
    return cJSON_IsObject(member) ? member : NULL;
}

static void parse_labels(const cJSON *holder, label_set *labels)
{
    const cJSON *all = object_at(holder, "Labels"), *label = NULL;
    cJSON_ArrayForEach(label, all)
        labels_set(labels, label->string, json_string(label));
}

static void parse_strings(const cJSON *array, string_list *list)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, array)
        if (json_string(item)[0])
            VEC_PUSH(*list, xstrdup(json_string(item)));
}

static void parse_attachments(const cJSON *object, struct docker_container *container)
{
    const cJSON *all = object_at(json_member(object, "NetworkSettings"), "Networks"), *item = NULL;
    cJSON_ArrayForEach(item, all) {
        const cJSON *priority = json_member(item, "GwPriority");
        struct docker_attachment attachment = {
            .network_name = xstrdup(item->string),
            .network_id = xstrdup(json_text(item, "NetworkID")),
            .gateway_priority = priority ? priority->valueint : 0,
        };
        const char *endpoint_id = json_text(item, "EndpointID"),
                   *mac = json_text(item, "MacAddress");
        mac_parse(mac, &attachment.mac);
        add_address(&attachment.addresses, json_text(item, "IPAddress"));
        add_address(&attachment.addresses, json_text(item, "GlobalIPv6Address"));
        // Podman names none.
        attachment.endpoint_id = !endpoint_id[0] && attachment.addresses.count
                                     ? xasprintf("%s/%s/%s/%s", container->id, item->string, mac,
                                                 ip_text(attachment.addresses.items).text)
                                     : xstrdup(endpoint_id);
        parse_strings(json_member(item, "Aliases"), &attachment.aliases);
        parse_strings(json_member(item, "Links"), &attachment.links);
        docker_parse_addresses(json_member(json_member(item, "IPAMConfig"), "LinkLocalIPs"),
                               &attachment.link_local_addresses);
        VEC_PUSH(container->attachments, attachment);
    }
}

// What a summary and a full answer share, though they keep these three in different places.
static struct docker_container *parse_basics(const cJSON *object, const char *name,
                                             const cJSON *image, const char *status)
{
    const char *id = json_text(object, "Id"), *image_id = cJSON_GetStringValue(image);
    if (!docker_is_container_id(id) || !image_id || (image_id[0] && !docker_is_safe_id(image_id)))
        return NULL;
    struct docker_container *container = NEW(struct docker_container);
    container->id = xstrdup(id);
    container->name = xstrdup(name[0] == '/' ? name + 1 : name);
    container->image_id = xstrdup(image_id);
    container->network_mode = xstrdup(json_text(json_member(object, "HostConfig"), "NetworkMode"));
    container->running = text_equal(status, "running") || text_equal(status, "paused") ||
                         text_equal(status, "stopping");
    container->coming = text_equal(status, "created") || text_equal(status, "restarting");
    parse_attachments(object, container);
    return container;
}

// The list also has a name /OTHER/ALIAS for each `--link` to the container.
static const char *own_name(const cJSON *names)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, names) {
        const char *name = json_string(item);
        if (name[0] && !strchr(name + 1, '/'))
            return name;
    }
    return "";
}

struct docker_container *docker_parse_summary(const cJSON *object)
{
    struct docker_container *container =
        parse_basics(object, own_name(json_member(object, "Names")), json_member(object, "ImageID"),
                     json_text(object, "State"));
    if (container)
        parse_labels(object, &container->labels);
    return container;
}

// Returns false if one of the bindings leaves the choice of the host's port to the engine.
static bool parse_ports(const cJSON *map, docker_port_list *ports)
{
    bool all_fixed = true;
    const cJSON *bindings = NULL, *binding = NULL;
    cJSON_ArrayForEach(bindings, map) {
        struct docker_port port = {0};
        if (!port_parse(bindings->string, &port.protocol, &port.port))
            continue;
        all_fixed &= cJSON_GetArraySize(bindings) > 0;
        cJSON_ArrayForEach(binding, bindings) {
            port.has_host_address = ip_parse(json_text(binding, "HostIp"), &port.host_address);
            if (port_parse_number(json_text(binding, "HostPort"), &port.host_port))
                VEC_PUSH(*ports, port);
            else
                all_fixed = false;
        }
    }
    return all_fixed;
}

static bool names_host_gateway(const cJSON *extra_hosts)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, extra_hosts) {
        const char *separator = strchr(json_string(item), ':');
        if (separator && text_equal(separator + 1, "host-gateway"))
            return true;
    }
    return false;
}

static bool names_capability(const cJSON *list, const char *wanted)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, list) {
        const char *name = json_string(item);
        if (strcasecmp(strncasecmp(name, "CAP_", 4) ? name : name + 4, wanted) == 0)
            return true;
    }
    return false;
}

// In the order in which the engine applies them.
static bool has_net_raw(const cJSON *config)
{
    const cJSON *added = json_member(config, "CapAdd"), *dropped = json_member(config, "CapDrop");
    if (json_flag(config, "Privileged"))
        return true;
    if (names_capability(added, "ALL"))
        return !names_capability(dropped, "NET_RAW");
    return names_capability(added, "NET_RAW") ||
           !(names_capability(dropped, "ALL") || names_capability(dropped, "NET_RAW"));
}

void docker_parse_host_config(const cJSON *config, struct docker_container *container)
{
    if (!json_member(config, "NetworkMode"))
        return;
    const char *cgroup_parent = json_text(config, "CgroupParent");
    container->has_host_config = true;
    container->cgroup_parent = cgroup_parent[0] ? xstrdup(cgroup_parent) : NULL;
    container->has_net_raw = has_net_raw(config);
    docker_parse_addresses(json_member(config, "Dns"), &container->dns_servers);
    container->host_gateway = names_host_gateway(json_member(config, "ExtraHosts"));
    container->has_ephemeral_ports =
        !parse_ports(object_at(config, "PortBindings"), &container->fixed_ports) ||
        json_flag(config, "PublishAllPorts");
}

struct docker_container *docker_parse_container(const cJSON *object)
{
    const cJSON *config = object_at(object, "Config");
    const cJSON *settings = json_member(object, "NetworkSettings");
    const char *name = json_text(object, "Name");
    if (!config || !name[0])
        return NULL;
    struct docker_container *container =
        parse_basics(object, name, json_member(object, "Image"),
                     json_text(json_member(object, "State"), "Status"));
    if (!container)
        return NULL;
    container->inspected = true;
    container->hostname = xstrdup(json_text(config, "Hostname"));
    container->sandbox_key = xstrdup(json_text(settings, "SandboxKey"));
    parse_labels(config, &container->labels);
    docker_parse_host_config(json_member(object, "HostConfig"), container);
    parse_ports(object_at(settings, "Ports"), &container->live_ports);
    return container;
}

struct docker_image *docker_parse_image(const cJSON *object)
{
    if (!json_text(object, "Id")[0])
        return NULL;
    struct docker_image *image = NEW(struct docker_image);
    parse_labels(json_member(object, "Config"), &image->labels);
    return image;
}

static void parse_endpoint(const cJSON *item, struct docker_network *network)
{
    struct docker_endpoint endpoint = {0};
    const char *id = json_text(item, "EndpointID");
    // The engine files an endpoint under "ep-ID" until a sandbox has joined it.
    if (!id[0] || !item->string[0] || text_after(item->string, "ep-"))
        return;
    if (network->kind != NETWORK_IPVLAN && !mac_parse(json_text(item, "MacAddress"), &endpoint.mac))
        return;
    add_address(&endpoint.addresses, json_text(item, "IPv4Address"));
    add_address(&endpoint.addresses, json_text(item, "IPv6Address"));
    if (!endpoint.addresses.count)
        return;
    endpoint.id = xstrdup(id);
    endpoint.name = xstrdup(json_text(item, "Name"));
    endpoint.owner = xstrdup(item->string);
    VEC_PUSH(network->endpoints, endpoint);
}

enum network_kind docker_parse_driver(const char *driver)
{
    static const char *const drivers[] = {
        [NETWORK_NONE] = "null",     [NETWORK_BRIDGE] = "bridge",   [NETWORK_MACVLAN] = "macvlan",
        [NETWORK_IPVLAN] = "ipvlan", [NETWORK_OVERLAY] = "overlay",
    };
    for (size_t kind = NETWORK_NONE; kind < ARRAY_SIZE(drivers); kind++)
        if (text_equal(driver, drivers[kind]))
            return kind;
    return NETWORK_OTHER;
}

void docker_parse_subnets(const cJSON *pools, const char *key, cidr_list *subnets)
{
    const cJSON *pool = NULL;
    cJSON_ArrayForEach(pool, pools) {
        struct cidr subnet;
        // A network without address management claims 0.0.0.0/0.
        if (cidr_parse(json_text(pool, key), &subnet) && !ip_is_unspecified(&subnet.base))
            VEC_PUSH(*subnets, subnet);
    }
}

struct docker_network *docker_parse_network(const cJSON *object)
{
    const char *id = json_text(object, "Id");
    if (!docker_is_safe_id(id))
        return NULL;
    const cJSON *options = json_member(object, "Options");
    struct docker_network *network = NEW(struct docker_network);
    network->id = xstrdup(id);
    network->name = xstrdup(json_text(object, "Name"));
    network->driver = xstrdup(json_text(object, "Driver"));
    network->kind = docker_parse_driver(network->driver);
    docker_parse_subnets(json_member(json_member(object, "IPAM"), "Config"), "Subnet",
                         &network->subnets);
    network->internal = json_flag(object, "Internal");
    if (!ip_parse(json_text(options, "com.docker.network.bridge.host_binding_ipv4"),
                  &network->binding_address))
        ip_parse("0.0.0.0", &network->binding_address);
    const char *bridge = json_text(options, "com.docker.network.bridge.name");
    if (network->kind == NETWORK_BRIDGE)
        network->bridge =
            bridge[0] ? xstrdup(bridge) : xasprintf("br-%.*s", DOCKER_SHORT_ID_LENGTH, id);
    const cJSON *endpoints = object_at(object, "Containers"), *item = NULL;
    cJSON_ArrayForEach(item, endpoints)
        parse_endpoint(item, network);
    return network;
}

static bool parse_api(const char *text, unsigned *minor)
{
    const char *digits = text_after(text, "1.");
    unsigned long number = 0;
    if (!digits || !text_to_number(digits, UINT16_MAX, &number))
        return false;
    *minor = number;
    return true;
}

bool docker_negotiate(const cJSON *version, unsigned *newest, unsigned *chosen)
{
    unsigned oldest = 0;
    if (!parse_api(json_text(version, "ApiVersion"), newest))
        return false;
    parse_api(json_text(version, "MinAPIVersion"), &oldest);
    *chosen = *newest < PREFERRED_API ? *newest : PREFERRED_API;
    if (*chosen < oldest)
        *chosen = oldest;
    return true;
}
