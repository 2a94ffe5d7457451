#include "bpf/pods.h"

#include "model/inventory.h"

#define GATEWAY_HOST 0xfffe
#define RESOLVER_HOST 0xff35

const char *const label_keys[LABEL_KEY_COUNT] = {"app", "tier", "example.com/team"};
const char *const port_names[PORT_NAME_COUNT] = {"dns", "http"};

struct ip subnet_address(enum family family, unsigned host)
{
    static const struct ip subnets[FAMILY_COUNT] = {
        [V4] = {{[10] = 0xff, 0xff, 10, 1}},
        [V6] = {{0xfd, 0, 0, 1}},
        [LINK_LOCAL] = {{0xfe, 0x80}},
    };
    struct ip address = subnets[family];
    address.bytes[14] = host >> 8;
    address.bytes[15] = host;
    return address;
}

// As on Docker, the MAC follows from the address, so an heir gets both.
struct party pod_party(const struct pod *pod, enum family family, uint16_t port)
{
    return (struct party){BRIDGE_IFINDEX + 1 + pod->link,
                          {{2, 0x42, 10, 1, pod->host >> 8, pod->host}},
                          subnet_address(family, pod->host),
                          port};
}

struct party outside_party(struct ip address, uint16_t port)
{
    return (struct party){0, {{2, 0, 0, 0, 0, 1}}, address, port};
}

static struct workload *make_workload(const struct pod *pod)
{
    struct workload *workload = NEW(struct workload);
    workload->id = xasprintf("%u", pod->id);
    workload->name = xasprintf("pod-%u", pod->id);
    workload->namespace = xstrdup(pod->namespace);
    for (int key = 0; key < LABEL_KEY_COUNT; key++)
        if (pod->labels.values[key])
            labels_set(&workload->labels, label_keys[key], pod->labels.values[key]);
    for (int name = 0; name < PORT_NAME_COUNT; name++)
        if (pod->ports[name].protocol)
            VEC_PUSH(workload->named_ports,
                     (struct named_port){xstrdup(port_names[name]), pod->ports[name].protocol,
                                         pod->ports[name].number});
    workload->embedded_dns = pod->uses_resolver;
    if (pod->uses_resolver)
        VEC_PUSH(workload->resolvers, (struct resolver){subnet_address(V4, RESOLVER_HOST), true});
    return workload;
}

static struct link *make_link(const struct pod *pod)
{
    struct party party = pod_party(pod, V4, 0);
    struct link *link = NEW(struct link);
    *link = (struct link){VETH_LINK, party.ifindex, BRIDGE_IFINDEX, .workload = make_workload(pod),
                          .mac = party.mac};
    VEC_PUSH(link->workload->links, link);
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        VEC_PUSH(link->addresses, subnet_address(family, pod->host));
    if (pod->dns_name)
        VEC_PUSH(link->dns_names, xstrdup(pod->dns_name));
    return link;
}

struct inventory *pods_inventory(const struct pod *pods, size_t count)
{
    struct inventory *inventory = NEW(struct inventory);
    inventory->listed = true;
    VEC_PUSH(inventory->bridges, (struct bridge){BRIDGE_IFINDEX});
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        VEC_PUSH(inventory->host_addresses,
                 cidr_make(subnet_address(family, GATEWAY_HOST), IP_BITS));
    for (const struct pod *pod = pods; pod < pods + count; pod++) {
        if (!pod->id)
            continue;
        struct link *link = make_link(pod);
        VEC_PUSH(inventory->links, link);
        VEC_PUSH(inventory->workloads, link->workload);
    }
    return inventory;
}
