#include "datapath/survey.h"

#include "datapath/hook.h"

static void free_attachment(void *value)
{
    struct attachment *attachment = value;
    free(attachment->failure);
    free(attachment);
}

void survey_forget_all(struct attachments *attachments)
{
    table_clear(&attachments->by_ifindex, free_attachment);
}

static void doubt(struct attachment *attachment)
{
    attachment->sides[false].presence = attachment->sides[true].presence = UNKNOWN;
    attachment->xdp = UNKNOWN;
}

void survey_doubt(struct attachments *attachments, unsigned ifindex)
{
    struct attachment *one = attachment_of(attachments, ifindex);
    if (one)
        doubt(one);
    else if (!ifindex)
        TABLE_EACH(entry, &attachments->by_ifindex)
            doubt(entry->value);
}

static struct attachment *meet(struct attachments *attachments, unsigned ifindex)
{
    struct attachment *attachment = attachment_of(attachments, ifindex);
    if (!attachment) {
        attachment = NEW(struct attachment);
        *attachment = (struct attachment){ifindex, attachments->round};
        table_put(&attachments->by_ifindex, &ifindex, sizeof(ifindex), attachment);
    }
    attachment->round = attachments->round;
    free(MOVE(attachment->failure));
    return attachment;
}

// Returns whether the side is not as it was believed to be.
static bool look(const struct kernel *kernel, struct attachment *attachment, bool is_egress)
{
    typeof(attachment->sides + 0) side = &attachment->sides[is_egress];
    unsigned ours = kernel->program_ids[side->program];
    struct hook_state state;
    if (hook_query((struct hook){attachment->ifindex, is_egress}, ours, &state) == -ENODEV)
        return false;
    enum presence presence = state.program_id ? OUTDATED : ABSENT;
    if (state.program_id == ours)
        presence = PRESENT;
    bool differs = presence != side->presence || state.has_company != side->has_company;
    side->presence = presence;
    side->has_company = state.has_company;
    return differs;
}

static void survey_side(const struct attachments *attachments, struct attachment *attachment,
                        bool is_egress, enum program program)
{
    attachment->sides[is_egress].program = program;
    if (attachment->sides[is_egress].presence == UNKNOWN)
        look(attachments->rules->kernel, attachment, is_egress);
}

static void survey_link(struct attachments *attachments, struct link *link)
{
    bool is_new = !attachment_of(attachments, link->ifindex);
    struct attachment *attachment = meet(attachments, link->ifindex);
    if (link->kind == VETH_LINK) {
        survey_side(attachments, attachment, false, PROGRAM_SEND);
        survey_side(attachments, attachment, true, PROGRAM_RECEIVE);
        link->foreign_tc |=
            attachment->sides[false].has_company || attachment->sides[true].has_company;
    }
    if (!is_new)
        return;
    const struct link_record *inherited = rules_link(attachments->rules, link->ifindex);
    bool is_hooked =
        link->kind == VETH_LINK ? attachment->sides[true].presence != ABSENT : !!inherited;
    // A link that came after the daemon has been closed from its start.
    bool is_older = link->kind == VETH_LINK ? link->ifindex <= attachments->last_ifindex
                                            : link->kind == INNER_LINK;
    // Audit mode closes nothing, so there it may have connections that the history must not miss.
    bool was_open = attachments->rules->kernel->settings.audit && link->kind != HOST_LINK;
    attachment->needs_adoption =
        !is_hooked && (was_open || (is_older && !attachments->has_updated));
    attachment->opened_for = inherited && is_hooked ? inherited->owner : 0;
}

void survey_links(struct attachments *attachments, struct inventory *inventory)
{
    attachments->round++;
    VEC_EACH(link, inventory->links)
        survey_link(attachments, *link);
    VEC_EACH(bridge, inventory->bridges) {
        struct attachment *attachment = meet(attachments, bridge->ifindex);
        survey_side(attachments, attachment, false, PROGRAM_HOST);
        survey_side(attachments, attachment, true, PROGRAM_BRIDGE);
    }
    VEC_EACH(uplink, inventory->uplinks) {
        struct attachment *attachment = meet(attachments, uplink->ifindex);
        survey_side(attachments, attachment, false,
                    uplink->has_ethernet_header ? PROGRAM_HOST : PROGRAM_HOST_L3);
        survey_side(attachments, attachment, true, PROGRAM_LEAVE);
    }
    TABLE_EACH(entry, &attachments->by_ifindex)
        if (((struct attachment *)entry->value)->round != attachments->round)
            free_attachment(table_remove(&attachments->by_ifindex, entry->key, entry->key_size));
}

bool survey_patrol(struct attachments *attachments)
{
    bool has_changed = !cgroup_hooks_are_intact(&attachments->cgroups);
    TABLE_EACH(entry, &attachments->by_ifindex) {
        struct attachment *attachment = entry->value;
        for (int is_egress = false; is_egress <= true; is_egress++)
            if (attachment->sides[is_egress].presence >= OUTDATED)
                has_changed |= look(attachments->rules->kernel, attachment, is_egress);
    }
    return has_changed;
}
