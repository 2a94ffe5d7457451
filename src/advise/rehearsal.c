#include "advise/rehearsal.h"

#include "advise/report.h"

// Gives the flow its verdict under the new policy, if that takes it from some replica.
static bool is_cut(struct judge *now, struct judge *after, struct advised_flow *flow)
{
    for (uint32_t turn = 0; turn < advised_flow_turns(flow); turn++) {
        struct connection connection = advised_flow_connection(flow, turn);
        struct verdict verdict = judge_connection(after, &connection, NULL);
        flow->refusal = verdict.refusal;
        if (flow->refusal != ALLOWED &&
            judge_connection(now, &connection, NULL).refusal == ALLOWED) {
            flow->standing = FLOW_MISSING;
            for (int direction = 0; direction < DIRECTION_COUNT; direction++)
                if (verdict.refuses[direction])
                    flow->decided_by[direction] = verdict.decided_by[direction];
            return true;
        }
    }
    return false;
}

static bool is_in_use(const struct advised_flow *flow)
{
    return flow_is_in_use(&flow->record);
}

// Returns how many flows are of that kind.
static uint32_t add_cuts(cJSON *report, const char *key, struct judge *now, struct judge *after,
                         advised_flows *flows, bool (*is_of_kind)(const struct advised_flow *))
{
    struct buffer cuts = {0};
    uint32_t count = 0;
    buffer_text(&cuts, "[");
    VEC_EACH(flow, *flows) {
        if (!advised_flow_can_be_judged(flow) || !is_of_kind(flow))
            continue;
        count++;
        if (is_cut(now, after, flow)) {
            buffer_text(&cuts, cuts.size > 1 ? "," : "");
            report_add_json_flow(&cuts, after, flow);
        }
    }
    buffer_text(&cuts, "]");
    AUTO_FREE char *text = buffer_take(&cuts);
    cJSON_AddRawToObject(report, key, text);
    return count;
}

static bool loses_dns(struct judge *now, struct judge *after, const struct actor *actor)
{
    VEC_EACH(replica, actor->replicas)
        if (may_ask_resolvers(now, *replica) && !may_ask_resolvers(after, *replica))
            return true;
    return false;
}

void rehearse(cJSON *report, const struct world *now, const struct world *after,
              const struct history *history)
{
    AUTO(cast_free) struct cast cast, later;
    cast_init(&cast, now, history);
    cast_init(&later, after, history);
    advised_flows flows = advised_flows_of(&cast, history, NULL);
    uint32_t in_use = add_cuts(report, "cuts", &cast.judge, &later.judge, &flows, is_in_use);
    add_cuts(report, "cutsOneWay", &cast.judge, &later.judge, &flows, advised_flow_may_be_one_way);
    cJSON_AddNumberToObject(report, "flowsInUse", in_use);

    AUTO_FREE enum dns_need *needs = dns_needs_of(&cast, &flows);
    cJSON *losers = cJSON_AddArrayToObject(report, "losesDns");
    VEC_EACH(actor, cast.actors)
        if (needs[(*actor)->index] == DNS_NEEDED && loses_dns(&cast.judge, &later.judge, *actor))
            cJSON_AddItemToArray(losers, cJSON_CreateString((*actor)->party->title));
    cJSON_AddNumberToObject(report, "watchedSeconds", (double)history->watched_seconds);
    VEC_FREE(flows);
}
