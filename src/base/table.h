// A hash table from byte strings to pointers. A zeroed one is empty. Keys are copied.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table_entry {
    struct table_entry *next;
    void *value;
    uint32_t hash, key_size;
    alignas(8) unsigned char key[];
};

struct table {
    struct table_entry **buckets;
    size_t bucket_count, count;
};

uint32_t table_hash(const void *key, size_t size);

// NULL if absent.
void *table_get(const struct table *table, const void *key, size_t key_size);
// Inserts or replaces. The entry, and so its copy of the key, stays in place until it is removed.
struct table_entry *table_put(struct table *table, const void *key, size_t key_size, void *value);
// For a table that owns its values: stores a copy, and frees the value that it replaces.
void table_put_copy(struct table *table, const void *key, size_t key_size, const void *value,
                    size_t size);
// Returns the value that was there, or NULL.
void *table_remove(struct table *table, const void *key, size_t key_size);
// `free_value` may be NULL.
void table_clear(struct table *table, void (*free_value)(void *));
struct table_entry *table_next(const struct table *table, const struct table_entry *entry);

// The body may remove the current entry, but not insert.
#define TABLE_EACH(entry, table)                                                                   \
    for (struct table_entry *entry = table_next(table, NULL), *entry##_next = NULL;                \
         entry && (entry##_next = table_next(table, entry), 1); entry = entry##_next)
