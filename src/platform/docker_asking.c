#include "platform/docker_asking.h"

#include "platform/clock.h"
#include "platform/docker_bridges.h"

// No event tells that a build's link has its owner, so we ask, ever more seldom, and then stop.
#define FIRST_GAP_NS (4 * NS_PER_MS)
#define LAST_GAP_NS (30000 * NS_PER_MS)

struct asking {
    struct docker *docker;
    const struct host_state *host;
    const struct owners *owners;
    uint64_t now_ns, next_ns;
};

// When to ask again on account of a link that has no owner, and has been ready for use since
// `ready_ns`, which is 0 if it is not.
static uint64_t time_to_ask(uint64_t asked_ns, uint64_t ready_ns, uint64_t look_ns)
{
    if (asked_ns <= look_ns || asked_ns <= ready_ns)
        return 0;
    uint64_t gap = asked_ns - ready_ns;
    if (!ready_ns || gap > LAST_GAP_NS)
        return NEVER;
    return asked_ns + (gap > FIRST_GAP_NS ? gap : FIRST_GAP_NS);
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

// Whether an answer about the network is too old by now. If not, notes when it will be.
static bool is_due(struct asking *asking, const struct docker_network *network, uint64_t asked_ns)
{
    uint64_t due = NEVER, look_ns = docker_look_ns(asking->docker);
    const struct host_link *bridge = bridge_of(asking->host, network);
    VEC_EACH(link, asking->host->links)
        if (is_veth_on(link, bridge) && !owners_find(asking->owners, link))
            due = earlier(due, time_to_ask(asked_ns, link->carrier_ns, look_ns));
    VEC_EACH(link, asking->host->far_links)
        if (may_be_on(link, network) && !owners_find_inner(asking->owners, link))
            due = earlier(due, time_to_ask(asked_ns, link->changed_ns, look_ns));
    if (due > asking->now_ns)
        asking->next_ns = earlier(asking->next_ns, due);
    return due <= asking->now_ns;
}

static void ask_containers(struct asking *asking, const struct docker_network *network)
{
    VEC_EACH(endpoint, network->endpoints)
        if (!owners_have_endpoint(asking->owners, endpoint->id) &&
            is_due(asking, network, endpoint->asked_ns))
            docker_read_container(asking->docker, endpoint->owner);
}

uint64_t docker_ask_about_links(struct docker *docker, const struct host_state *host,
                                const struct owners *owners, uint64_t now_ns)
{
    const struct docker_state *state = docker_state(docker);
    struct asking asking = {docker, host, owners, now_ns, NEVER};
    if (!state->listed)
        return NEVER;
    if (docker_has_undecided_port(host, state))
        docker_list_networks(docker);
    TABLE_EACH(entry, &state->networks) {
        const struct docker_network *network = entry->value;
        if (state->is_podman)
            ask_containers(&asking, network);
        else if (is_due(&asking, network, network->asked_ns))
            docker_read_endpoints(docker, network->id);
    }
    return asking.next_ns;
}
