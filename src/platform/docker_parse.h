// Turns the engine's answers into records. Each returns NULL for an object that lacks the
// essentials, and passes over anything else that it cannot read.
#pragma once

#include "platform/docker_state.h"

// An element of /containers/json.
struct docker_container *docker_parse_summary(const cJSON *object);
// /containers/ID/json.
struct docker_container *docker_parse_container(const cJSON *object);
// Completes a summary. Does nothing if `config` is no HostConfig.
void docker_parse_host_config(const cJSON *config, struct docker_container *container);
struct docker_image *docker_parse_image(const cJSON *object);
// /networks/ID, or an element of /networks, which has no endpoints.
struct docker_network *docker_parse_network(const cJSON *object);
enum network_kind docker_parse_driver(const char *driver);
// From an array of objects, each with a prefix under `key`.
void docker_parse_subnets(const cJSON *pools, const char *key, cidr_list *subnets);

// From /version: the N of the engine's newest API 1.N, and of the one to speak.
bool docker_negotiate(const cJSON *version, unsigned *newest, unsigned *chosen);
// Whether an id can be put in a path as it is.
bool docker_is_safe_id(const char *id);
// An array of addresses.
void docker_parse_addresses(const cJSON *array, ip_list *addresses);
// Leaves out a prefix length or a zone.
bool docker_parse_address(const char *text, struct ip *address);
