#include "platform/made_up.h"

#include "model/inventory.h"

#define QUARTER (FIRST_MADE_UP_IFINDEX / 4)

// FNV-1a, which gives the same in every run.
static unsigned hash(const char *word, unsigned number)
{
    const uint64_t prime = UINT64_C(1099511628211);
    uint64_t sum = UINT64_C(14695981039346656037);
    for (; *word; word++)
        sum = (sum ^ (unsigned char)*word) * prime;
    sum = (sum ^ number) * prime;
    return (sum ^ sum >> 32) % QUARTER;
}

// The kernel counts cgroups up, so these do not meet.
unsigned made_up_for_cgroup(uint64_t id)
{
    return FIRST_MADE_UP_IFINDEX + id % (2 * QUARTER);
}

unsigned made_up_for_link(const char *word, unsigned number)
{
    return FIRST_MADE_UP_IFINDEX + 2 * QUARTER + hash(word, number);
}

unsigned made_up_for_bridge(const char *word, unsigned number)
{
    return FIRST_MADE_UP_IFINDEX + 3 * QUARTER + hash(word, number);
}
