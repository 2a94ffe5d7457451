#include "unit/platform/scene.h"

#include <stdio.h>

#include "platform/docker_parse.h"

const char *scene_resolv_conf;

char *with_double_quotes(const char *text)
{
    char *copy = xstrdup(text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    return copy;
}

cJSON *parse_json(const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    AUTO_FREE char *json = with_double_quotes(text);
    cJSON *parsed = cJSON_Parse(json);
    require(parsed);
    return parsed;
}

void append(struct error *list, const char *format, ...)
{
    char word[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word, sizeof(word), format, arguments);
    va_end(arguments);
    error_set(list, "%s%s%s", list->text, list->text[0] ? " " : "", word);
}

static int by_ifindex(const void *a, const void *b)
{
    return (int)((const struct host_link *)a)->ifindex -
           (int)((const struct host_link *)b)->ifindex;
}

struct host_link *add_host_link(struct scene *scene, unsigned ifindex, const char *name,
                                enum host_link_kind kind, unsigned master)
{
    struct host_link link = {
        .ifindex = ifindex, .master = master, .kind = kind, .up = true, .seen_ns = ++scene->now_ns};
    snprintf(link.name, sizeof(link.name), "%s", name);
    VEC_PUSH(scene->host.links, link);
    VEC_SORT(scene->host.links, by_ifindex);
    return host_find_link(&scene->host, ifindex);
}

void remove_host_link(struct scene *scene, unsigned ifindex)
{
    struct host_link *link = host_find_link(&scene->host, ifindex);
    VEC_REMOVE(scene->host.links, link - scene->host.links.items);
    VEC_SORT(scene->host.links, by_ifindex);
    VEC_FREE(scene->far_ends[ifindex].addresses);
}

struct ip address_of(const char *text)
{
    struct ip address;
    require(ip_parse(text, &address));
    return address;
}

static struct mac mac_for(const char *text)
{
    struct mac mac = {{0x02, 0x42}};
    struct ip address = address_of(text);
    memcpy(mac.bytes + 2, address.bytes + IP_V4_OFFSET, 4);
    return mac;
}

void configure_far_end(struct scene *scene, unsigned ifindex, const char *address)
{
    struct far_end *far = &scene->far_ends[ifindex];
    VEC_FREE(far->addresses);
    *far = (struct far_end){.netns_id = (int)ifindex, .mac = mac_for(address)};
    VEC_PUSH(far->addresses, address_of(address));
}

struct far_link *add_far_link(struct scene *scene, int netns_id, unsigned ifindex,
                              enum host_link_kind kind, const char *address)
{
    struct far_link link = {.end = {netns_id, mac_for(address)},
                            .ifindex = ifindex,
                            .kind = kind,
                            .seen_ns = ++scene->now_ns};
    VEC_PUSH(link.end.addresses, address_of(address));
    VEC_PUSH(scene->host.far_links, link);
    return &scene->host.far_links.items[scene->host.far_links.count - 1];
}

void remove_far_links(struct scene *scene)
{
    VEC_EACH(link, scene->host.far_links)
        VEC_FREE(link->end.addresses);
    VEC_FREE(scene->host.far_links);
}

struct docker_network *add_network(struct scene *scene, const char *name, const char *members)
{
    cJSON *json = parse_json("{%s 'Id':'%s','Name':'%s','Driver':'bridge'}", members, name, name);
    struct docker_network *network = docker_parse_network(json);
    cJSON_Delete(json);
    require(network);
    docker_set_network(&scene->docker, name, network);
    return network;
}

void add_endpoint(struct docker_network *network, const char *id, const char *owner,
                  const char *name, const char *ipv4, const char *ipv6)
{
    struct docker_endpoint endpoint = {xstrdup(id), xstrdup(name), xstrdup(owner), mac_for(ipv4)};
    VEC_PUSH(endpoint.addresses, address_of(ipv4));
    if (ipv6)
        VEC_PUSH(endpoint.addresses, address_of(ipv6));
    VEC_PUSH(network->endpoints, endpoint);
}

struct docker_container *add_container(struct scene *scene, const char *id, const char *name,
                                       const char *members)
{
    cJSON *json = parse_json("{%s 'Id':'%s','Name':'/%s','Image':'plain','Config':{},"
                             "'State':{'Status':'running'},'HostConfig':{'NetworkMode':'default'}}",
                             members, id, name);
    struct docker_container *container = docker_parse_container(json);
    cJSON_Delete(json);
    require(container);
    docker_set_container(&scene->docker, id, container);
    return container;
}

void add_image(struct scene *scene, const char *id, const char *labels)
{
    cJSON *json = parse_json("{'Id':'%s','Config':{'Labels':{%s}}}", id, labels);
    docker_set_image(&scene->docker, id, docker_parse_image(json));
    cJSON_Delete(json);
}

void plug_in(struct scene *scene, unsigned ifindex, const char *network, const char *owner,
             const char *ipv4, const char *ipv6)
{
    struct docker_network *found = docker_find_network(&scene->docker, network);
    const struct docker_container *container = docker_find_container(&scene->docker, owner);
    add_host_link(scene, ifindex, "veth", HOST_LINK_VETH, bridge_of(&scene->host, found)->ifindex);
    configure_far_end(scene, ifindex, ipv4);
    add_endpoint(found, ipv4, owner, container ? container->name : owner, ipv4, ipv6);
    found->asked_ns = ++scene->now_ns;
}

static bool read_far_end(void *context, unsigned ifindex, struct far_end *far)
{
    const struct far_end *made_up = &((struct scene *)context)->far_ends[ifindex];
    *far = (struct far_end){.netns_id = made_up->netns_id, .mac = made_up->mac};
    VEC_EACH(address, made_up->addresses)
        VEC_PUSH(far->addresses, *address);
    return far->addresses.count;
}

static int netns_id_of(UNUSED void *context, const char *path)
{
    unsigned long id = 0;
    return text_to_number(path, MAX_IFINDEX, &id) ? (int)id : NO_NETNS;
}

static struct host_resolvers read_resolvers(void)
{
    struct host_resolvers resolvers = {0};
    host_resolvers_parse(scene_resolv_conf, &resolvers.configured);
    host_resolvers_parse(scene_resolv_conf, &resolvers.upstream);
    return resolvers;
}

const struct inventory *look(struct scene *scene)
{
    struct owner_probe probe = {scene, read_far_end, netns_id_of, read_resolvers};
    owners_update(&scene->owners, &scene->host, &scene->docker, &probe);
    inventory_free(scene->inventory);
    docker_cgroups_update(&scene->cgroups, &scene->docker, &scene->memory);
    struct inventory_sources sources = {&scene->host, &scene->docker, &scene->owners,
                                        &scene->cgroups, &scene->memory};
    scene->inventory = docker_inventory(&sources, scene->now_ns);
    return scene->inventory;
}

const char *owner_name(struct scene *scene, unsigned ifindex)
{
    const struct link *link = inventory_find_link(look(scene), ifindex);
    require(link);
    return link->workload ? link->workload->name : "";
}

const struct workload *workload_named(struct scene *scene, const char *name)
{
    const struct inventory *inventory = look(scene);
    VEC_EACH(workload, inventory->workloads)
        if (text_equal((*workload)->name, name))
            return *workload;
    fail_msg("no workload %s", name);
    abort();
}

int scene_set_up(void **state)
{
    struct scene *scene = NEW(struct scene);
    scene->docker.listed = true;
    scene->docker.engine_api = DOCKER_API_28;
    scene_resolv_conf = "nameserver 192.0.2.53";
    add_host_link(scene, DOCKER0, "docker0", HOST_LINK_BRIDGE, 0);
    add_host_link(scene, SHOP_BRIDGE, "br-shop", HOST_LINK_BRIDGE, 0);
    add_network(scene, "bridge", "'Options':{'com.docker.network.bridge.name':'docker0'},");
    add_network(scene, "shop", "");
    add_image(scene, "plain", "");
    *state = scene;
    return 0;
}

int scene_tear_down(void **state)
{
    struct scene *scene = *state;
    for (size_t i = 0; i < MAX_IFINDEX; i++)
        VEC_FREE(scene->far_ends[i].addresses);
    remove_far_links(scene);
    VEC_FREE(scene->host.links);
    docker_state_free(&scene->docker);
    owners_free(&scene->owners);
    docker_cgroups_free(&scene->cgroups);
    engine_memory_free(&scene->memory);
    VEC_FREE(scene->host.unicast_addresses);
    inventory_free(scene->inventory);
    free(scene);
    return 0;
}
