#include "compile/connectivity.h"

#include "compile/verdict.h"

struct replica {
    const struct workload *workload;
    uint32_t first_end, end_count;
    const ports_id *allowed[DIRECTION_COUNT]; // for each end; NULL if it is open
};

static int by_group(const void *left, const void *right)
{
    const struct workload *a = ((const struct replica *)left)->workload;
    const struct workload *b = ((const struct replica *)right)->workload;
    int order = strcmp(a->namespace, b->namespace);
    return order ? order : strcmp(workload_group_name(a), workload_group_name(b));
}

static void add_groups(struct connectivity *connectivity)
{
    VEC_SORT(connectivity->replicas, by_group);
    VEC_EACH(replica, connectivity->replicas) {
        const struct workload *workload = replica->workload;
        if (!connectivity->groups.count || by_group(replica - 1, replica))
            VEC_PUSH(connectivity->groups,
                     (struct replica_group){workload->namespace, workload_group_name(workload),
                                            replica});
        connectivity->groups.items[connectivity->groups.count - 1].count++;
    }
}

static void add_ends(end_list *ends, struct replica *replica)
{
    replica->first_end = ends->count;
    VEC_EACH(link, replica->workload->links)
        VEC_EACH(address, (*link)->addresses)
            VEC_PUSH(*ends, (struct connection_end){replica->workload, address});
    if (ends->count == replica->first_end)
        VEC_PUSH(*ends, (struct connection_end){replica->workload});
    replica->end_count = ends->count - replica->first_end;
}

void connectivity_init(struct connectivity *connectivity, const struct world *world,
                       bool with_ranges)
{
    *connectivity =
        (struct connectivity){.ranges = with_ranges ? address_ranges(world) : (range_list){0}};
    port_pool_init(&connectivity->pool);
    VEC_EACH(workload, world->inventory->workloads)
        VEC_PUSH(connectivity->replicas, (struct replica){*workload});
    add_groups(connectivity);
    VEC_EACH(range, connectivity->ranges)
        VEC_PUSH(connectivity->ends, (struct connection_end){.address = &range->first});
    VEC_EACH(replica, connectivity->replicas)
        add_ends(&connectivity->ends, replica);
    allowances_init(&connectivity->allowances, world, &connectivity->ends, &connectivity->pool);
    VEC_EACH(replica, connectivity->replicas) {
        AUTO(rights_free) struct rights rights = rights_of(world, replica->workload);
        for (int direction = 0; direction < DIRECTION_COUNT; direction++)
            replica->allowed[direction] =
                allowances_of(&connectivity->allowances, replica->workload, &rights, direction);
    }
}

void connectivity_free(struct connectivity *connectivity)
{
    allowances_free(&connectivity->allowances);
    port_pool_free(&connectivity->pool);
    VEC_FREE(connectivity->groups);
    VEC_FREE(connectivity->ranges);
    VEC_FREE(connectivity->replicas);
    VEC_FREE(connectivity->ends);
}

static ports_id allowed(const struct replica *replica, enum direction direction, uint32_t end)
{
    return replica->allowed[direction] ? replica->allowed[direction][end] : ALL_PORTS;
}

// Whether it matters to `replica` which of its addresses the other uses.
static bool tells_addresses_apart(const struct replica *replica, enum direction direction,
                                  const struct replica *other)
{
    for (uint32_t end = other->first_end + 1; end < other->first_end + other->end_count; end++)
        if (allowed(replica, direction, end) != allowed(replica, direction, other->first_end))
            return true;
    return false;
}

static uint32_t end_at(const end_list *ends, const struct replica *replica,
                       const struct ip *address)
{
    uint32_t end = replica->first_end + replica->end_count - 1;
    while (end > replica->first_end && ends->items[end].address != address)
        end--;
    return end;
}

static ports_id ports_between(struct connectivity *connectivity, const struct replica *from,
                              const struct replica *to)
{
    uint32_t from_end = from->first_end, to_end = to->first_end;
    if (tells_addresses_apart(from, EGRESS, to) || tells_addresses_apart(to, INGRESS, from)) {
        struct connection connection = {{from->workload}, {to->workload}};
        connection_choose_addresses(&connection);
        from_end = end_at(&connectivity->ends, from, connection.from.address);
        to_end = end_at(&connectivity->ends, to, connection.to.address);
    }
    return port_pool_both(&connectivity->pool, allowed(from, EGRESS, to_end),
                          allowed(to, INGRESS, from_end));
}

struct passage connectivity_between(struct connectivity *connectivity,
                                    const struct replica_group *from,
                                    const struct replica_group *to)
{
    struct passage passage = {NO_PORTS};
    for (const struct replica *a = from->replicas; a < from->replicas + from->count; a++)
        for (const struct replica *b = to->replicas; b < to->replicas + to->count; b++) {
            ports_id ports = ports_between(connectivity, a, b);
            passage.ports = port_pool_either(&connectivity->pool, passage.ports, ports);
            if (ports && !passage.shares_network)
                passage.shares_network = workloads_share_network(a->workload, b->workload);
        }
    return passage;
}

ports_id connectivity_outside(struct connectivity *connectivity, const struct replica_group *group,
                              enum direction direction, uint32_t range)
{
    ports_id ports = NO_PORTS;
    for (uint32_t i = 0; i < group->count; i++)
        ports = port_pool_either(&connectivity->pool, ports,
                                 allowed(&group->replicas[i], direction, range));
    return ports;
}
