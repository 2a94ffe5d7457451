#include "model/ports.h"

#include <strings.h>
#include <sys/param.h>

#include "base/text.h"

static int compare_spans(const void *left, const void *right)
{
    const struct port_span *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

void ports_normalise(port_set *set)
{
    VEC_SORT(*set, compare_spans);
    uint32_t kept = 0;
    VEC_EACH(span, *set) {
        struct port_span *previous = kept ? &set->items[kept - 1] : NULL;
        if (!previous || span->first > previous->last + 1)
            set->items[kept++] = *span;
        else if (span->last > previous->last)
            previous->last = span->last;
    }
    set->count = kept;
}

static bool overlaps_span(const port_set *set, struct port_span span)
{
    uint32_t low = 0, high = set->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (set->items[middle].last < span.first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set->count && set->items[low].first <= span.last;
}

bool ports_contain(const port_set *set, uint8_t protocol, uint16_t port)
{
    return overlaps_span(set, PORT_SPAN(protocol, port, port));
}

bool ports_overlap(const port_set *a, const port_set *b)
{
    const port_set *smaller = a->count < b->count ? a : b, *larger = smaller == a ? b : a;
    VEC_EACH(span, *smaller)
        if (overlaps_span(larger, *span))
            return true;
    return false;
}

port_set ports_common(const port_set *a, const port_set *b)
{
    port_set common = {0};
    for (uint32_t i = 0, j = 0; i < a->count && j < b->count;) {
        struct port_span left = a->items[i], right = b->items[j];
        struct port_span both = {MAX(left.first, right.first), MIN(left.last, right.last)};
        if (both.first <= both.last)
            VEC_PUSH(common, both);
        i += left.last == both.last;
        j += right.last == both.last;
    }
    return common;
}

port_set ports_without(const port_set *a, const port_set *b)
{
    port_set gaps = {0};
    uint32_t next = 0;
    VEC_EACH(span, *b) {
        if (span->first > next)
            VEC_PUSH(gaps, (struct port_span){next, span->first - 1});
        next = span->last + 1;
    }
    VEC_PUSH(gaps, (struct port_span){next, UINT32_MAX});
    port_set rest = ports_common(a, &gaps);
    VEC_FREE(gaps);
    return rest;
}

const char *protocol_name(uint8_t protocol)
{
    switch (protocol) {
    case IPPROTO_TCP:
        return "TCP";
    case IPPROTO_UDP:
        return "UDP";
    case IPPROTO_SCTP:
        return "SCTP";
    case IPPROTO_ICMP:
        return "ICMP";
    case IPPROTO_ICMPV6:
        return "ICMPv6";
    default:
        return NULL;
    }
}

uint8_t protocol_from_name(const char *name)
{
    static const uint8_t with_ports[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP};
    for (size_t i = 0; i < ARRAY_SIZE(with_ports); i++)
        if (strcasecmp(name, protocol_name(with_ports[i])) == 0)
            return with_ports[i];
    return 0;
}

bool port_parse_number(const char *text, uint16_t *port)
{
    unsigned long number = 0;
    if (!text_to_number(text, UINT16_MAX, &number) || !number)
        return false;
    *port = number;
    return true;
}

bool port_parse(const char *text, uint8_t *protocol, uint16_t *port)
{
    const char *slash = strchr(text, '/');
    AUTO_FREE char *number = xstrndup(text, strcspn(text, "/"));
    *protocol = slash ? protocol_from_name(slash + 1) : IPPROTO_TCP;
    return *protocol && port_parse_number(number, port);
}
