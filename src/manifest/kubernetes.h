// Kubernetes' workloads and Services. Of each, only what a verdict depends on is read.
#pragma once

#include "manifest/roster.h"

// Every pod is on it.
#define POD_NETWORK 1

// Passes over an object of any other kind.
int kubernetes_read(struct roster *roster, const struct origin *origin, const struct node *document,
                    const char *api_version, const char *kind);

// An object that is being read.
struct kubernetes_object {
    struct roster *roster;
    const struct origin *origin;
    const struct node *document;
    const char *namespace, *name;
    const char *title; // "Deployment shop/web"
};

// `pod` holds `metadata` and `spec`: it is a Pod itself, or a controller's template.
int kubernetes_read_pod(const struct kubernetes_object *object, const struct node *pod);
int kubernetes_read_service(const struct kubernetes_object *object);
