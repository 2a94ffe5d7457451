#include "compile/rights.h"

#define DHCP_SERVER_PORT 67
#define DHCPV6_SERVER_PORT 547

const char *const metadata_addresses[] = {
    "169.254.169.254", // most clouds
    "100.100.100.200", // Alibaba Cloud
    "fd00:ec2::254",   // AWS
    "fd20:ce::254",    // Google Cloud
    "fe80::a9fe:a9fe", // OpenStack
};
const size_t metadata_address_count = ARRAY_SIZE(metadata_addresses);

bool is_metadata_address(const struct ip *address)
{
    static struct ip known[ARRAY_SIZE(metadata_addresses)];
    static size_t parsed;
    for (; parsed < metadata_address_count; parsed++)
        ip_parse(metadata_addresses[parsed], &known[parsed]);
    for (size_t i = 0; i < metadata_address_count; i++)
        if (ip_equal(&known[i], address))
            return true;
    return false;
}

static void add_grant(struct rights *rights, const struct object *object)
{
    const struct grant *grant = &object->grant;
    VEC_PUSH(rights->grants, object);
    VEC_EACH(span, grant->host_ports)
        VEC_PUSH(rights->host_ports, *span);
    rights->any_source_mac |= grant->any_source_mac;
    rights->cloud_metadata |= grant->cloud_metadata;
    rights->router_advertisements |= grant->router_advertisements;
    rights->capture |= grant->capture;
    rights->unmanaged |= grant->unmanaged;
    rights->dhcp_client |= grant->dhcp == DHCP_CLIENT;
    rights->dhcp_server |= grant->dhcp == DHCP_SERVER;
}

static void add_policy(struct rights *rights, const struct object *object)
{
    const struct policy *policy = &object->policy;
    for (int direction = 0; direction < DIRECTION_COUNT; direction++)
        if (policy->isolates[direction] || policy->rules[direction].count)
            VEC_PUSH(rights->policies[direction][policy->tier], object);
}

static int policy_order(const void *left, const void *right)
{
    const struct object *a = *(const void *const *)left, *b = *(const void *const *)right;
    return (int)a->policy.priority - (int)b->policy.priority ?: strcmp(a->name, b->name);
}

struct rights rights_of(const struct world *world, const struct workload *workload)
{
    struct rights rights = {.unmanaged = workload->unmanaged};
    VEC_EACH(object, world->objects)
        if ((*object)->kind == KIND_GRANT && world_selects(world, *object, workload))
            add_grant(&rights, *object);
    if (workload->host_gateway)
        VEC_PUSH(rights.host_ports, PORT_SPAN_ALL);
    if (rights.dhcp_client) {
        VEC_PUSH(rights.host_ports, PORT_SPAN(IPPROTO_UDP, DHCP_SERVER_PORT, DHCP_SERVER_PORT));
        VEC_PUSH(rights.host_ports, PORT_SPAN(IPPROTO_UDP, DHCPV6_SERVER_PORT, DHCPV6_SERVER_PORT));
    }
    ports_normalise(&rights.host_ports);
    if (rights.unmanaged)
        return rights;

    VEC_EACH(object, world->objects)
        if (object_is_policy(*object) && world_selects(world, *object, workload))
            add_policy(&rights, *object);
    for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
        object_refs *tiers = rights.policies[direction];
        rights.isolated[direction] = tiers[TIER_NAMESPACE].count || world->mode == MODE_STRICT;
        if (tiers[TIER_NAMESPACE].count)
            VEC_FREE(tiers[TIER_BASELINE]);
        VEC_SORT(tiers[TIER_ADMIN], policy_order);
        VEC_SORT(tiers[TIER_BASELINE], policy_order);
    }
    return rights;
}

bool rights_have_tiers(const struct rights *rights, enum direction direction)
{
    return rights->policies[direction][TIER_ADMIN].count ||
           rights->policies[direction][TIER_BASELINE].count;
}

bool rights_restrict(const struct rights *rights, enum direction direction)
{
    return rights->isolated[direction] || rights_have_tiers(rights, direction);
}

void rights_free(struct rights *rights)
{
    for (int direction = 0; direction < DIRECTION_COUNT; direction++)
        for (int tier = 0; tier < TIER_COUNT; tier++)
            VEC_FREE(rights->policies[direction][tier]);
    VEC_FREE(rights->grants);
    VEC_FREE(rights->host_ports);
}

static bool is_capturer(const struct world *world, const struct workload *workload)
{
    if (!workload->can_capture)
        return false;
    if (workload->quarantined)
        return true;
    struct rights rights = rights_of(world, workload);
    bool may = rights.capture || rights.unmanaged;
    rights_free(&rights);
    return !may;
}

const struct workload *find_capturer(const struct world *world)
{
    VEC_EACH(workload, world->inventory->workloads)
        if (is_capturer(world, *workload))
            return *workload;
    VEC_EACH(workload, world->inventory->coming_capturers)
        if (is_capturer(world, *workload))
            return *workload;
    return NULL;
}
