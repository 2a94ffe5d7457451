#include "datapath/inside.h"

#include "datapath/neighbours.h"
#include "datapath/stub.h"

struct visit {
    const struct link *link;
    int call_map;
    enum presence *stubs;
    enum presence wanted[CALL_COUNT]; // UNKNOWN to leave one as it is
    bool replay;
};

static int do_visit(void *context)
{
    struct visit *visit = context;
    int failure = 0;
    // An inner link opens with its stubs; a veth is open already, and should not wait for them.
    if (visit->replay && visit->link->kind == VETH_LINK)
        replay_questions(visit->link->far_ifindex);
    for (enum call call = 0; call < CALL_COUNT; call++) {
        enum presence wanted = visit->wanted[call];
        if (wanted == UNKNOWN || wanted == visit->stubs[call])
            continue;
        int code = wanted == PRESENT ? stub_attach(visit->link, visit->call_map, call)
                                     : stub_detach(visit->link, call);
        if (!code)
            visit->stubs[call] = wanted;
        failure = failure ?: code;
    }
    if (visit->replay && visit->link->kind == INNER_LINK)
        replay_questions(visit->link->far_ifindex);
    return failure;
}

static void want_own_stubs(struct visit *visit, enum presence presence)
{
    if (visit->link->kind == VETH_LINK)
        visit->wanted[CALL_ARRIVE] = presence;
    else
        visit->wanted[CALL_INNER_SEND] = visit->wanted[CALL_INNER_RECEIVE] = presence;
}

// A workload's links share its loopback, which one of them looks after.
static enum presence resolver_wanted(const struct plan *plan, const struct link *link)
{
    if (!plan || !link->workload->embedded_dns)
        return UNKNOWN;
    VEC_EACH(guarded, plan->guarded_resolvers)
        if ((*guarded)->workload == link->workload)
            return *guarded == link ? PRESENT : UNKNOWN;
    return ABSENT;
}

static bool has_work(const struct visit *visit)
{
    for (enum call call = 0; call < CALL_COUNT; call++)
        if (visit->wanted[call] != UNKNOWN && visit->wanted[call] != visit->stubs[call])
            return true;
    return visit->replay;
}

void inside_hook(struct attachments *attachments, const struct link *link, bool both)
{
    struct visit visit = {link, attachments->rules->kernel->calls.fd,
                          attachment_of(attachments, link->ifindex)->stubs,
                          .wanted[CALL_INNER_SEND] = PRESENT,
                          .wanted[CALL_INNER_RECEIVE] = both ? PRESENT : UNKNOWN};
    // A failure comes up again in `inside_update`.
    if (link->kind == INNER_LINK && has_work(&visit))
        netns_visit(&attachments->opener, link, do_visit, &visit);
}

void inside_update(struct attachments *attachments, const struct link *link,
                   const struct plan *plan, bool replay)
{
    struct attachment *attachment = attachment_of(attachments, link->ifindex);
    if (link->kind == HOST_LINK || !link->workload)
        return;
    struct visit visit = {link, attachments->rules->kernel->calls.fd, attachment->stubs,
                          .wanted[CALL_NAMES] = resolver_wanted(plan, link), .replay = replay};
    if (plan && visit.wanted[CALL_NAMES] == UNKNOWN)
        attachment->stubs[CALL_NAMES] = UNKNOWN;
    want_own_stubs(&visit, PRESENT);
    int code = has_work(&visit) ? netns_visit(&attachments->opener, link, do_visit, &visit) : 0;
    // A veth's own stub matters only beside a container that can write frames in the host.
    if (link->kind == INNER_LINK || visit.wanted[CALL_NAMES] == PRESENT ||
        attachments->rules->kernel->settings.xdp)
        attachment_fail(attachment, code, "attach in the namespace behind", link->name);
}

bool inside_is_hooked(const struct attachment *attachment, const struct link *link)
{
    return link->kind != INNER_LINK || (attachment->stubs[CALL_INNER_SEND] == PRESENT &&
                                        attachment->stubs[CALL_INNER_RECEIVE] == PRESENT);
}

static int look_at_stubs(void *context)
{
    struct visit *visit = context;
    int missing = 0;
    for (enum call call = 0; call < CALL_COUNT; call++)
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
    return netns_visit(&attachments->opener, link, look_at_stubs, &visit) > 0;
}

void inside_remove(const struct netns_opener *opener, const struct link *link)
{
    enum presence stubs[CALL_COUNT] = {UNKNOWN};
    struct visit visit = {link, .stubs = stubs, .wanted[CALL_NAMES] = ABSENT};
    want_own_stubs(&visit, ABSENT);
    if (link->kind != HOST_LINK)
        netns_visit(opener, link, do_visit, &visit);
}
