#include "control/health.h"

#include "compile/rights.h"
#include "control/selection.h"
#include "control/verbs.h"
#include "store/store.h"

enum workload_state workload_state_of(const struct control_backend *backend,
                                      const struct workload *workload)
{
    if (workload_is_unmanaged(backend->world, workload))
        return WORKLOAD_UNMANAGED;
    return workload_unprotected_reason(backend, workload) ? WORKLOAD_UNPROTECTED
                                                          : WORKLOAD_PROTECTED;
}

const char *workload_state_name(enum workload_state state)
{
    static const char *const names[WORKLOAD_STATE_COUNT] = {"protected", "unmanaged",
                                                            "unprotected"};
    return names[state];
}

static void add_engine_problems(const struct inventory *inventory, bool caught_up,
                                string_list *problems)
{
    VEC_EACH(problem, inventory->problems)
        VEC_PUSH(*problems, xstrdup(*problem));
    if (!caught_up)
        VEC_PUSH(*problems, xstrdup(ENGINE_IS_SLOW));
    else if (!inventory->listed && !inventory->problems.count)
        VEC_PUSH(*problems, xstrdup("the engine's containers have not been listed yet"));
}

static bool a_denial_misses(const struct world *world, const struct policy *policy,
                            const struct workload *workload)
{
    for (int direction = 0; direction < DIRECTION_COUNT; direction++)
        VEC_EACH(rule, policy->rules[direction])
            VEC_EACH(peer, rule->peers)
                if (rule->action == ACTION_DENY && !peer->is_block &&
                    selection_needs_ignored_label(world, &peer->subject, workload))
                    return true;
    return false;
}

// A Grant or an allowing rule that misses a workload leaves it closed, so neither is a problem.
static void add_missed_policies(const struct world *world, const struct workload *workload,
                                string_list *problems)
{
    VEC_EACH(each, world->objects) {
        const struct object *object = *each;
        if (!object_is_policy(object))
            continue;
        bool misses_subject =
            selection_needs_ignored_label(world, &object->policy.subject, workload);
        if (!misses_subject && (object->kind != KIND_CLUSTER_POLICY ||
                                !a_denial_misses(world, &object->policy, workload)))
            continue;
        AUTO_FREE char *title = object_title(object);
        VEC_PUSH(*problems,
                 xasprintf("%s does not %s %s/%s, which matches only by a label of its image "
                           "or of a container that shares its network; set the label on %s itself",
                           title, misses_subject ? "select" : "deny", workload->namespace,
                           workload->name, workload->name));
    }
}

static bool denies_by_labels(const struct object *object, enum direction direction)
{
    VEC_EACH(rule, object->policy.rules[direction])
        VEC_EACH(peer, rule->peers)
            if (rule->action == ACTION_DENY && !peer->is_block)
                return true;
    return false;
}

// Other nodes' tasks and the load balancers have no labels here, and only isolation stops those.
static void add_overlay_problem(const struct world *world, const struct workload *workload,
                                string_list *problems)
{
    AUTO(rights_free) struct rights rights = rights_of(world, workload);
    for (int direction = 0; direction < DIRECTION_COUNT; direction++)
        for (int tier = 0; tier < TIER_COUNT && !rights.isolated[direction]; tier++)
            VEC_EACH(object, rights.policies[direction][tier]) {
                if (!denies_by_labels(*object, direction))
                    continue;
                AUTO_FREE char *title = object_title(*object);
                VEC_PUSH(
                    *problems,
                    xasprintf("%s denies by labels, which don't cover Swarm's virtual addresses "
                              "or other nodes; isolate %s/%s by a NetworkPolicy too",
                              title, workload->namespace, workload->name));
                return;
            }
}

static bool is_on_overlay(const struct workload *workload)
{
    VEC_EACH(link, workload->links)
        if ((*link)->port.ifindex)
            return true;
    return false;
}

static void add_workload_problems(const struct control_backend *backend, string_list *problems)
{
    VEC_EACH(each, backend->world->inventory->workloads) {
        const struct workload *workload = *each;
        const char *reason = workload_unprotected_reason(backend, workload);
        if (reason)
            VEC_PUSH(*problems, xasprintf("%s/%s is unprotected: %s", workload->namespace,
                                          workload->name, reason));
        if (!workload_is_unmanaged(backend->world, workload))
            add_missed_policies(backend->world, workload, problems);
        if (is_on_overlay(workload))
            add_overlay_problem(backend->world, workload, problems);
    }
}

void health_check(const struct control_backend *backend, bool caught_up, string_list *problems,
                  string_list *limitations)
{
    backend->health(backend->context, problems, limitations);
    store_problems(*backend->store, problems);
    add_engine_problems(backend->world->inventory, caught_up, problems);
    add_workload_problems(backend, problems);
    if (backend->marks->limitation)
        VEC_PUSH(*limitations, xstrdup(backend->marks->limitation));
}
