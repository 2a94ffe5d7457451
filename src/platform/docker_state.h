// What the engine has said about its containers, images and networks.
#pragma once

#include "base/ip.h"
#include "base/table.h"
#include "model/labels.h"
#include "platform/docker_settings.h"
#include "platform/json.h"

#define DOCKER_SHORT_ID_LENGTH 12
// API versions 1.N, by N.
#define DOCKER_API_26 45
#define DOCKER_API_28 48

// A container's own view of its place on a network.
struct docker_attachment {
    char *network_name, *network_id;
    char *endpoint_id; // "" while it is not connected
    string_list aliases;
    string_list links; // of `--link`, as CONTAINER:ALIAS
    struct mac mac;
    ip_list addresses; // IPv4 first
    ip_list link_local_addresses;
    int gateway_priority;
};

struct docker_port {
    bool has_host_address;
    struct ip host_address;
    uint16_t host_port, port;
    uint8_t protocol;
};

typedef VEC(struct docker_port) docker_port_list;

struct docker_container {
    char *id, *name, *image_id, *network_mode;
    label_set labels; // its image's too
    bool running;
    bool coming; // created or restarting
    VEC(struct docker_attachment) attachments;
    uint64_t known_ns; // when the engine last showed that it exists

    // From its HostConfig, which a summary lacks.
    bool has_host_config;
    ip_list dns_servers;
    char *cgroup_parent; // NULL for the engine's
    bool host_gateway, has_ephemeral_ports, has_net_raw;
    docker_port_list fixed_ports;

    // Only from `inspect`, which blocks while the container starts.
    bool inspected;
    uint64_t asked_ns; // the answer is no older
    char *hostname, *sandbox_key;
    docker_port_list live_ports;
};

struct docker_image {
    bool gone; // the engine no longer has it
    label_set labels;
};

// A network's view of what is plugged into it.
struct docker_endpoint {
    char *id, *name;
    char *owner;       // a container's id, or another word for a sandbox that has no container
    struct mac mac;    // zero on ipvlan
    ip_list addresses; // IPv4 first; never empty
    uint64_t asked_ns; // if it was asked for apart from its network's others
};

enum network_kind {
    NETWORK_OTHER,
    NETWORK_NONE,
    NETWORK_BRIDGE,
    // These give inner links.
    NETWORK_MACVLAN,
    NETWORK_IPVLAN,
    NETWORK_OVERLAY,
};

struct docker_network {
    char *id, *name, *driver;
    enum network_kind kind;
    cidr_list subnets;
    char *bridge; // its link's name, or NULL for another driver
    bool internal;
    struct ip binding_address; // where ports are published by default
    ip_list dns_servers;       // Podman's own, at its gateways
    uint64_t known_ns;

    VEC(struct docker_endpoint) endpoints; // those that have an owner
    uint64_t asked_ns;                     // the endpoints are no older; 0 if never read
};

enum cgroup_driver {
    CGROUP_DRIVER_UNKNOWN,
    CGROUP_DRIVER_CGROUPFS,
    CGROUP_DRIVER_SYSTEMD,
};

struct docker_state {
    struct table containers, images, networks; // by id
    unsigned engine_api;                       // the newest that it speaks
    bool is_podman;
    enum cgroup_driver cgroup_driver;
    struct docker_settings settings;
    uint64_t networks_asked_ns; // the last whole list of them is no older
    uint64_t absent_ns;         // the engine has failed to answer since then at least once
    // The engine has been listed since this daemon started.
    bool listed;
};

void docker_state_free(struct docker_state *state);
void docker_container_free(struct docker_container *container);
void docker_image_free(struct docker_image *image);
void docker_network_free(struct docker_network *network);
void docker_endpoint_free(struct docker_endpoint *endpoint);

// Each takes over the record and frees the one that it replaces. NULL only removes.
void docker_set_container(struct docker_state *state, const char *id,
                          struct docker_container *container);
void docker_set_image(struct docker_state *state, const char *id, struct docker_image *image);
void docker_set_network(struct docker_state *state, const char *id, struct docker_network *network);

// These return NULL if there is none.
struct docker_container *docker_find_container(const struct docker_state *state, const char *id);
struct docker_container *docker_find_container_named(const struct docker_state *state,
                                                     const char *name);
struct docker_image *docker_find_image(const struct docker_state *state, const char *id);
struct docker_network *docker_find_network(const struct docker_state *state, const char *id);
const struct docker_attachment *docker_find_attachment(const struct docker_container *container,
                                                       const struct docker_network *network);
// The labels of the container's image, or NULL while they are unknown.
const label_set *docker_image_labels(const struct docker_state *state,
                                     const struct docker_container *container);

// The container whose network namespace this one runs in: itself, unless it shares. May be NULL.
const struct docker_container *docker_namespace_owner(const struct docker_state *docker,
                                                      const struct docker_container *container);
// Sorted. The caller frees the list.
cidr_list docker_inner_subnets(const struct docker_state *docker);

static inline bool docker_is_inner(const struct docker_network *network)
{
    return network->kind >= NETWORK_MACVLAN;
}

bool docker_has_inner_network(const struct docker_state *docker);
bool docker_is_on_inner_network(const struct docker_state *docker,
                                const struct docker_container *container);
bool docker_has_endpoint(const struct docker_container *container, const char *endpoint_id);
// As opposed to the default bridge, and the other networks that the engine brings.
bool docker_is_user_defined(const char *network_name);
// Swarm's way out of an overlay network, of which the container itself says nothing.
bool docker_is_gateway_endpoint(const struct docker_endpoint *endpoint);
// Whether it has the form of a container's id.
bool docker_is_container_id(const char *text);
// Whether a link is named as Docker or Podman names bridges by default.
bool docker_is_bridge_name(const char *name);
