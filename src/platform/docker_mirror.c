#include "platform/docker_mirror.h"

#include "base/text.h"
#include "platform/clock.h"
#include "platform/docker_parse.h"
#include "platform/podman.h"

struct docker_mirror {
    struct docker_state *state;
    struct fetcher *fetcher;
    void (*changed)(void *context);
    void *context;
    bool has_containers, has_networks;
};

static bool take_image(void *context, const struct fetch *fetch, const cJSON *object)
{
    struct docker_mirror *mirror = context;
    struct docker_image *image = docker_parse_image(object);
    if (image)
        docker_set_image(mirror->state, fetch->id, image);
    return image;
}

static void image_finished(void *context, const struct fetch *fetch, enum http_outcome outcome)
{
    struct docker_mirror *mirror = context;
    if (outcome != HTTP_ABSENT)
        return;
    struct docker_image *image = NEW(struct docker_image);
    image->gone = true;
    docker_set_image(mirror->state, fetch->id, image);
}

static const struct resource image_details = {
    .before = "/images/",
    .after = "/json",
    .may_be_absent = true,
    .object = take_image,
    .finished = image_finished,
};

// An image's id is the hash of its contents, so one reading lasts.
static void want_image(struct docker_mirror *mirror, const struct docker_container *container)
{
    if (!docker_image_labels(mirror->state, container) &&
        !fetcher_has(mirror->fetcher, &image_details, container->image_id))
        fetcher_want(mirror->fetcher, &image_details, container->image_id, FETCH_AWAITED);
}

static void forget_unused_images(struct docker_state *state)
{
    struct table used = {0};
    TABLE_EACH(entry, &state->containers) {
        struct docker_container *container = entry->value;
        table_put(&used, container->image_id, strlen(container->image_id) + 1, container);
    }
    TABLE_EACH(entry, &state->images)
        if (!table_get(&used, entry->key, entry->key_size))
            docker_set_image(state, (const char *)entry->key, NULL);
    table_clear(&used, NULL);
}

static void keep_container(struct docker_mirror *mirror, struct docker_container *container)
{
    container->known_ns = monotonic_ns();
    docker_set_container(mirror->state, container->id, container);
    want_image(mirror, container);
}

static bool take_container(void *context, const struct fetch *fetch, const cJSON *object)
{
    struct docker_container *container = docker_parse_container(object);
    if (!container || !text_equal(container->id, fetch->id)) {
        docker_container_free(container);
        return false;
    }
    container->asked_ns = fetch->asked_ns;
    keep_container(context, container);
    return true;
}

static void container_finished(void *context, const struct fetch *fetch, enum http_outcome outcome)
{
    struct docker_mirror *mirror = context;
    if (outcome == HTTP_ABSENT) {
        docker_set_container(mirror->state, fetch->id, NULL);
        forget_unused_images(mirror->state);
    }
    if (mirror->state->is_podman)
        podman_derive_endpoints(mirror->state);
}

static const struct resource container_details = {
    .before = "/containers/",
    .after = "/json",
    .may_block = true,
    .may_be_absent = true,
    .object = take_container,
    .finished = container_finished,
};

static bool endpoints_within(const struct docker_container *some,
                             const struct docker_container *all)
{
    VEC_EACH(attachment, some->attachments)
        if (attachment->endpoint_id[0] && !docker_has_endpoint(all, attachment->endpoint_id))
            return false;
    return true;
}

static bool agree(const struct docker_container *a, const struct docker_container *b)
{
    return text_equal(a->name, b->name) && a->running == b->running && a->coming == b->coming &&
           endpoints_within(a, b) && endpoints_within(b, a);
}

// A container that starts at once blocks `inspect` until its first process runs. This way its
// ports and resolvers are known by then all the same.
static void add_stored_host_config(const struct docker_state *state,
                                   struct docker_container *summary)
{
    cJSON *config = docker_stored_host_config(&state->settings, summary->id);
    docker_parse_host_config(config, summary);
    cJSON_Delete(config);
}

static void inspect_if_needed(struct docker_mirror *mirror, const struct docker_container *known,
                              const struct docker_container *summary)
{
    if (known && known->inspected && agree(known, summary))
        return;
    if (summary->running || (known && known->running))
        fetcher_want(mirror->fetcher, &container_details, summary->id, FETCH_AWAITED);
    else if (!fetcher_has(mirror->fetcher, &container_details, summary->id))
        fetcher_want(mirror->fetcher, &container_details, summary->id, FETCH_IN_BACKGROUND);
}

static bool take_summary(void *context, UNUSED const struct fetch *fetch, const cJSON *object)
{
    struct docker_mirror *mirror = context;
    struct docker_container *summary = docker_parse_summary(object);
    if (!summary)
        return false;
    struct docker_container *known = docker_find_container(mirror->state, summary->id);
    inspect_if_needed(mirror, known, summary);
    // A summary may be older than what `inspect` said, so it never replaces that.
    if (known && known->inspected) {
        known->known_ns = monotonic_ns();
        want_image(mirror, known);
        docker_container_free(summary);
        return true;
    }
    // Podman's does not tell the network mode.
    if (mirror->state->is_podman) {
        docker_container_free(summary);
        return true;
    }
    // The first listing may have thousands, and nothing is bound until it is over.
    if (mirror->state->listed)
        add_stored_host_config(mirror->state, summary);
    keep_container(mirror, summary);
    return true;
}

static const struct resource container_summary = {
    // {"id":["ID"]}
    .before = "/containers/json?all=1&filters=%7B%22id%22:%5B%22",
    .after = "%22%5D%7D",
    .object = take_summary,
};

static void containers_listed(void *context, const struct fetch *fetch,
                              UNUSED enum http_outcome outcome)
{
    struct docker_mirror *mirror = context;
    mirror->has_containers = true;
    TABLE_EACH(entry, &mirror->state->containers) {
        const struct docker_container *container = entry->value;
        if (container->known_ns < fetch->asked_ns)
            fetcher_want(mirror->fetcher, &container_details, container->id, FETCH_AWAITED);
    }
}

static const struct resource container_list = {
    .before = "/containers/json?all=1",
    .after = "",
    .object = take_summary,
    .finished = containers_listed,
};

// `inspect` blocks if the container starts first. Docker's summary never does, and has the labels.
static void want_container(struct docker_mirror *mirror, const char *id)
{
    fetcher_want(mirror->fetcher, &container_details, id, FETCH_IN_BACKGROUND);
    if (!mirror->state->is_podman && !docker_find_container(mirror->state, id) &&
        !fetcher_has(mirror->fetcher, &container_summary, id))
        fetcher_want(mirror->fetcher, &container_summary, id, FETCH_AWAITED);
}

static bool take_network(void *context, const struct fetch *fetch, const cJSON *object)
{
    struct docker_mirror *mirror = context;
    struct docker_network *network = docker_parse_network(object);
    if (!network || !text_equal(network->id, fetch->id)) {
        docker_network_free(network);
        return false;
    }
    network->asked_ns = fetch->asked_ns;
    network->known_ns = monotonic_ns();
    docker_set_network(mirror->state, network->id, network);
    VEC_EACH(endpoint, network->endpoints)
        if (docker_is_container_id(endpoint->owner) &&
            !docker_find_container(mirror->state, endpoint->owner))
            want_container(mirror, endpoint->owner);
    return true;
}

static void network_finished(void *context, const struct fetch *fetch, enum http_outcome outcome)
{
    struct docker_mirror *mirror = context;
    if (outcome == HTTP_ABSENT)
        docker_set_network(mirror->state, fetch->id, NULL);
}

static const struct resource network_details = {
    .before = "/networks/",
    .after = "",
    .may_be_absent = true,
    .object = take_network,
    .finished = network_finished,
};

static bool take_listed_network(void *context, UNUSED const struct fetch *fetch,
                                const cJSON *object)
{
    struct docker_mirror *mirror = context;
    struct docker_network *network = docker_parse_network(object);
    if (!network)
        return false;
    // Nothing but its endpoints ever changes.
    struct docker_network *known = docker_find_network(mirror->state, network->id);
    (known ? known : network)->known_ns = monotonic_ns();
    if (known) {
        docker_network_free(network);
        return true;
    }
    docker_set_network(mirror->state, network->id, network);
    // This also finds out if it was removed while the list was on its way.
    fetcher_want(mirror->fetcher, &network_details, network->id, FETCH_AWAITED);
    return true;
}

static void networks_listed(void *context, const struct fetch *fetch, enum http_outcome outcome)
{
    struct docker_mirror *mirror = context;
    mirror->has_networks = true;
    if (outcome == HTTP_DONE)
        mirror->state->networks_asked_ns = fetch->asked_ns;
    TABLE_EACH(entry, &mirror->state->networks) {
        const struct docker_network *network = entry->value;
        if (network->known_ns < fetch->asked_ns)
            fetcher_want(mirror->fetcher, &network_details, network->id, FETCH_AWAITED);
    }
}

static const struct resource network_list = {
    .before = "/networks",
    .after = "",
    .object = take_listed_network,
    .finished = networks_listed,
};

static bool take_podman_network(void *context, UNUSED const struct fetch *fetch,
                                const cJSON *object)
{
    struct docker_mirror *mirror = context;
    struct docker_network *network = podman_parse_network(object);
    if (!network)
        return false;
    network->known_ns = monotonic_ns();
    docker_set_network(mirror->state, network->id, network);
    return true;
}

static void podman_networks_listed(void *context, const struct fetch *fetch,
                                   enum http_outcome outcome)
{
    struct docker_mirror *mirror = context;
    mirror->has_networks = true;
    if (outcome == HTTP_DONE) {
        mirror->state->networks_asked_ns = fetch->asked_ns;
        TABLE_EACH(entry, &mirror->state->networks)
            if (((const struct docker_network *)entry->value)->known_ns < fetch->asked_ns)
                docker_set_network(mirror->state, (const char *)entry->key, NULL);
    }
    podman_derive_endpoints(mirror->state);
}

static const struct resource podman_network_list = {
    .root = PODMAN_API_ROOT,
    .before = PODMAN_NETWORK_LIST,
    .after = "",
    .object = take_podman_network,
    .finished = podman_networks_listed,
};

static const struct resource *list_of_networks(const struct docker_mirror *mirror)
{
    return mirror->state->is_podman ? &podman_network_list : &network_list;
}

static bool take_info(void *context, UNUSED const struct fetch *fetch, const cJSON *object)
{
    struct docker_state *state = ((struct docker_mirror *)context)->state;
    const char *driver = json_text(object, "CgroupDriver");
    state->cgroup_driver = CGROUP_DRIVER_UNKNOWN;
    if (text_equal(driver, "cgroupfs"))
        state->cgroup_driver = CGROUP_DRIVER_CGROUPFS;
    if (text_equal(driver, "systemd"))
        state->cgroup_driver = CGROUP_DRIVER_SYSTEMD;
    const char *data_root = json_text(object, "DockerRootDir");
    if (data_root[0] == '/') {
        free(state->settings.data_root);
        state->settings.data_root = xstrdup(data_root);
    }
    return true;
}

static const struct resource engine_info = {
    .before = "/info",
    .after = "",
    .may_be_absent = true,
    .object = take_info,
};

static void container_event(struct docker_mirror *mirror, const char *action, const char *id,
                            const cJSON *attributes)
{
    // These two cannot wait for `inspect`, which the next start may block.
    struct docker_container *container = docker_find_container(mirror->state, id);
    const char *name = json_text(attributes, "name");
    if (container && text_equal(action, "die"))
        container->running = container->coming = false;
    if (container && text_equal(action, "rename") && name[0]) {
        free(container->name);
        container->name = xstrdup(name);
    }
    want_container(mirror, id);
}

static void network_event(struct docker_mirror *mirror, const char *action, const char *id,
                          const cJSON *attributes)
{
    // After a disconnection, the link's removal says all that there is to know.
    if (!text_equal(action, "disconnect"))
        fetcher_want(mirror->fetcher, &network_details, id, FETCH_AWAITED);
    const char *container = json_text(attributes, "container");
    if (docker_is_container_id(container))
        want_container(mirror, container);
}

void docker_mirror_take_event(struct docker_mirror *mirror, const cJSON *event)
{
    const cJSON *actor = json_member(event, "Actor"),
                *attributes = json_member(actor, "Attributes");
    const char *type = json_text(event, "Type"), *action = json_text(event, "Action");
    const char *id = json_text(actor, "ID");
    // Podman tells of no new network, and of a connection by the container's id.
    bool is_podman = mirror->state->is_podman;
    if (is_podman)
        fetcher_want(mirror->fetcher, &podman_network_list, "", FETCH_AWAITED);
    if ((is_podman || text_equal(type, "container")) && docker_is_container_id(id))
        container_event(mirror, action, id, attributes);
    if (!is_podman && text_equal(type, "network") && docker_is_safe_id(id))
        network_event(mirror, action, id, attributes);
    mirror->changed(mirror->context);
}

static void progressed(void *context)
{
    struct docker_mirror *mirror = context;
    mirror->changed(mirror->context);
}

struct docker_mirror *docker_mirror_new(struct loop *loop, struct http *http, const char *api_root,
                                        struct docker_state *state, void (*changed)(void *context),
                                        void *context)
{
    struct docker_mirror *mirror = NEW(struct docker_mirror);
    *mirror = (struct docker_mirror){.state = state, .changed = changed, .context = context};
    mirror->fetcher = fetcher_new(loop, http, api_root, progressed, mirror);
    fetcher_want(mirror->fetcher, &engine_info, "", FETCH_AWAITED);
    return mirror;
}

void docker_mirror_free(struct docker_mirror *mirror)
{
    if (mirror)
        fetcher_free(mirror->fetcher);
    free(mirror);
}

void docker_mirror_list(struct docker_mirror *mirror)
{
    fetcher_retry_now(mirror->fetcher);
    fetcher_want(mirror->fetcher, list_of_networks(mirror), "", FETCH_AWAITED);
    fetcher_want(mirror->fetcher, &container_list, "", FETCH_AWAITED);
}

static void want_once(struct docker_mirror *mirror, const struct resource *resource, const char *id)
{
    if (!fetcher_has(mirror->fetcher, resource, id))
        fetcher_want(mirror->fetcher, resource, id, FETCH_AWAITED);
}

void docker_mirror_list_networks(struct docker_mirror *mirror)
{
    want_once(mirror, list_of_networks(mirror), "");
}

void docker_mirror_read_endpoints(struct docker_mirror *mirror, const char *network_id)
{
    want_once(mirror, &network_details, network_id);
}

void docker_mirror_read_container(struct docker_mirror *mirror, const char *container_id)
{
    want_once(mirror, &container_details, container_id);
}

bool docker_mirror_has_lists(const struct docker_mirror *mirror)
{
    return mirror->has_containers && mirror->has_networks;
}

const struct fetcher *docker_mirror_fetcher(const struct docker_mirror *mirror)
{
    return mirror->fetcher;
}
