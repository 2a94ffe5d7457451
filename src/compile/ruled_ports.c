#include "compile/ruled_ports.h"

#include <sys/param.h>

// Keeps the tail in a table that has no say on it, where the kernel would assume FINAL_ACCEPT.
#define NO_SAY ((ruling)RULING_PASS)

void ruled_ports_take(ruled_ports *list, port_set *ports, ruling given)
{
    VEC_EACH(span, *ports)
        VEC_PUSH(*list, (struct ruled_span){*span, given});
    bool denies = ((given >> 32 ?: given) & RULING_ACTION_MASK) == RULING_DENY;
    if (ports->count && given != FINAL_ACCEPT)
        VEC_PUSH(*list, (struct ruled_span){{TAIL_PORT, TAIL_PORT}, denies ? NO_SAY : given});
    ports->count = 0;
}

// The first span that ends at or after the port, or NULL.
static const struct ruled_span *span_from(const ruled_ports *list, uint32_t port)
{
    uint32_t low = 0, high = list->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (list->items[middle].ports.last < port)
            low = middle + 1;
        else
            high = middle;
    }
    return low < list->count ? &list->items[low] : NULL;
}

// The ruling at the port, and how far no list changes.
static struct ruled_span stretch_at(const struct ruled_lists *lists, uint32_t port)
{
    struct ruled_span stretch = {{port, TAIL_PORT}, NO_RULING};
    for (size_t i = 0; i < ARRAY_SIZE(lists->items); i++) {
        const struct ruled_span *span = lists->items[i] ? span_from(lists->items[i], port) : NULL;
        if (!span)
            continue;
        bool holds = span->ports.first <= port;
        stretch.ports.last =
            MIN(stretch.ports.last, holds ? span->ports.last : span->ports.first - 1);
        if (holds)
            stretch.ruling = ruling_join(stretch.ruling, span->ruling);
    }
    return stretch;
}

uint32_t ruled_lists_next_allowed(const struct ruled_lists *lists, uint32_t port)
{
    while (port < TAIL_PORT) {
        struct ruled_span stretch = stretch_at(lists, port);
        if (ruling_allows(stretch.ruling))
            return port;
        port = stretch.ports.last + 1;
    }
    return TAIL_PORT;
}

// No earlier span starts after this one.
static void append(ruled_ports *list, struct ruled_span span)
{
    struct ruled_span *last = list->count ? &list->items[list->count - 1] : NULL;
    if (last && last->ruling == span.ruling && span.ports.first <= last->ports.last + 1)
        last->ports.last = MAX(last->ports.last, span.ports.last);
    else if (span.ruling != NO_RULING)
        VEC_PUSH(*list, span);
}

static int by_ruling(const void *left, const void *right)
{
    const struct ruled_span *a = left, *b = right;
    if (a->ruling != b->ruling)
        return a->ruling < b->ruling ? -1 : 1;
    return (a->ports.first > b->ports.first) - (a->ports.first < b->ports.first);
}

// By halves, so that many rulings cost little more than one.
static ruled_ports flatten_sorted(const struct ruled_span *spans, uint32_t count)
{
    ruled_ports flat = {0};
    if (spans[0].ruling == spans[count - 1].ruling) {
        for (uint32_t i = 0; i < count; i++)
            append(&flat, spans[i]);
        return flat;
    }
    ruled_ports a = flatten_sorted(spans, count / 2);
    ruled_ports b = flatten_sorted(spans + count / 2, count - count / 2);
    for (uint32_t port = 0; port <= TAIL_PORT;) {
        struct ruled_span stretch = stretch_at(&(struct ruled_lists){{&a, &b}}, port);
        append(&flat, stretch);
        port = stretch.ports.last + 1;
    }
    VEC_FREE(a);
    VEC_FREE(b);
    return flat;
}

void ruled_ports_flatten(ruled_ports *list)
{
    if (list->count < 2)
        return;
    VEC_SORT(*list, by_ruling);
    ruled_ports flat = flatten_sorted(list->items, list->count);
    VEC_FREE(*list);
    *list = flat;
}
