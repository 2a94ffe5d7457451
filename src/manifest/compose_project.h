// One Compose project: what its files say together, and the containers that it would have.
#pragma once

#include "manifest/compose.h"
#include "manifest/variables.h"

typedef VEC(const struct compose_file *) compose_file_refs;

// A text with its variables expanded, and where it was written. It is unset while `text` is NULL.
struct setting {
    char *text;
    const struct origin *origin;
    unsigned line;
};

struct compose_attachment {
    struct setting network, ipv4_address, ipv6_address;
};

struct compose_service {
    struct setting name, container_name, network_mode, replicas;
    label_set labels;
    VEC(struct compose_attachment) networks;
};

struct compose_network {
    struct setting name, external, subnet;
};

struct compose_project {
    char *name;
    struct variables variables;
    VEC(struct compose_service *) services;
    struct table services_by_name;
    struct table networks; // by their keys in the files
};

// The engine's networks, which projects may share.
struct compose_networks {
    struct table by_name;
    uint32_t pool_used; // addresses given out on networks that have no subnet
};

int compose_project_merge(struct compose_project *project, const compose_file_refs *files,
                          string_list *warnings);
int compose_project_run(const struct compose_project *project, struct roster *roster,
                        struct compose_networks *networks);
void compose_project_free(struct compose_project *project);
void compose_networks_free(struct compose_networks *networks);
