#include "datapath/inside.h"

#include "datapath/neighbours.h"
#include "datapath/stub.h"

struct visit {
    const struct link *link;
    int call_map;
    enum presence *stubs;
    enum presence wanted[CALL_COUNT]; // UNKNOWN to leave one as it is
    bool replay;
    enum tail_call first, end; // the stubs in the namespace that is being visited
};

static bool needs_change(const struct visit *visit, enum tail_call call)
{
    return visit->wanted[call] != UNKNOWN && visit->wanted[call] != visit->stubs[call];
}

static int change_stubs(void *context)
{
    struct visit *visit = context;
    int failure = 0;
    bool replay = visit->replay && visit->first != CALL_PORT;
    // An inner link opens with its stubs; a veth is open already, and should not wait for them.
    if (replay && visit->link->kind == VETH_LINK)
        replay_questions(visit->link->far_ifindex);
    for (enum tail_call call = visit->first; call < visit->end && call < CALL_COUNT; call++) {
        if (!needs_change(visit, call))
            continue;
        int code = visit->wanted[call] == PRESENT ? stub_attach(visit->link, visit->call_map, call)
                                                  : stub_detach(visit->link, call);
        if (!code)
            visit->stubs[call] = visit->wanted[call];
        failure = failure ?: code;
    }
    if (replay && visit->link->kind == INNER_LINK)
        replay_questions(visit->link->far_ifindex);
    return failure;
}

static int change_port(const struct netns_opener *opener, struct visit *visit)
{
    visit->first = CALL_PORT;
    visit->end = CALL_COUNT;
    return netns_visit(opener, visit->link, visit->link->port.netns_id, change_stubs, visit);
}

static int visit_far_end(const struct netns_opener *opener, struct visit *visit,
                         int (*work)(void *))
{
    visit->first = 0;
    visit->end = CALL_PORT;
    return netns_visit(opener, visit->link, visit->link->netns_id, work, visit);
}

static int carry_out(const struct netns_opener *opener, struct visit *visit)
{
    bool has_work = visit->replay;
    for (enum tail_call call = 0; call < CALL_PORT; call++)
        has_work |= needs_change(visit, call);
    int code = has_work ? visit_far_end(opener, visit, change_stubs) : 0;
    int at_port = needs_change(visit, CALL_PORT) ? change_port(opener, visit) : 0;
    return code ?: at_port;
}

static void want_own_stubs(struct visit *visit, enum presence presence)
{
    if (visit->link->kind == VETH_LINK)
        visit->wanted[CALL_ARRIVE] = presence;
    else
        visit->wanted[CALL_INNER_SEND] = visit->wanted[CALL_INNER_RECEIVE] = presence;
    if (visit->link->port.ifindex)
        visit->wanted[CALL_PORT] = presence;
}

// Policy is held back, but a quarantine is not. Once that is lifted, only a plan could tell
// whether a workload that is isolated may ask upstream.
static enum presence resolver_wanted_without_plan(const struct rules *rules,
                                                  const struct link *link)
{
    const struct link_record *record = rules_link(rules, link->ifindex);
    if (link->workload->quarantined)
        return link == link->workload->links.items[0] ? PRESENT : UNKNOWN;
    return record && !policy_in_force(record, rules->kernel->settings.generation)->sets[SET_EGRESS]
               ? ABSENT
               : UNKNOWN;
}

// A workload's links share its loopback, which one of them looks after.
static enum presence resolver_wanted(const struct rules *rules, const struct plan *plan,
                                     const struct link *link)
{
    if (!link->workload->embedded_dns)
        return UNKNOWN;
    if (!plan)
        return resolver_wanted_without_plan(rules, link);
    VEC_EACH(guarded, plan->guarded_resolvers)
        if ((*guarded)->workload == link->workload)
            return *guarded == link ? PRESENT : UNKNOWN;
    return ABSENT;
}

void inside_hook(struct attachments *attachments, const struct link *link, bool both)
{
    struct visit visit = {link, attachments->rules->kernel->calls.fd,
                          attachment_of(attachments, link->ifindex)->stubs,
                          .wanted[CALL_INNER_SEND] = PRESENT};
    if (both)
        want_own_stubs(&visit, PRESENT);
    // A failure comes up again in `inside_update`.
    if (link->kind == INNER_LINK)
        carry_out(&attachments->opener, &visit);
}

void inside_update(struct attachments *attachments, const struct link *link,
                   const struct plan *plan, bool replay)
{
    struct attachment *attachment = attachment_of(attachments, link->ifindex);
    if (link->kind == HOST_LINK || !link->workload)
        return;
    struct visit visit = {link, attachments->rules->kernel->calls.fd, attachment->stubs,
                          .wanted[CALL_NAMES] = resolver_wanted(attachments->rules, plan, link),
                          .replay = replay};
    if (visit.wanted[CALL_NAMES] == UNKNOWN)
        attachment->stubs[CALL_NAMES] = UNKNOWN;
    want_own_stubs(&visit, PRESENT);
    int code = carry_out(&attachments->opener, &visit);
    // A veth's own stub matters only beside a container that can write frames in the host.
    if (link->kind == INNER_LINK || visit.wanted[CALL_NAMES] == PRESENT ||
        attachments->rules->kernel->settings.xdp)
        attachment_fail(attachment, code, "attach in the namespace behind", link->name);
}

bool inside_is_hooked(const struct attachment *attachment, const struct link *link)
{
    return link->kind != INNER_LINK ||
           (attachment->stubs[CALL_INNER_SEND] == PRESENT &&
            attachment->stubs[CALL_INNER_RECEIVE] == PRESENT &&
            (!link->port.ifindex || attachment->stubs[CALL_PORT] == PRESENT));
}

static int look_at_stubs(void *context)
{
    struct visit *visit = context;
    int missing = 0;
    for (enum tail_call call = visit->first; call < visit->end; call++)
        if (visit->stubs[call] == PRESENT && stub_is_missing(visit->link, call)) {
            visit->stubs[call] = ABSENT;
            missing++;
        }
    return missing;
}

bool inside_patrol(struct attachments *attachments, const struct link *link)
{
    struct attachment *attachment = attachment_of(attachments, link->ifindex);
    if (link->kind != INNER_LINK || !attachment)
        return false;
    struct visit visit = {link, .stubs = attachment->stubs};
    // Not at its port: no container can reach that, and finding its namespace takes a search.
    return visit_far_end(&attachments->opener, &visit, look_at_stubs) > 0;
}

void inside_remove(const struct netns_opener *opener, const struct link *link)
{
    enum presence stubs[CALL_COUNT] = {UNKNOWN};
    struct visit visit = {link, .stubs = stubs, .wanted[CALL_NAMES] = ABSENT};
    want_own_stubs(&visit, ABSENT);
    if (link->kind != HOST_LINK)
        carry_out(opener, &visit);
}
