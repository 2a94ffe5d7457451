#include "datapath/fill.h"

#include <bpf/bpf.h>

#define ACCOUNT_COUNT (2 * MAX_SLOTS)

uint64_t fill_of_flows(const struct kernel *kernel)
{
    uint32_t count = ACCOUNT_COUNT, position = 0;
    AUTO_FREE uint32_t *keys = xcalloc(count, sizeof(*keys));
    AUTO_FREE int64_t *flows = xcalloc(count, sizeof(*flows));
    // It reports the end of the map as an error, and what it leaves unread stays 0.
    bpf_map_lookup_batch(kernel->flow_accounts.fd, NULL, &position, keys, flows, &count, NULL);
    int64_t sum = 0;
    for (int i = 0; i < ACCOUNT_COUNT; i++)
        sum += flows[i];
    return sum > 0 ? sum : 0;
}

static void add_map(map_fill_list *maps, const struct kernel_map *map, uint64_t entries)
{
    struct bpf_map_info info = {0};
    uint32_t size = sizeof(info);
    if (bpf_obj_get_info_by_fd(map->fd, &info, &size))
        return;
    struct map_fill fill = {.entries = entries, .capacity = info.max_entries};
    memcpy(fill.name, info.name, sizeof(fill.name) - 1);
    VEC_PUSH(*maps, fill);
}

map_fill_list fill_of_maps(const struct rules *rules)
{
    const struct kernel *kernel = rules->kernel;
    map_fill_list maps = {0};
    add_map(&maps, &kernel->flows, fill_of_flows(kernel));
    for (int map = 0; map < RULE_MAP_COUNT; map++)
        add_map(&maps, &kernel->rule_maps[map], rules->rule_counts[map]);
    for (int map = 0; map < PLAN_MAP_COUNT; map++)
        add_map(&maps, &kernel->plan_maps[map], rules->mirrors[map].entries.count);
    return maps;
}
