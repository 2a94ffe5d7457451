// Typed growable arrays. A zeroed one is empty.
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/mem.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        uint32_t count, capacity;                                                                  \
    }

#define VEC_PUSH(vec, ...)                                                                         \
    do {                                                                                           \
        (vec).items =                                                                              \
            vec_reserve((vec).items, (vec).count, &(vec).capacity, sizeof(typeof(*(vec).items)));  \
        (vec).items[(vec).count] = (__VA_ARGS__);                                                  \
        (vec).count++;                                                                             \
    } while (0)

// `item` points at each element in turn.
#define VEC_EACH(item, vec)                                                                        \
    for (typeof((vec).items + 0) item = (vec).items; item && item < (vec).items + (vec).count;     \
         item++)

// Moves the last element into the gap.
#define VEC_REMOVE(vec, index) ((vec).items[index] = (vec).items[(vec).count - 1], (vec).count--)

#define VEC_SORT(vec, compare)                                                                     \
    ((vec).count ? qsort((vec).items, (vec).count, sizeof(typeof(*(vec).items)), compare) : (void)0)

#define VEC_BYTES(vec) ((vec).count * sizeof(typeof(*(vec).items)))
#define VEC_FREE(vec) (free((vec).items), (vec).items = NULL, (vec).count = (vec).capacity = 0)

static inline void *vec_reserve(void *items, uint32_t count, uint32_t *capacity, size_t size)
{
    if (items && count < *capacity)
        return items;
    *capacity = count ? 2 * count : 1;
    return xreallocarray(items, *capacity, size);
}

// Owned strings.
typedef VEC(char *) string_list;

static inline void string_list_free(string_list *list)
{
    VEC_EACH(text, *list)
        free(*text);
    VEC_FREE(*list);
}

static inline bool string_list_has(const string_list *list, const char *text)
{
    VEC_EACH(item, *list)
        if (strcmp(*item, text) == 0)
            return true;
    return false;
}

static inline int string_list_order(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static inline void string_list_sort(string_list *list)
{
    VEC_SORT(*list, string_list_order);
}
