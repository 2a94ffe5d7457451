#include "advise/advice.h"

#include "advise/warnings.h"

// No rule is written for a one-way flow, but one that allows it is not called unused.
static bool counts_as_use(const struct advised_flow *flow)
{
    return flow_is_in_use(&flow->record) || advised_flow_may_be_one_way(flow);
}

static void judge_flow(struct judge *judge, struct rule_usage *usage, struct advised_flow *flow)
{
    for (uint32_t turn = 0; turn < advised_flow_turns(flow); turn++) {
        struct connection connection = advised_flow_connection(flow, turn);
        struct verdict verdict =
            counts_as_use(flow) ? rule_usage_add(usage, judge, &connection, flow->from, flow->to)
                                : judge_connection(judge, &connection, NULL);
        flow->meets_host_guard |= verdict.host_guard != HOST_GUARD_SILENT;
        if (flow->refusal == ALLOWED) {
            flow->refusal = verdict.refusal;
            memcpy(flow->decided_by, verdict.decided_by, sizeof(flow->decided_by));
        }
    }
}

static enum standing standing_of(const struct advised_flow *flow)
{
    if (flow->refusal != ALLOWED && (flow->doubt == DOUBT_NONE || flow->doubt == DOUBT_REFUSED))
        return FLOW_MISSING;
    if (flow->doubt == DOUBT_NO_PORTS && flow->refusal == ALLOWED && flow_is_in_use(&flow->record))
        return FLOW_LEGITIMATE;
    return flow->doubt ? FLOW_FOR_REVIEW : FLOW_LEGITIMATE;
}

static void use_dns(struct judge *judge, struct rule_usage *usage, const struct actor *actor)
{
    static const uint8_t protocols[] = {IPPROTO_UDP, IPPROTO_TCP};
    VEC_EACH(replica, actor->replicas)
        VEC_EACH(resolver, (*replica)->resolvers)
            for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
                struct connection question = dns_connection(*replica, resolver, protocols[i]);
                rule_usage_add(usage, judge, &question, actor, NULL);
            }
}

// The line of the largest part that can go as a whole.
static unsigned line_of_excess(const struct excess *excess, const struct rule_uses *uses,
                               uint32_t peer_at)
{
    const struct rule *rule = excess->clause.rule;
    if (uses && !uses->peers[peer_at].count)
        return rule->peers.items[peer_at].line;
    return uses && excess->port ? excess->port->line : rule->line;
}

static void find_excess(struct advice *advice, struct excess excess, const struct rule_uses *uses)
{
    const struct rule *rule = excess.clause.rule;
    for (uint32_t peer = 0; peer < rule_peer_count(rule); peer++)
        for (uint32_t port = 0; port < rule_port_count(rule); port++) {
            if (uses && uses->parts[(size_t)peer * rule_port_count(rule) + port])
                continue;
            excess.clause.peer = rule_peer_at(rule, peer);
            excess.peers = cast_match(&advice->cast, excess.clause.peer);
            excess.port = rule_port_at(rule, port);
            excess.line = line_of_excess(&excess, uses, peer);
            VEC_PUSH(advice->excess, excess);
        }
}

static void review_policy(struct advice *advice, const struct rule_usage *usage,
                          const struct object *policy)
{
    const actor_list *subjects = cast_select(&advice->cast, &policy->policy.subject);
    for (int direction = 0; direction < DIRECTION_COUNT; direction++)
        VEC_EACH(rule, policy->policy.rules[direction]) {
            if (rule->action != ACTION_ACCEPT)
                continue;
            const struct rule_uses *uses = rule_usage_of(usage, rule);
            struct excess whole = {{policy, rule}, .direction = direction, .subjects = subjects};
            find_excess(advice, whole, uses);
            warn_of_rule(advice, policy, direction, rule, uses);
        }
}

static void review_objects(struct advice *advice, const struct rule_usage *usage,
                           const flow_refs *guarded)
{
    VEC_EACH(object, advice->cast.world.objects) {
        const struct subject *subject = object_subject(*object);
        if (!subject || (subject->namespace && !advice_covers(advice, subject->namespace)))
            continue;
        warn_if_selects_nothing(advice, *object);
        if (!subject->namespace && advice->namespace)
            continue; // some of its flows are left out
        if (object_is_policy(*object))
            review_policy(advice, usage, *object);
        else
            warn_of_grant(advice, *object, guarded);
    }
}

void advice_init_unjudged(struct advice *advice, const struct world *world,
                          const struct history *history, const char *namespace)
{
    *advice = (struct advice){.history = history, .namespace = namespace};
    struct cast *cast = &advice->cast;
    cast_init(cast, world, history);
    advice->flows = advised_flows_of(cast, history, namespace);
    advice->dns_needs = dns_needs_of(cast, &advice->flows);
}

void advice_init(struct advice *advice, const struct world *world, const struct history *history,
                 const char *namespace)
{
    advice_init_unjudged(advice, world, history, namespace);
    struct cast *cast = &advice->cast;
    advised_flows_drop_settled(&advice->flows, &cast->judge);

    flow_refs guarded = {0};
    AUTO(rule_usage_free) struct rule_usage usage = {0};
    VEC_EACH(flow, advice->flows) {
        if (advised_flow_can_be_judged(flow))
            judge_flow(&cast->judge, &usage, flow);
        flow->standing = standing_of(flow);
        advice->counts[flow->standing]++;
        if (flow->meets_host_guard && counts_as_use(flow))
            VEC_PUSH(guarded, flow);
    }
    VEC_EACH(actor, cast->actors)
        if (advice->dns_needs[(*actor)->index] == DNS_NEEDED)
            use_dns(&cast->judge, &usage, *actor);

    review_objects(advice, &usage, &guarded);
    VEC_FREE(guarded);
    VEC_EACH(actor, cast->actors)
        if (advice_covers(advice, (*actor)->namespace))
            warn_if_without_dns(advice, *actor);
}

void advice_free(struct advice *advice)
{
    VEC_EACH(warning, advice->warnings)
        free(warning->text);
    VEC_FREE(advice->warnings);
    VEC_FREE(advice->excess);
    VEC_FREE(advice->flows);
    free(advice->dns_needs);
    cast_free(&advice->cast);
}
