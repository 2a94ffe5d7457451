#include <ctype.h>

#include "base/text.h"
#include "platform/docker_workload.h"

// The engine's resolver tries no more than these.
#define MAX_FORWARDERS 3
#define SWARM_SERVICE_LABEL "com.docker.swarm.service.name"

// What the engine goes by when it sets up a container's DNS.
struct dns_setup {
    unsigned api;
    const ip_list *servers;
    bool overridden; // by --dns
    bool embedded, has_ipv6;
};

static void add_resolver(struct workload *workload, const struct ip *address, bool from_host)
{
    VEC_EACH(known, workload->resolvers)
        if (ip_equal(&known->address, address))
            return;
    VEC_PUSH(workload->resolvers, (struct resolver){*address, from_host});
}

static bool is_asked_from_host(const struct dns_setup *setup, const struct ip *server)
{
    if (!setup->embedded || setup->overridden)
        return false;
    if (setup->api >= DOCKER_API_28)
        return true;
    if (setup->api >= DOCKER_API_26)
        return ip_is_loopback(server) ||
               (!ip_is_v4(server) && (!setup->has_ipv6 || ip_is_link_local_v6(server)));
    return ip_is_v4(server) && ip_is_loopback(server);
}

static void add_configured(struct workload *workload, const struct dns_setup *setup)
{
    unsigned forwarders = 0;
    VEC_EACH(server, *setup->servers) {
        // Older engines leave IPv6 servers for the container to ask by itself.
        bool forwarded = setup->embedded && (ip_is_v4(server) || setup->api >= DOCKER_API_26);
        if (forwarded && forwarders++ >= MAX_FORWARDERS)
            continue;
        bool from_host = is_asked_from_host(setup, server);
        bool reachable = !ip_is_loopback(server) && (ip_is_v4(server) || setup->has_ipv6);
        if (from_host || reachable)
            add_resolver(workload, server, from_host);
    }
}

// What the engine falls back on when the host names no server that a container can use.
static void add_fallbacks(struct workload *workload, const struct dns_setup *setup)
{
    static const char *const servers[] = {"8.8.8.8", "8.8.4.4", "2001:4860:4860::8888",
                                          "2001:4860:4860::8844"};
    if (setup->overridden || (setup->embedded && setup->api >= DOCKER_API_28))
        return;
    for (size_t i = 0; i < ARRAY_SIZE(servers); i++) {
        struct ip address;
        if (ip_parse(servers[i], &address) && (ip_is_v4(&address) || setup->has_ipv6))
            add_resolver(workload, &address, false);
    }
}

static bool is_on_user_defined_network(const struct docker_container *container)
{
    VEC_EACH(attachment, container->attachments)
        if (docker_is_user_defined(attachment->network_name))
            return true;
    return false;
}

// It has no resolver inside the container, but one on the gateway of each network with names.
static void choose_for_podman(struct workload *workload, struct dns_setup setup,
                              const plug_list *plugs, const struct binding *oldest)
{
    VEC_EACH(plug, *plugs)
        VEC_EACH(server, plug->network->dns_servers)
            add_resolver(workload, server, false);
    setup.embedded = false;
    if (!setup.overridden)
        setup.servers = &oldest->resolvers.upstream;
    add_configured(workload, &setup);
    if (!workload->resolvers.count)
        add_fallbacks(workload, &setup);
}

void docker_choose_resolvers(struct workload *workload, const struct docker_container *container,
                             const plug_list *plugs, const struct docker_state *docker)
{
    if (!plugs->count)
        return;
    struct dns_setup setup = {
        .api = docker->engine_api,
        .servers = container && container->dns_servers.count ? &container->dns_servers
                                                             : &docker->settings.dns_servers,
    };
    const struct binding *oldest = plugs->items[0].binding;
    VEC_EACH(plug, *plugs) {
        setup.embedded |= plug->binding->embedded_dns;
        VEC_EACH(address, plug->binding->endpoint.addresses)
            setup.has_ipv6 |= !ip_is_v4(address);
        if (plug->binding->link_seen_ns < oldest->link_seen_ns)
            oldest = plug->binding;
    }
    bool began_user_defined = container && docker_is_user_defined(container->network_mode);
    setup.embedded |= began_user_defined || (container && is_on_user_defined_network(container));
    setup.overridden = setup.servers->count;
    if (docker->is_podman) {
        choose_for_podman(workload, setup, plugs, oldest);
        return;
    }
    if (!setup.overridden)
        setup.servers =
            began_user_defined ? &oldest->resolvers.configured : &oldest->resolvers.upstream;

    workload->embedded_dns = setup.embedded;
    add_configured(workload, &setup);
    if (!workload->resolvers.count)
        add_fallbacks(workload, &setup);
}

static void add_once(string_list *names, char *name)
{
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    VEC_EACH(known, *names) {
        if (text_equal(*known, name)) {
            free(name);
            return;
        }
    }
    VEC_PUSH(*names, name);
}

void docker_add_dns_name(const struct plug *plug, const char *name)
{
    int length = (int)strlen(name);
    if (length && name[length - 1] == '.')
        length--;
    if (!length || !docker_is_user_defined(plug->network->name))
        return;
    add_once(&plug->link->dns_names, xstrndup(name, length));
    add_once(&plug->link->dns_names, xasprintf("%.*s.%s", length, name, plug->network->name));
}

void docker_name_link(const struct plug *plug, const struct docker_container *container)
{
    AUTO_FREE char *short_id = xstrndup(container->id, DOCKER_SHORT_ID_LENGTH);
    const char *service = labels_get(&plug->link->workload->labels, SWARM_SERVICE_LABEL);
    if (!plug->attachment && docker_is_gateway_endpoint(&plug->binding->endpoint))
        return;
    docker_add_dns_name(plug, container->name);
    if (service && plug->network->kind == NETWORK_OVERLAY) {
        AUTO_FREE char *tasks = xasprintf("tasks.%s", service);
        docker_add_dns_name(plug, service);
        docker_add_dns_name(plug, tasks);
    }
    docker_add_dns_name(plug, short_id);
    if (container->hostname)
        docker_add_dns_name(plug, container->hostname);
    if (plug->attachment)
        VEC_EACH(alias, plug->attachment->aliases)
            docker_add_dns_name(plug, *alias);
}
