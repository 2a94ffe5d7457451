#include "base/table.h"

#include <string.h>
#include <sys/auxv.h>

#include "base/mem.h"

// Seeded for each process, since keys come from containers and packets.
uint32_t table_hash(const void *key, size_t size)
{
    const unsigned char *bytes = key;
    static uint64_t seed;
    if (!seed)
        memcpy(&seed, (const void *)getauxval(AT_RANDOM), sizeof(seed));

    uint64_t hash = seed ^ size;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, size - at < sizeof(word) ? size - at : sizeof(word));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return (hash * 0xd6e8feb86659fd93) >> 32;
}

static struct table_entry **find(const struct table *table, const void *key, size_t key_size,
                                 uint32_t hash)
{
    struct table_entry **at = &table->buckets[hash & (table->bucket_count - 1)];
    while (*at && ((*at)->hash != hash || (*at)->key_size != key_size ||
                   (key_size && memcmp((*at)->key, key, key_size) != 0)))
        at = &(*at)->next;
    return at;
}

static void grow(struct table *table)
{
    size_t count = table->bucket_count ? 2 * table->bucket_count : 8;
    struct table_entry **buckets = xcalloc(count, sizeof(struct table_entry *));
    TABLE_EACH(entry, table) {
        entry->next = buckets[entry->hash & (count - 1)];
        buckets[entry->hash & (count - 1)] = entry;
    }
    free(table->buckets);
    table->buckets = buckets;
    table->bucket_count = count;
}

void *table_get(const struct table *table, const void *key, size_t key_size)
{
    if (!table->count)
        return NULL;
    struct table_entry *entry = *find(table, key, key_size, table_hash(key, key_size));
    return entry ? entry->value : NULL;
}

struct table_entry *table_put(struct table *table, const void *key, size_t key_size, void *value)
{
    if (table->count >= table->bucket_count)
        grow(table);
    uint32_t hash = table_hash(key, key_size);
    struct table_entry **at = find(table, key, key_size, hash);
    if (!*at) {
        *at = xcalloc(1, sizeof(**at) + key_size);
        (*at)->hash = hash;
        (*at)->key_size = key_size;
        if (key_size)
            memcpy((*at)->key, key, key_size);
        table->count++;
    }
    (*at)->value = value;
    return *at;
}

void table_put_copy(struct table *table, const void *key, size_t key_size, const void *value,
                    size_t size)
{
    free(table_get(table, key, key_size));
    table_put(table, key, key_size, xmemdup(value, size));
}

void *table_remove(struct table *table, const void *key, size_t key_size)
{
    if (!table->count)
        return NULL;
    struct table_entry **at = find(table, key, key_size, table_hash(key, key_size));
    AUTO_FREE struct table_entry *entry = *at;
    if (!entry)
        return NULL;
    *at = entry->next;
    table->count--;
    return entry->value;
}

void table_clear(struct table *table, void (*free_value)(void *))
{
    TABLE_EACH(entry, table) {
        if (free_value)
            free_value(entry->value);
        free(entry);
    }
    free(table->buckets);
    *table = (struct table){0};
}

struct table_entry *table_next(const struct table *table, const struct table_entry *entry)
{
    if (entry && entry->next)
        return entry->next;
    size_t bucket = entry ? (entry->hash & (table->bucket_count - 1)) + 1 : 0;
    for (; bucket < table->bucket_count; bucket++)
        if (table->buckets[bucket])
            return table->buckets[bucket];
    return NULL;
}
