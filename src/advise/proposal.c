#include "advise/proposal.h"

#include "advise/subnets.h"
#include "advise/twins.h"

static struct proposed *proposed_for(const struct proposal *proposal, const struct actor *actor)
{
    return &proposal->actors[proposal->twins[actor->index]];
}

static bool is_selectable(const struct proposal *proposal, const struct actor *actor)
{
    return !actor || proposed_for(proposal, actor)->labels.count;
}

static void add_need(struct proposal *proposal, const struct advised_flow *flow,
                     enum direction direction)
{
    const struct flow_name *name = &flow->record.name;
    const struct actor *subject = direction == EGRESS ? flow->from : flow->to;
    struct need need = {.actor = direction == EGRESS ? flow->to : flow->from,
                        .port = PORT_SPAN(name->protocol, name->port, name->port).first,
                        .is_many = name->folded};
    if (need.actor)
        need.actor = proposal->advice->cast.actors.items[proposal->twins[need.actor->index]];
    else
        need.block = cidr_make(*flow->outside, IP_BITS);
    if (subject)
        VEC_PUSH(proposed_for(proposal, subject)->needs[direction], need);
}

// Whatever is granted now, since the proposal must stand by itself.
static void add_grant(struct proposal *proposal, const struct advised_flow *flow)
{
    struct proposed *client = proposed_for(proposal, flow->from);
    for (uint32_t turn = 0; turn < advised_flow_turns(flow); turn++) {
        struct connection connection = advised_flow_connection(flow, turn);
        enum host_guard guard =
            host_guard_without_policy(proposal->advice->cast.world.inventory, &connection);
        client->cloud_metadata |= guard == HOST_GUARD_CLOSES_METADATA;
        if (guard == HOST_GUARD_CLOSES_HOST)
            VEC_PUSH(client->host_ports,
                     PORT_SPAN(connection.protocol, connection.port, connection.port));
    }
}

static bool gets_dns(const struct proposal *proposal, const struct actor *actor)
{
    return proposal->advice->dns_needs[actor->index] == DNS_NEEDED &&
           is_selectable(proposal, actor);
}

static void add_flow(struct proposal *proposal, const struct advised_flow *flow)
{
    if (flow->doubt == DOUBT_OUTSIDE_NAME && flow->from && gets_dns(proposal, flow->from)) {
        proposal->flows_allowed++;
    } else if (flow->doubt == DOUBT_NO_PORTS && flow_is_in_use(&flow->record)) {
        VEC_PUSH(proposal->portless, flow);
    } else if (flow->doubt) {
        VEC_PUSH(proposal->doubtful, flow);
    } else if (!is_selectable(proposal, flow->from) || !is_selectable(proposal, flow->to)) {
        VEC_PUSH(proposal->unselectable, flow);
    } else if (flow->record.name.folded && subnets_contain(&proposal->subnets, flow->outside)) {
        VEC_PUSH(proposal->among_workloads, flow);
    } else {
        proposal->flows_allowed++;
        add_need(proposal, flow, EGRESS);
        add_need(proposal, flow, INGRESS);
        if (!flow->to)
            add_grant(proposal, flow);
    }
}

static void add_dns(need_list *needs, const struct actor *actor)
{
    VEC_EACH(replica, actor->replicas)
        VEC_EACH(resolver, (*replica)->resolvers) {
            struct need need = {.block = cidr_make(resolver->address, IP_BITS), .is_dns = true};
            need.port = PORT_SPAN(IPPROTO_UDP, DNS_PORT, DNS_PORT).first;
            VEC_PUSH(*needs, need);
            need.port = PORT_SPAN(IPPROTO_TCP, DNS_PORT, DNS_PORT).first;
            VEC_PUSH(*needs, need);
        }
}

// Twins that no labels tell from others are parted again.
static void choose_selector(struct proposal *proposal, const struct actor *actor)
{
    const struct cast *cast = &proposal->advice->cast;
    struct proposed *proposed = &proposal->actors[actor->index];
    proposed->labels = stable_labels_of(cast, actor, proposal->twins);
    bool has_twins = false;
    for (uint32_t other = actor->index + 1; other < cast->actors.count; other++) {
        if (proposal->twins[other] == actor->index && !proposed->labels.count)
            proposal->twins[other] = other;
        has_twins |= proposal->twins[other] == actor->index;
    }
    if (!proposed->labels.count)
        proposed->labels = name_label_of(cast, actor);
    proposed->name = name_for_selector(&proposed->labels, actor, has_twins);
}

static void add_actor(struct proposal *proposal, const struct actor *actor)
{
    if (proposal->twins[actor->index] == actor->index)
        choose_selector(proposal, actor);
    struct proposed *proposed = proposed_for(proposal, actor);
    const struct workload *workload = actor->replicas.items[0];
    proposed->is_running |= actor->is_running;
    proposed->is_quarantined |= workload->quarantined;
    proposed->is_managed |= !judge_rights(&proposal->advice->cast.judge, workload)->unmanaged;
    if (gets_dns(proposal, actor))
        add_dns(&proposed->needs[EGRESS], actor);
}

void proposal_init(struct proposal *proposal, struct advice *advice)
{
    const struct cast *cast = &advice->cast;
    *proposal = (struct proposal){advice, xcalloc(cast->actors.count + 1, sizeof(struct proposed)),
                                  find_twins(cast, &advice->flows),
                                  workload_subnets(cast->world.inventory)};
    VEC_EACH(actor, cast->actors)
        add_actor(proposal, *actor);
    VEC_EACH(flow, advice->flows)
        add_flow(proposal, flow);
    VEC_EACH(actor, cast->actors)
        ports_normalise(&proposal->actors[(*actor)->index].host_ports);
}

void proposal_free(struct proposal *proposal)
{
    for (uint32_t i = 0; i < proposal->advice->cast.actors.count; i++) {
        struct proposed *proposed = &proposal->actors[i];
        VEC_FREE(proposed->labels);
        free(proposed->name);
        VEC_FREE(proposed->needs[INGRESS]);
        VEC_FREE(proposed->needs[EGRESS]);
        VEC_FREE(proposed->host_ports);
    }
    free(proposal->actors);
    free(proposal->twins);
    VEC_FREE(proposal->portless);
    VEC_FREE(proposal->subnets);
    VEC_FREE(proposal->doubtful);
    VEC_FREE(proposal->unselectable);
    VEC_FREE(proposal->among_workloads);
}
