#include "datapath/mirror.h"

#include <bpf/bpf.h>

static bool copy_entry(void *context, const void *key)
{
    struct mirror *mirror = context;
    void *value = xcalloc(1, mirror->map.value_size);
    bpf_map_lookup_elem(mirror->map.fd, key, value);
    table_put(&mirror->entries, key, mirror->map.key_size, value);
    return true;
}

void mirror_load(struct mirror *mirror, struct kernel_map map)
{
    *mirror = (struct mirror){.map = map};
    kernel_map_filter(&map, copy_entry, mirror);
}

void mirror_free(struct mirror *mirror)
{
    table_clear(&mirror->entries, free);
}

int mirror_add(struct mirror *mirror, const struct table *wanted, bool *changed)
{
    size_t size = mirror->map.value_size;
    TABLE_EACH(entry, wanted) {
        const void *held = table_get(&mirror->entries, entry->key, entry->key_size);
        if (held && memcmp(held, entry->value, size) == 0)
            continue;
        int code = bpf_map_update_elem(mirror->map.fd, entry->key, entry->value, BPF_ANY);
        if (code)
            return code;
        table_put_copy(&mirror->entries, entry->key, entry->key_size, entry->value, size);
        *changed = true;
    }
    return 0;
}

int mirror_prune(struct mirror *mirror, const struct table *wanted, bool *changed)
{
    TABLE_EACH(entry, &mirror->entries) {
        if (table_get(wanted, entry->key, entry->key_size))
            continue;
        int code = bpf_map_delete_elem(mirror->map.fd, entry->key);
        if (code && code != -ENOENT)
            return code;
        free(table_remove(&mirror->entries, entry->key, entry->key_size));
        *changed = true;
    }
    return 0;
}
