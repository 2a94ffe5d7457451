#include "platform/docker_bridges.h"

#include "base/text.h"

static bool has_network_on(const struct docker_state *docker, const struct host_link *bridge)
{
    TABLE_EACH(entry, &docker->networks) {
        const struct docker_network *network = entry->value;
        if (network->bridge && text_equal(network->bridge, bridge->name))
            return true;
    }
    return false;
}

static bool seems_the_engines(const struct engine_memory *memory, const struct host_link *bridge)
{
    return docker_is_bridge_name(bridge->name) || string_list_has(&memory->bridges, bridge->name);
}

static bool is_uplink(const struct host_link *link)
{
    // The engine's links pass through the host's namespace, down, as they are made and removed.
    bool in_transit = !link->up && text_after(link->name, "veth");
    return !link->master && !in_transit;
}

// The engine makes a bridge before it lists the network, but a veth only afterwards. So it is the
// port that must be older than the question.
static bool is_foreign(const struct host_link *port, const struct host_link *master,
                       const struct docker_state *docker, const struct engine_memory *memory)
{
    if (master->kind != HOST_LINK_BRIDGE || port->seen_ns < docker->networks_asked_ns)
        return true;
    return port->seen_ns < docker->absent_ns && !seems_the_engines(memory, master);
}

void docker_sort_host_links(struct inventory *inventory, const struct host_state *host,
                            const struct docker_state *docker, const struct engine_memory *memory)
{
    VEC_EACH(link, host->links) {
        if (link->kind == HOST_LINK_BRIDGE &&
            (has_network_on(docker, link) ||
             (!docker->listed && seems_the_engines(memory, link)))) {
            struct bridge bridge = {.ifindex = link->ifindex, .mac = link->mac, .mtu = link->mtu};
            memcpy(bridge.name, link->name, sizeof(bridge.name));
            VEC_PUSH(inventory->bridges, bridge);
        } else if (is_uplink(link)) {
            struct uplink uplink = {.ifindex = link->ifindex,
                                    .has_ethernet_header = link->has_ethernet_header};
            memcpy(uplink.name, link->name, sizeof(uplink.name));
            VEC_PUSH(inventory->uplinks, uplink);
        }
    }
    VEC_EACH(link, host->links) {
        const struct host_link *master = host_find_link(host, link->master);
        if (link->kind != HOST_LINK_VETH || !master ||
            inventory_find_bridge(inventory, link->master) ||
            !is_foreign(link, master, docker, memory))
            continue;
        struct foreign_port port = {.ifindex = link->ifindex};
        memcpy(port.name, link->name, sizeof(port.name));
        VEC_PUSH(inventory->foreign_ports, port);
    }
}

bool docker_has_undecided_port(const struct host_state *host, const struct docker_state *docker)
{
    VEC_EACH(link, host->links) {
        if (link->kind != HOST_LINK_VETH || link->seen_ns < docker->networks_asked_ns)
            continue;
        const struct host_link *master = host_find_link(host, link->master);
        if (master && master->kind == HOST_LINK_BRIDGE && !has_network_on(docker, master))
            return true;
    }
    return false;
}

string_list docker_custom_bridges(const struct docker_state *docker)
{
    string_list names = {0};
    TABLE_EACH(entry, &docker->networks) {
        const struct docker_network *network = entry->value;
        if (network->bridge && !docker_is_bridge_name(network->bridge))
            VEC_PUSH(names, xstrdup(network->bridge));
    }
    string_list_sort(&names);
    return names;
}
