#include "datapath/attachments.h"

#include "datapath/adopt.h"
#include "datapath/hook.h"
#include "datapath/inside.h"
#include "datapath/neighbours.h"
#include "datapath/survey.h"
#include "datapath/xdp.h"

static unsigned last_ifindex(void)
{
    struct if_nameindex *links = if_nameindex();
    if (!links)
        return FIRST_MADE_UP_IFINDEX;
    unsigned last = 0;
    for (const struct if_nameindex *link = links; link->if_index; link++)
        last = link->if_index > last ? link->if_index : last;
    if_freenameindex(links);
    return last;
}

int attachments_open(struct attachments *attachments, struct loop *loop, struct alarm alarm,
                     bool is_closing, struct error *error)
{
    attachments->cgroups.kernel = attachments->rules->kernel;
    attachments->last_ifindex = last_ifindex();
    older_sockets_open(&attachments->older, attachments->rules->kernel);
    int code = is_closing ? 0 : gate_remove();
    if (code)
        return fail_system(error, code, "can't remove the nftables table");
    if (is_closing)
        gate_open(&attachments->gate, loop, alarm);
    return netlink_open(&attachments->routing, NETLINK_ROUTE, 0, error);
}

void attachments_close(struct attachments *attachments)
{
    gate_close(&attachments->gate);
    cgroup_hooks_free(&attachments->cgroups);
    older_sockets_close(&attachments->older);
    netlink_close(MOVE(attachments->routing));
    survey_forget_all(attachments);
}

static void ensure(struct attachments *attachments, struct hook hook, const char *name)
{
    struct attachment *attachment = attachment_of(attachments, hook.ifindex);
    if (attachment->sides[hook.is_egress].presence == PRESENT)
        return;
    const struct kernel *kernel = attachments->rules->kernel;
    int code = hook_attach(hook, kernel->programs[attachment->sides[hook.is_egress].program]);
    if (!code)
        attachment->sides[hook.is_egress].presence = PRESENT;
    attachment_fail(attachment, code, "attach to", name);
}

static void ensure_veth(struct attachments *attachments, const struct link *link, bool is_egress)
{
    if (link->kind == VETH_LINK)
        ensure(attachments, (struct hook){link->ifindex, is_egress}, link->name);
}

static void update_gate(struct attachments *attachments, const struct inventory *inventory)
{
    VEC_EACH(link, inventory->links) {
        const struct attachment *attachment = attachment_of(attachments, (*link)->ifindex);
        if (attachment->sides[false].presence >= OUTDATED &&
            attachment->sides[true].presence >= OUTDATED)
            gate_admit(&attachments->gate, (*link)->ifindex, (*link)->name);
    }
    gate_update(&attachments->gate, inventory);
}

void attachments_close_new(struct attachments *attachments, const struct inventory *inventory)
{
    // These are parents that an earlier run knew, so no container there is older than Bastion.
    if (attachments->round == 1)
        attachments->has_run_before = inventory->cgroup_parents.count;
    if (attachments->round == 1 && !rules_close_cgroups(attachments->rules, inventory))
        cgroup_hooks_update(&attachments->cgroups, inventory, false);
    // The gate does not know every engine's links, nor has every kernel one.
    VEC_EACH(link, inventory->links) {
        const struct attachment *attachment = attachment_of(attachments, (*link)->ifindex);
        bool was_enforced =
            !attachment->needs_adoption && rules_link(attachments->rules, (*link)->ifindex);
        for (int is_egress = false; is_egress <= true; is_egress++)
            if ((attachment->first_round > 1 || was_enforced) &&
                attachment->sides[is_egress].presence == ABSENT)
                ensure_veth(attachments, *link, is_egress);
    }
    update_gate(attachments, inventory);
}

void attachments_close_inner(struct attachments *attachments, const struct inventory *inventory)
{
    VEC_EACH(link, inventory->links)
        if (attachments->rules->kernel->settings.in_force &&
            !rules_link(attachments->rules, (*link)->ifindex))
            inside_hook(attachments, *link, true);
}

static bool has_older_sockets(struct attachments *attachments, const struct inventory *inventory,
                              const struct link *link)
{
    struct attachment *attachment = attachment_of(attachments, link->ifindex);
    struct cgroup_cover cover = cgroup_hooks_cover(&attachments->cgroups, inventory, &link->cgroup);
    attachment_fail(attachment, cover.failure, "attach to the cgroup above", link->cgroup.path);
    attachment->needs_adoption |= cover.is_new;
    return attachment->needs_adoption;
}

// The first look comes before the hooks, which would take an unlisted client for a server.
static void update_host_links(struct attachments *attachments, const struct inventory *inventory)
{
    if (!attachments->has_updated)
        older_sockets_list(&attachments->older, inventory);
    cgroup_hooks_update(&attachments->cgroups, inventory, true);
    bool must_list = !attachments->has_updated;
    VEC_EACH(link, inventory->links)
        if ((*link)->kind == HOST_LINK)
            must_list |= has_older_sockets(attachments, inventory, *link);
    if (!must_list) {
        older_sockets_prune(&attachments->older, inventory);
        return;
    }
    int code = older_sockets_list(&attachments->older, inventory);
    VEC_EACH(link, inventory->links) {
        struct attachment *attachment = attachment_of(attachments, (*link)->ifindex);
        if ((*link)->kind != HOST_LINK || !attachment->needs_adoption)
            continue;
        attachment_fail(attachment, code, "list the older sockets of", (*link)->cgroup.path);
        attachment->needs_adoption = code;
    }
}

static void update_uplink(struct attachments *attachments, const struct uplink *uplink)
{
    struct attachment *attachment = attachment_of(attachments, uplink->ifindex);
    struct hook egress = {uplink->ifindex, true};
    ensure(attachments, (struct hook){uplink->ifindex}, uplink->name);
    if (attachments->rules->kernel->settings.has_inner_networks && uplink->has_ethernet_header)
        ensure(attachments, egress, uplink->name);
    else if (attachment->sides[true].presence != ABSENT && !hook_detach(egress))
        attachment->sides[true].presence = ABSENT;
}

static void update_xdp(struct attachments *attachments, const struct inventory *inventory,
                       const struct link *link)
{
    const struct kernel *kernel = attachments->rules->kernel;
    struct attachment *attachment = attachment_of(attachments, link->ifindex);
    enum presence wanted = kernel->settings.xdp ? PRESENT : ABSENT;
    if (link->kind != VETH_LINK ||
        (attachment->xdp == wanted && (wanted == ABSENT || link->mtu == XDP_MTU)))
        return;
    struct attachment *bridge = attachment_of(attachments, link->bridge_ifindex);
    int code = 0;
    if (wanted == PRESENT && !bridge->has_pinned_mtu) {
        code = xdp_pin_mtu(attachments->routing,
                           inventory_find_bridge(inventory, link->bridge_ifindex));
        bridge->has_pinned_mtu = !code;
    }
    if (!code)
        code = wanted == PRESENT
                   ? xdp_attach(attachments->routing, kernel, link->ifindex)
                   : xdp_detach(attachments->routing, kernel->xdp_ports.fd, link->ifindex);
    attachment->xdp = code ? UNKNOWN : wanted;
    attachment_fail(attachment, code, "switch XDP on", link->name);
}

static void adopt(struct attachments *attachments, const struct adoption *adoption,
                  const struct link *link, bool is_last_look)
{
    struct attachment *attachment = attachment_of(attachments, link->ifindex);
    if (!attachment->needs_adoption || link->kind == HOST_LINK || !link->workload ||
        !rules_link(attachments->rules, link->ifindex))
        return;
    adopt_connections(adoption, link, is_last_look);
    attachment->needs_adoption = !is_last_look;
}

static void open_link(struct attachments *attachments, const struct link *link,
                      const struct plan *plan)
{
    struct attachment *attachment = attachment_of(attachments, link->ifindex);
    const struct link_record *record = rules_link(attachments->rules, link->ifindex);
    bool has_opened = record && record->owner != attachment->opened_for &&
                      !attachments->rules->kernel->settings.audit;
    if (has_opened && link->kind == VETH_LINK)
        announce_link(link);
    inside_update(attachments, link, plan, has_opened);
    attachment->opened_for = record ? record->owner : 0;
}

bool attachments_is_first_start(const struct attachments *attachments)
{
    return !attachments->rules->kernel->inherited && !attachments->has_run_before &&
           !attachments->has_updated;
}

void attachments_update(struct attachments *attachments, const struct inventory *inventory,
                        const struct plan *plan)
{
    const struct adoption adoption = {attachments->rules, &attachments->opener, inventory,
                                      &attachments->older, attachments_is_first_start(attachments)};
    update_host_links(attachments, inventory);
    // Senders come first: the other programs refuse what no sender's program has stamped.
    VEC_EACH(link, inventory->links) {
        adopt(attachments, &adoption, *link, false);
        ensure_veth(attachments, *link, false);
        inside_hook(attachments, *link, false);
    }
    VEC_EACH(bridge, inventory->bridges) {
        ensure(attachments, (struct hook){bridge->ifindex, true}, bridge->name);
        ensure(attachments, (struct hook){bridge->ifindex}, bridge->name);
    }
    VEC_EACH(uplink, inventory->uplinks)
        update_uplink(attachments, uplink);
    VEC_EACH(link, inventory->links) {
        ensure_veth(attachments, *link, true);
        update_xdp(attachments, inventory, *link);
    }
    update_gate(attachments, inventory);
    VEC_EACH(link, inventory->links) {
        open_link(attachments, *link, plan);
        adopt(attachments, &adoption, *link, true);
    }

    attachments->has_updated = true;
}

const char *attachments_failure(const struct attachments *attachments, unsigned ifindex)
{
    const struct attachment *attachment = attachment_of(attachments, ifindex);
    return attachment ? attachment->failure : NULL;
}

bool attachments_have_failures(const struct attachments *attachments)
{
    TABLE_EACH(entry, &attachments->by_ifindex)
        if (((const struct attachment *)entry->value)->failure)
            return true;
    return attachments->gate.failure || cgroup_hooks_have_failures(&attachments->cgroups);
}

bool attachments_have_outdated(const struct attachments *attachments)
{
    TABLE_EACH(entry, &attachments->by_ifindex) {
        const struct attachment *attachment = entry->value;
        if (attachment->sides[false].presence == OUTDATED ||
            attachment->sides[true].presence == OUTDATED)
            return true;
    }
    return false;
}
