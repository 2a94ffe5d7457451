// The parts that several kinds share. As in fields.h, a NULL node is absent.
#pragma once

#include "model/object.h"
#include "policy/fields.h"

#define MAX_PORT_NAME_LENGTH 15

// Where the rules of one direction go.
struct rule_target {
    struct policy *policy;
    enum direction direction;
    struct rule *rule; // the one being read
};

// Labels and namespaces are free text on Docker, so Kubernetes' syntax for them is not enforced.
bool is_namespace_name(const char *name);
int read_namespace_name(const struct origin *origin, const struct node *node, const char **name);
int read_object_name(const struct origin *origin, const struct node *node, const char **name);
// Fails for a field that Kubernetes' `metadata` does not have.
int check_metadata(const struct origin *origin, const struct node *metadata);
// That of `metadata`, if it names one.
int read_own_namespace(const struct origin *origin, const struct node *metadata, const char **name);
int read_labels(const struct origin *origin, const struct node *node, label_set *labels);
// A map of labels, all of which a workload must have.
int read_match_labels(const struct origin *origin, const struct node *node, selector *requirements);
int read_selector(const struct origin *origin, const struct node *node, selector *requirements);
// The `subject` of Bastion's own kinds.
int read_subject(const struct origin *origin, const struct node *node, struct subject *subject);
// TCP, if it is absent.
int read_protocol(const struct origin *origin, const struct node *node, uint8_t *protocol);
bool is_port_name(const char *text);
// A map of `protocol`, `port` and `endPort`. It allocates a name only if it succeeds.
int read_port(const struct origin *origin, const struct node *node, struct rule_port *port);
