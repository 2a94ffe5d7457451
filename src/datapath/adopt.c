#include "datapath/adopt.h"

#include <bpf/bpf.h>

#include "base/log.h"
#include "bastion/flow_key.h"
#include "datapath/socket_list.h"

// No workload may fill the flow table this way.
#define MAX_ADOPTED_PER_LINK 16384

struct census {
    VEC(struct socket_info) connected;
    port_set listening;
};

static void note_socket(void *context, const struct socket_info *socket)
{
    struct census *census = context;
    if (!socket->remote_port)
        VEC_PUSH(census->listening,
                 PORT_SPAN(socket->protocol, socket->local_port, socket->local_port));
    else if (census->connected.count < MAX_ADOPTED_PER_LINK)
        VEC_PUSH(census->connected, *socket);
}

static int take_census(void *context)
{
    struct census *census = context;
    int code = list_sockets(ALL_SOCKETS, note_socket, census);
    ports_normalise(&census->listening);
    return code;
}

static struct flow_end describe_end(const struct rules *rules, unsigned ifindex,
                                    const struct ip *address)
{
    const struct link_record *record = rules_link(rules, ifindex);
    return record ? (struct flow_end){to_address(address), ifindex, record->owner,
                                      .slot = record->slot,
                                      .is_on_host = !!(record->flags & LINK_ON_HOST)}
                  : (struct flow_end){to_address(address)};
}

static bool is_published(const struct workload *workload, const struct socket_info *socket)
{
    VEC_EACH(port, workload->published_ports)
        if (port->protocol == socket->protocol && port->port == socket->local_port)
            return true;
    return false;
}

// With generation 0, the flow is judged at its next packet.
static void adopt(const struct adoption *adoption, const struct link *link,
                  const struct socket_info *socket, bool is_server, port_set *host_ports)
{
    const struct inventory *inventory = adoption->inventory;
    struct address local = to_address(&socket->local), remote = to_address(&socket->remote);
    struct flow_key key;
    uint32_t side = order_flow_key(&key, &local, socket->local_port, &remote, socket->remote_port,
                                   socket->protocol);
    struct flow flow = {.client = is_server ? !side : side,
                        .port = is_server ? socket->local_port : socket->remote_port,
                        .flags = FLOW_ON_PLATFORM,
                        .answered = true};
    const struct ip *peer = &socket->remote;
    bool is_host = inventory_is_host_address(inventory, peer);
    unsigned on_host =
        is_host ? older_sockets_holder(adoption->older, socket->protocol, socket->remote_port) : 0;
    const struct workload *backend = NULL;
    const struct published_port *published =
        is_server
            ? NULL
            : inventory_find_published(inventory, peer, socket->protocol, flow.port, &backend);
    if (published) {
        peer = &published->backend;
        flow.port = published->port;
        flow.flags |= FLOW_PUBLISHED;
    } else if (on_host) {
        // It is a workload's, and policy judges it as any other.
    } else if (is_host && is_server && is_published(link->workload, socket)) {
        flow.flags |= FLOW_PROXIED;
        flow.ingress_version = rules_link(adoption->rules, link->ifindex)->policy.ingress_version;
    } else if (is_host && !is_server && adoption->keep_host) {
        flow.flags |= FLOW_KEPT;
        VEC_PUSH(*host_ports, PORT_SPAN(socket->protocol, flow.port, flow.port));
    }
    const struct link *far = inventory_find_link_at(inventory, peer);
    flow.ends[side] = describe_end(adoption->rules, link->ifindex, &socket->local);
    flow.ends[!side] = describe_end(adoption->rules, far ? far->ifindex : on_host, peer);
    bpf_map_update_elem(adoption->rules->kernel->flows.fd, &key, &flow, BPF_NOEXIST);
}

static void advise_grant(const struct workload *workload, port_set *ports)
{
    char *list = xstrdup("");
    ports_normalise(ports);
    VEC_EACH(span, *ports)
        for (uint32_t port = span->first; port <= span->last; port++) {
            AUTO_FREE char *earlier = list;
            list = xasprintf("%s%s{protocol: %s, port: %u}", earlier, *earlier ? ", " : "",
                             protocol_name(port >> 16), port & UINT16_MAX);
        }
    log_warn(
        "%s/%s has connections to the host. They are kept, but new ones need this Grant: "
        "{apiVersion: bastion.dev/v1, kind: Grant, metadata: {name: host-ports-%.12s}, "
        "spec: {subject: {namespace: \"%s\", podSelector: {matchLabels: {bastion.name: \"%s\"}}}, "
        "hostPorts: [%s]}}",
        workload->namespace, workload->name, workload->id, workload->namespace, workload->name,
        list);
    free(list);
}

void adopt_connections(const struct adoption *adoption, const struct link *link, bool is_last_look)
{
    struct census census = {0};
    port_set host_ports = {0};
    int code = netns_visit(adoption->opener, link, link->netns_id, take_census, &census);
    VEC_EACH(socket, census.connected)
        if (ip_list_has(&link->addresses, &socket->local))
            adopt(adoption, link, socket, is_server_socket(socket, &census.listening), &host_ports);
    if (is_last_look && code && code != -ENODEV)
        log_warn("can't list the open connections of %s/%s, so some may be cut: %s",
                 link->workload->namespace, link->workload->name, strerror(-code));
    if (is_last_look && host_ports.count)
        advise_grant(link->workload, &host_ports);
    VEC_FREE(host_ports);
    VEC_FREE(census.connected);
    VEC_FREE(census.listening);
}
