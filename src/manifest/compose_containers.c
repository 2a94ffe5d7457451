// The containers that a project would have, with their labels and networks.
#include <arpa/inet.h>
#include <strings.h>

#include "base/text.h"
#include "manifest/compose_project.h"
#include "model/container.h"

#define MAX_JOINS 16

// Of Docker's first pool. Addresses that the engine would choose are made up within their subnet,
// so that an ipBlock which covers all of it has its effect.
static const struct cidr default_subnet = {{{[10] = 0xff, 0xff, 172, 18}}, IP_V4_PREFIX_BITS + 16};
static const struct ip host_address = {{[10] = 0xff, 0xff, 172, 17, 0, 1}};

struct engine_network {
    unsigned number;
    struct cidr subnet;
    uint32_t own_used, *used; // how many addresses it has given out
};

struct run {
    const struct compose_project *project;
    struct roster *roster;
    struct compose_networks *networks;
};

#define fail_setting(setting, ...) fail_at((setting).origin, (setting).line, __VA_ARGS__)

static struct engine_network *network_named(const struct run *run, const char *name)
{
    struct engine_network *network = table_get(&run->networks->by_name, name, strlen(name));
    if (network)
        return network;
    network = NEW(struct engine_network);
    *network = (struct engine_network){++run->roster->networks, default_subnet,
                                       .used = &run->networks->pool_used};
    table_put(&run->networks->by_name, name, strlen(name), network);
    return network;
}

// Gives NULL if the project does not declare it.
static int find_network(const struct run *run, const char *key, struct engine_network **network)
{
    static const struct compose_network implied = {0};
    const struct compose_network *declared = table_get(&run->project->networks, key, strlen(key));
    if (!declared && !text_equal(key, "default"))
        return 0;
    declared = declared ?: &implied;
    bool is_external = declared->external.text && strcasecmp(declared->external.text, "false") != 0;
    AUTO_FREE char *own_name = xasprintf("%s_%s", run->project->name, key);
    *network = network_named(run, declared->name.text ?: is_external ? key : own_name);
    if (!declared->subnet.text)
        return 0;
    struct cidr subnet;
    if (!cidr_parse(declared->subnet.text, &subnet))
        return fail_setting(declared->subnet, "\"%.80s\" is not a subnet", declared->subnet.text);
    if (ip_is_v4(&subnet.base)) {
        (*network)->subnet = subnet;
        (*network)->used = &(*network)->own_used;
    }
    return 0;
}

// From the top, since fixed addresses are usually low ones.
static struct ip next_address(const struct engine_network *network)
{
    uint32_t base = 0, hosts = (1ULL << (IP_BITS - network->subnet.length)) - 1;
    memcpy(&base, network->subnet.base.bytes + IP_V4_OFFSET, sizeof(base));
    uint32_t address = base | htonl(~++*network->used & hosts);
    return ip_from_bytes(AF_INET, &address);
}

static int add_fixed_address(struct link *link, const struct setting *written)
{
    struct ip address;
    if (!written->text)
        return 0;
    if (!ip_parse(written->text, &address))
        return fail_setting(*written, "\"%.80s\" is not an address", written->text);
    VEC_PUSH(link->addresses, address);
    return 0;
}

static int plug(const struct run *run, struct workload *workload,
                const struct engine_network *network, const struct compose_attachment *attachment)
{
    struct link *link = roster_plug(run->roster, workload, network->number);
    if (!attachment->ipv4_address.text)
        VEC_PUSH(link->addresses, next_address(network));
    int err = add_fixed_address(link, &attachment->ipv4_address);
    return err ? err : add_fixed_address(link, &attachment->ipv6_address);
}

static int attach(const struct run *run, struct workload *workload,
                  const struct compose_attachment *attachment)
{
    struct engine_network *network = NULL;
    int err = find_network(run, attachment->network.text, &network);
    if (err)
        return err;
    if (!network)
        return fail_setting(attachment->network,
                            "the network \"%.80s\" is not declared under `networks`",
                            attachment->network.text);
    return plug(run, workload, network, attachment);
}

// `mode` is NULL for the service's own networks.
static int add_links(const struct run *run, struct workload *workload,
                     const struct compose_service *service, const char *mode)
{
    const struct compose_attachment plain = {{"default"}};
    if (mode && text_equal(mode, "host")) {
        struct link *link = roster_plug(run->roster, workload, 0);
        VEC_PUSH(link->addresses, host_address);
        return 0;
    }
    if (mode && text_equal(mode, "none"))
        return 0;
    if (mode)
        return plug(run, workload,
                    network_named(run, text_equal(mode, "default") ? "bridge" : mode), &plain);
    int err = service->networks.count ? 0 : attach(run, workload, &plain);
    VEC_EACH(attachment, service->networks)
        err = err ? err : attach(run, workload, attachment);
    return err;
}

static char *container_name(const struct compose_project *project,
                            const struct compose_service *service, unsigned long number)
{
    return service->container_name.text
               ? xstrdup(service->container_name.text)
               : xasprintf("%s-%s-%lu", project->name, service->name.text, number);
}

static int identify(const struct run *run, struct workload *workload,
                    const struct compose_service *service, const char *name, unsigned long number)
{
    AUTO(labels_free) label_set labels = {0};
    AUTO(string_list_free) string_list problems = {0};
    AUTO_FREE char *ordinal = xasprintf("%lu", number);
    labels_set_all(&labels, &service->labels);
    labels_set(&labels, COMPOSE_LABEL("project"), run->project->name);
    labels_set(&labels, COMPOSE_LABEL("service"), service->name.text);
    labels_set(&labels, COMPOSE_LABEL("container-number"), ordinal);
    labels_set(&labels, COMPOSE_LABEL("oneoff"), "False");
    container_identify(workload, name, &labels, &(label_set){0}, &problems);
    return problems.count ? fail_setting(service->name, "%s", problems.items[0]) : 0;
}

static bool joins_another(const char *mode)
{
    return mode && (text_after(mode, "service:") || text_after(mode, "container:"));
}

// The service that a mode such as "service:vpn" names, or NULL.
static const struct compose_service *joined_service(const struct compose_project *project,
                                                    const char *mode)
{
    const char *name = text_after(mode, "service:");
    if (name)
        return table_get(&project->services_by_name, name, strlen(name));
    VEC_EACH(service, project->services) {
        AUTO_FREE char *container = container_name(project, *service, 1);
        if (text_equal(container, text_after(mode, "container:")))
            return *service;
    }
    return NULL;
}

// Follows a service that joins another's network namespace to the mode of that namespace's owner.
static int find_mode(const struct compose_project *project, const struct compose_service *service,
                     const char **mode)
{
    const struct setting *setting = &service->network_mode;
    if (setting->text && service->networks.count)
        return fail_setting(*setting, "a service can't have both network_mode and networks");
    for (unsigned steps = 0; joins_another(setting->text); steps++) {
        const struct compose_service *owner = joined_service(project, setting->text);
        if (!owner && text_after(setting->text, "container:"))
            break;
        if (!owner)
            return fail_setting(*setting, "network_mode \"%.80s\" names no service", setting->text);
        if (steps == MAX_JOINS)
            return fail_setting(*setting, "network_mode goes in a circle");
        setting = &owner->network_mode;
    }
    *mode = setting->text;
    return 0;
}

static int count_replicas(const struct compose_service *service, unsigned long *count)
{
    const struct setting *replicas = &service->replicas;
    if (replicas->text && !text_to_number(replicas->text, MANIFEST_MAX_WORKLOADS, count))
        return fail_setting(*replicas, "replicas must be a number up to %d, not \"%.80s\"",
                            MANIFEST_MAX_WORKLOADS, replicas->text);
    return 0;
}

static int run_service(const struct run *run, const struct compose_service *service)
{
    const struct setting *own_mode = &service->network_mode;
    const char *mode = NULL;
    unsigned long count = 1;
    int err = find_mode(run->project, service, &mode);
    err = err ? err : count_replicas(service, &count);
    // In the host's namespace, each container is a workload of its own.
    if (!err && joins_another(own_mode->text) && !(mode && text_equal(mode, "host"))) {
        ROSTER_WARN(run->roster, "%s:%u: %s is no workload of its own: it counts as %.80s",
                    own_mode->origin->file, own_mode->line, service->name.text,
                    strchr(own_mode->text, ':') + 1);
        return 0;
    }
    for (unsigned long number = 1; !err && number <= count; number++) {
        AUTO_FREE char *name = container_name(run->project, service, number);
        AUTO_FREE char *title = xasprintf("container %s", name);
        struct workload *workload = NULL;
        err = roster_add(run->roster, service->name.origin, service->name.line, title, &workload);
        err = err ? err : identify(run, workload, service, name, number);
        err = err ? err : add_links(run, workload, service, mode);
    }
    return err;
}

int compose_project_run(const struct compose_project *project, struct roster *roster,
                        struct compose_networks *networks)
{
    const struct run run = {project, roster, networks};
    int err = 0;
    VEC_EACH(service, project->services)
        err = err ? err : run_service(&run, *service);
    return err;
}

void compose_networks_free(struct compose_networks *networks)
{
    table_clear(&networks->by_name, free);
}
