#include "platform/docker_state.h"

#include "base/text.h"

#define ID_LENGTH 64
#define MAX_SHARING_DEPTH 8

void docker_container_free(struct docker_container *container)
{
    if (!container)
        return;
    free(container->id);
    free(container->name);
    free(container->image_id);
    free(container->network_mode);
    labels_free(&container->labels);
    VEC_EACH(attachment, container->attachments) {
        free(attachment->network_name);
        free(attachment->network_id);
        free(attachment->endpoint_id);
        string_list_free(&attachment->aliases);
        string_list_free(&attachment->links);
        VEC_FREE(attachment->addresses);
        VEC_FREE(attachment->link_local_addresses);
    }
    VEC_FREE(container->attachments);
    free(container->cgroup_parent);
    free(container->hostname);
    free(container->sandbox_key);
    VEC_FREE(container->dns_servers);
    VEC_FREE(container->fixed_ports);
    VEC_FREE(container->live_ports);
    free(container);
}

void docker_image_free(struct docker_image *image)
{
    if (image)
        labels_free(&image->labels);
    free(image);
}

void docker_endpoint_free(struct docker_endpoint *endpoint)
{
    free(endpoint->id);
    free(endpoint->name);
    free(endpoint->owner);
    VEC_FREE(endpoint->addresses);
}

void docker_network_free(struct docker_network *network)
{
    if (!network)
        return;
    free(network->id);
    free(network->name);
    free(network->driver);
    free(network->bridge);
    VEC_FREE(network->subnets);
    VEC_FREE(network->dns_servers);
    VEC_EACH(endpoint, network->endpoints)
        docker_endpoint_free(endpoint);
    VEC_FREE(network->endpoints);
    free(network);
}

void docker_state_free(struct docker_state *state)
{
    TABLE_EACH(entry, &state->containers)
        docker_container_free(entry->value);
    TABLE_EACH(entry, &state->images)
        docker_image_free(entry->value);
    TABLE_EACH(entry, &state->networks)
        docker_network_free(entry->value);
    table_clear(&state->containers, NULL);
    table_clear(&state->images, NULL);
    table_clear(&state->networks, NULL);
    docker_settings_free(&state->settings);
}

// Keys keep their terminator, so that an entry's key is a string.
static void *find(const struct table *table, const char *id)
{
    return table_get(table, id, strlen(id) + 1);
}

// Returns the record that was there.
static void *exchange(struct table *table, const char *id, void *record)
{
    if (!record)
        return table_remove(table, id, strlen(id) + 1);
    void *old = find(table, id);
    table_put(table, id, strlen(id) + 1, record);
    return old;
}

void docker_set_container(struct docker_state *state, const char *id,
                          struct docker_container *container)
{
    docker_container_free(exchange(&state->containers, id, container));
}

void docker_set_image(struct docker_state *state, const char *id, struct docker_image *image)
{
    docker_image_free(exchange(&state->images, id, image));
}

void docker_set_network(struct docker_state *state, const char *id, struct docker_network *network)
{
    docker_network_free(exchange(&state->networks, id, network));
}

struct docker_container *docker_find_container(const struct docker_state *state, const char *id)
{
    return find(&state->containers, id);
}

struct docker_container *docker_find_container_named(const struct docker_state *state,
                                                     const char *name)
{
    TABLE_EACH(entry, &state->containers) {
        struct docker_container *container = entry->value;
        if (text_equal(container->name, name) ||
            (strlen(name) >= DOCKER_SHORT_ID_LENGTH && text_after(container->id, name)))
            return container;
    }
    return NULL;
}

struct docker_image *docker_find_image(const struct docker_state *state, const char *id)
{
    return find(&state->images, id);
}

struct docker_network *docker_find_network(const struct docker_state *state, const char *id)
{
    return find(&state->networks, id);
}

const struct docker_attachment *docker_find_attachment(const struct docker_container *container,
                                                       const struct docker_network *network)
{
    // Until its first start, a container knows a network by what the user typed.
    VEC_EACH(attachment, container->attachments)
        if (text_equal(attachment->network_name, network->name) ||
            text_equal(attachment->network_id, network->id) ||
            text_equal(attachment->network_name, network->id))
            return attachment;
    return NULL;
}

const label_set *docker_image_labels(const struct docker_state *state,
                                     const struct docker_container *container)
{
    static const label_set none;
    // A container has every label of its image, and a build may start from no image.
    if (!container->labels.count || !container->image_id[0])
        return &none;
    const struct docker_image *image = docker_find_image(state, container->image_id);
    return image && !image->gone ? &image->labels : NULL;
}

const struct docker_container *docker_namespace_owner(const struct docker_state *docker,
                                                      const struct docker_container *container)
{
    for (int depth = 0; container && depth < MAX_SHARING_DEPTH; depth++) {
        const char *other = text_after(container->network_mode, "container:");
        if (!other)
            return container;
        container = docker_is_container_id(other) ? docker_find_container(docker, other)
                                                  : docker_find_container_named(docker, other);
    }
    return NULL;
}

static int by_bytes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct cidr));
}

cidr_list docker_inner_subnets(const struct docker_state *docker)
{
    cidr_list subnets = {0};
    TABLE_EACH(entry, &docker->networks) {
        const struct docker_network *network = entry->value;
        if (docker_is_inner(network))
            VEC_EACH(subnet, network->subnets)
                VEC_PUSH(subnets, *subnet);
    }
    VEC_SORT(subnets, by_bytes);
    return subnets;
}

bool docker_has_inner_network(const struct docker_state *docker)
{
    TABLE_EACH(entry, &docker->networks)
        if (docker_is_inner(entry->value))
            return true;
    return false;
}

bool docker_is_on_inner_network(const struct docker_state *docker,
                                const struct docker_container *container)
{
    TABLE_EACH(entry, &docker->networks)
        if (docker_is_inner(entry->value) && docker_find_attachment(container, entry->value))
            return true;
    return false;
}

bool docker_has_endpoint(const struct docker_container *container, const char *endpoint_id)
{
    VEC_EACH(attachment, container->attachments)
        if (text_equal(attachment->endpoint_id, endpoint_id))
            return true;
    return false;
}

bool docker_is_user_defined(const char *network_name)
{
    static const char *const built_in[] = {"", "default", "bridge", "host", "none"};
    for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
        if (text_equal(network_name, built_in[i]))
            return false;
    return true;
}

bool docker_is_gateway_endpoint(const struct docker_endpoint *endpoint)
{
    return text_after(endpoint->name, "gateway_");
}

static bool is_hex(const char *text, size_t length)
{
    return text && strspn(text, "0123456789abcdef") == length && !text[length];
}

bool docker_is_container_id(const char *text)
{
    return is_hex(text, ID_LENGTH);
}

static bool is_number(const char *text)
{
    unsigned long number = 0;
    return text && text_to_number(text, UINT32_MAX, &number);
}

bool docker_is_bridge_name(const char *name)
{
    return text_equal(name, "docker0") || is_hex(text_after(name, "br-"), DOCKER_SHORT_ID_LENGTH) ||
           is_number(text_after(name, "podman")) || is_number(text_after(name, "cni-podman"));
}
