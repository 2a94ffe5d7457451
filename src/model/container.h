// What a container's labels make of its workload, whether it runs or a Compose file describes it.
#pragma once

#include "model/inventory.h"

#define COMPOSE_LABEL(name) "com.docker.compose." name

// Sets the name, namespace, service, labels, ignored labels and named ports.
void container_identify(struct workload *workload, const char *name, const label_set *labels,
                        const label_set *image_labels, string_list *problems);
// Notes the labels of a container that shares the workload's network namespace.
void container_add_sharer(struct workload *workload, const char *name, const label_set *labels);
