#include "datapath/datapath.h"

#include "base/log.h"
#include "datapath/attachments.h"
#include "datapath/fill.h"
#include "datapath/hand_back.h"
#include "datapath/hook.h"
#include "datapath/inside.h"
#include "datapath/survey.h"

#define GARBAGE_DELAY_MS 1000
// No packet is still on its way through a set that has been out of force for this long.
#define GARBAGE_REST_MS 20
// A removed program is to be back within a second.
#define PATROL_MS 900

struct datapath {
    struct loop *loop;
    struct datapath_config config;
    const struct world *world; // as last enforced
    struct kernel kernel;
    struct rules rules;
    struct attachments attachments;
    struct tally_reader tallies;
    struct timer garbage_timer, patrol_timer;
    uint64_t changed_ms;
    bool has_committed, has_taken_calls, has_taken_over;
};

const char *forwarding_name(enum forwarding forwarding)
{
    static const char *const names[FORWARDING_COUNT] = {"auto", "tc", "xdp"};
    return names[forwarding];
}

static bool needs_patrol(const struct inventory *inventory)
{
    VEC_EACH(link, inventory->links)
        if (hook_uses_tcx() || (*link)->kind == INNER_LINK)
            return true;
    return false;
}

static void patrol(void *context)
{
    struct datapath *datapath = context;
    bool has_changed = hook_uses_tcx() && survey_patrol(&datapath->attachments);
    VEC_EACH(link, datapath->world->inventory->links)
        has_changed |= inside_patrol(&datapath->attachments, *link);
    if (has_changed)
        datapath->config.alarm.raise(datapath->config.alarm.context);
    loop_start_timer(datapath->loop, &datapath->patrol_timer, PATROL_MS);
}

static void collect_garbage(void *context)
{
    struct datapath *datapath = context;
    if (monotonic_ms() - datapath->changed_ms < GARBAGE_REST_MS) {
        loop_start_timer(datapath->loop, &datapath->garbage_timer, GARBAGE_REST_MS);
        return;
    }
    rules_collect_garbage(&datapath->rules);
    // Reading a large policy takes far more memory than keeping it.
    return_free_memory();
}

static int set_mode(struct kernel *kernel, enum mode mode, struct error *error)
{
    if (mode == MODE_AUDIT)
        return hand_back_flows(kernel, error);
    // A new generation would put in force whatever a killed daemon had half staged.
    if (!kernel->settings.audit && kernel->settings.generation)
        return 0;
    kernel->settings.audit = false;
    int code = kernel_next_generation(kernel);
    return code ? fail_system(error, code, "can't write the settings map") : 0;
}

int datapath_new(struct datapath **datapath, struct loop *loop,
                 const struct datapath_config *config, struct error *error)
{
    struct datapath *made = NEW(struct datapath);
    made->loop = loop;
    made->config = *config;
    made->garbage_timer = (struct timer){collect_garbage, made};
    made->patrol_timer = (struct timer){patrol, made};
    made->attachments = (struct attachments){&made->rules, config->opener};
    int code = kernel_open(&made->kernel, config->pin_dir, error);
    if (!code)
        code = set_mode(&made->kernel, config->mode, error);
    if (!code)
        code = tally_reader_open(&made->tallies, &made->kernel, loop, config->sink, error);
    if (!code) {
        rules_open(&made->rules, &made->kernel);
        code = attachments_open(&made->attachments, loop, config->alarm, config->mode != MODE_AUDIT,
                                error);
    }
    if (code) {
        datapath_free(made);
        return code;
    }
    *datapath = made;
    return 0;
}

void datapath_free(struct datapath *datapath)
{
    if (!datapath)
        return;
    loop_stop_timer(datapath->loop, &datapath->garbage_timer);
    tally_reader_close(&datapath->tallies);
    loop_stop_timer(datapath->loop, &datapath->patrol_timer);
    attachments_close(&datapath->attachments);
    rules_close(&datapath->rules);
    kernel_close(&datapath->kernel);
    free(datapath);
}

static void choose_forwarding(struct datapath *datapath, const struct world *world)
{
    enum forwarding chosen = datapath->config.forwarding;
    const struct workload *capturer = chosen == FORWARDING_AUTO ? find_capturer(world) : NULL;
    bool xdp = world->mode != MODE_AUDIT && (chosen == FORWARDING_XDP || capturer);
    if (xdp == datapath->kernel.settings.xdp)
        return;
    if (xdp && capturer)
        log_info("forwarding by XDP, since %s/%s could capture", capturer->namespace,
                 capturer->name);
    else
        log_info("forwarding by %s", xdp ? "XDP" : "TC");
    datapath->kernel.settings.xdp = xdp;
    kernel_write_settings(&datapath->kernel);
}

// The maps are in force, so this daemon's programs can replace any others.
static int attach(struct datapath *datapath, const struct world *world, const struct plan *plan,
                  struct error *error)
{
    int code = datapath->has_taken_calls ? 0 : kernel_take_calls(&datapath->kernel);
    datapath->has_taken_calls = !code;
    choose_forwarding(datapath, world);
    attachments_update(&datapath->attachments, world->inventory, plan);
    if (!code && !datapath->has_taken_over && !attachments_have_outdated(&datapath->attachments)) {
        kernel_retire_predecessor(&datapath->kernel);
        datapath->has_taken_over = true;
    }
    return code ? fail_system(error, code, "can't install the programs for workloads' namespaces")
                : 0;
}

static int commit(struct datapath *datapath, const struct world *world, bool admit_new,
                  struct plan *plan, struct error *error)
{
    uint32_t generation = datapath->kernel.settings.generation;
    attachments_close_inner(&datapath->attachments, world->inventory);
    int code = rules_commit(&datapath->rules, world, admit_new, plan, error);
    if (datapath->kernel.settings.generation != generation)
        datapath->changed_ms = monotonic_ms();
    datapath->has_committed |= !code;
    if (!datapath->garbage_timer.active)
        loop_start_timer(datapath->loop, &datapath->garbage_timer, GARBAGE_DELAY_MS);
    return code;
}

int datapath_enforce(struct datapath *datapath, const struct world *world, enum knowledge knowledge,
                     struct error *error)
{
    survey_links(&datapath->attachments, world->inventory);
    struct plan plan = {0};
    bool commits =
        knowledge == KNOWS_ALL || (knowledge == KNOWS_SOME_POLICY && !datapath->kernel.inherited);
    bool admit_new = commits && (knowledge == KNOWS_ALL || !datapath->has_committed);
    int code = commits ? commit(datapath, world, admit_new, &plan, error) : 0;
    // The resolver opens to a waiting container once its loopback is hooked. On a first start none
    // is waiting, and the new cgroup hooks must hold up no query.
    bool opens_resolver = admit_new && !code;
    if (opens_resolver && attachments_is_first_start(&datapath->attachments))
        kernel_admit_cgroups(&datapath->kernel, world->inventory->newest_cgroup,
                             knowledge == KNOWS_ALL);
    struct error second;
    if (knowledge != KNOWS_NO_OWNERS && (code || !commits) &&
        rules_commit_quarantine(&datapath->rules, world->inventory) && !code)
        code = fail(error, -EIO, "can't write a quarantine to the BPF maps");
    if (knowledge == KNOWS_NO_OWNERS || !kernel_is_in_force(&datapath->kernel))
        attachments_close_new(&datapath->attachments, world->inventory);
    else if (code)
        attach(datapath, world, NULL, &second);
    else
        code = attach(datapath, world, commits ? &plan : NULL, error);
    if (opens_resolver)
        kernel_admit_cgroups(&datapath->kernel, world->inventory->newest_cgroup,
                             knowledge == KNOWS_ALL);
    plan_free(&plan);
    datapath->world = world;
    if (knowledge != KNOWS_NO_OWNERS)
        tally_reader_start(&datapath->tallies);
    if (!needs_patrol(world->inventory))
        loop_stop_timer(datapath->loop, &datapath->patrol_timer);
    else if (!datapath->patrol_timer.active)
        loop_start_timer(datapath->loop, &datapath->patrol_timer, PATROL_MS);
    return code;
}

void datapath_doubt(struct datapath *datapath, unsigned ifindex)
{
    survey_doubt(&datapath->attachments, ifindex);
}

void datapath_patrol(struct datapath *datapath)
{
    if (datapath->patrol_timer.active)
        patrol(datapath);
}

void datapath_drain_tallies(struct datapath *datapath, bool from_flows)
{
    (from_flows ? tally_reader_drain_flows : tally_reader_drain)(&datapath->tallies);
}

const char *datapath_unprotected(const struct datapath *datapath, const struct workload *workload)
{
    VEC_EACH(link, workload->links) {
        const char *failure = attachments_failure(&datapath->attachments, (*link)->ifindex);
        if (failure)
            return failure;
        const struct attachment *attachment =
            attachment_of(&datapath->attachments, (*link)->ifindex);
        if (!rules_link(&datapath->rules, (*link)->ifindex) || !attachment ||
            !inside_is_hooked(attachment, *link))
            return "its policy is not in force yet";
    }
    return NULL;
}

static void add_failure(const struct datapath *datapath, unsigned ifindex, string_list *problems)
{
    const char *failure = attachments_failure(&datapath->attachments, ifindex);
    if (failure)
        VEC_PUSH(*problems, xstrdup(failure));
}

static void add_limitations(const struct datapath *datapath, const struct world *world,
                            string_list *limitations)
{
    const struct gate *gate = &datapath->attachments.gate;
    bool has_podman = false, shares_cgroup = false;
    VEC_EACH(bridge, world->inventory->bridges)
        has_podman |= strstr(bridge->name, "podman") != NULL;
    VEC_EACH(parent, world->inventory->cgroup_parents)
        shares_cgroup |= !parent->holds_only_containers;
    if (world->mode == MODE_AUDIT)
        return;
    if (gate->is_unsupported || (has_podman && !gate->by_bridge))
        VEC_PUSH(
            *limitations,
            xasprintf("a new container is open until the daemon has seen it; the kernel lacks %s",
                      gate->is_unsupported ? "CONFIG_NF_TABLES_BRIDGE" : "CONFIG_NFT_BRIDGE_META"));
    if (shares_cgroup && !datapath->kernel.knows_scopes)
        VEC_PUSH(*limitations, xstrdup("a new host-network container is open until the daemon has "
                                       "seen it; the kernel lacks CONFIG_DEBUG_INFO_BTF"));
    const struct workload *capturer = datapath->kernel.settings.xdp ? NULL : find_capturer(world);
    if (capturer)
        VEC_PUSH(*limitations,
                 xasprintf("%s/%s can capture other containers' traffic, as XDP is off",
                           capturer->namespace, capturer->name));
}

enum forwarding datapath_forwarding(const struct datapath *datapath)
{
    return datapath->kernel.settings.xdp ? FORWARDING_XDP : FORWARDING_TC;
}

void datapath_problems(const struct datapath *datapath, const struct world *world,
                       string_list *problems, string_list *limitations)
{
    const struct inventory *inventory = world->inventory;
    add_limitations(datapath, world, limitations);
    if (datapath->attachments.gate.failure)
        VEC_PUSH(*problems, xasprintf("can't write the nftables table that closes new links: %s",
                                      strerror(-datapath->attachments.gate.failure)));
    if (cgroup_hooks_have_failures(&datapath->attachments.cgroups))
        VEC_PUSH(*problems, xstrdup("can't attach to the containers' parent cgroup"));
    VEC_EACH(link, inventory->links)
        if (!(*link)->workload)
            add_failure(datapath, (*link)->ifindex, problems);
    VEC_EACH(bridge, inventory->bridges)
        add_failure(datapath, bridge->ifindex, problems);
    VEC_EACH(uplink, inventory->uplinks)
        add_failure(datapath, uplink->ifindex, problems);
}

uint64_t datapath_flow_count(const struct datapath *datapath)
{
    return fill_of_flows(&datapath->kernel);
}

map_fill_list datapath_map_fill(const struct datapath *datapath)
{
    return fill_of_maps(&datapath->rules);
}

bool datapath_has_failures(const struct datapath *datapath)
{
    return attachments_have_failures(&datapath->attachments);
}
