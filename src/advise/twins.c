#include "advise/twins.h"

#include "advise/address_scope.h"
#include "advise/stable_labels.h"

#define OUTSIDER UINT32_MAX

// Actors are kin if their lasting labels are the same. The first of them stands for all.
struct member {
    uint32_t kin, habits;
    // These are kept in the first.
    uint32_t kin_habits;
    bool has_kin, are_unlike;
};

// A port that is used with one kin, with outsiders, or with one guarded address.
struct habit {
    uint32_t owner, is_of_kin, direction, peer, protocol, port;
    struct ip guarded;
};

static void find_kin(const struct cast *cast, struct member *members)
{
    struct table firsts = {0};
    AUTO(buffer_free) struct buffer key = {0};
    VEC_EACH(each, cast->actors) {
        struct actor *actor = *each;
        const struct actor *first = actor;
        key.size = 0;
        if (add_lasting_labels(&key, actor))
            first = table_get(&firsts, key.bytes, key.size)
                        ?: table_put(&firsts, key.bytes, key.size, actor)->value;
        members[actor->index].kin = first->index;
        members[first->index].has_kin |= first != actor;
    }
    table_clear(&firsts, NULL);
}

static bool is_new(struct table *seen, struct habit habit)
{
    size_t count = seen->count;
    table_put(seen, &habit, sizeof(habit), seen);
    return seen->count > count;
}

static void note_habit(const struct cast *cast, struct member *members, struct table *seen,
                       const struct advised_flow *flow, enum direction direction)
{
    const struct actor *actor = direction == EGRESS ? flow->from : flow->to;
    const struct actor *peer = direction == EGRESS ? flow->to : flow->from;
    if (flow->doubt || !actor || !members[members[actor->index].kin].has_kin)
        return;
    struct member *member = &members[actor->index];
    struct habit habit = {.owner = actor->index,
                          .direction = direction,
                          .peer = peer ? members[peer->index].kin : OUTSIDER,
                          .protocol = flow->record.name.protocol,
                          .port = flow->record.name.port};
    if (!peer && is_guarded_address(cast->world.inventory, flow->outside))
        habit.guarded = *flow->outside;
    member->habits += is_new(seen, habit);
    habit.owner = member->kin;
    habit.is_of_kin = true;
    members[member->kin].kin_habits += is_new(seen, habit);
}

uint32_t *find_twins(const struct cast *cast, const advised_flows *flows)
{
    uint32_t count = cast->actors.count;
    AUTO_FREE struct member *members = xcalloc(count + 1, sizeof(*members));
    find_kin(cast, members);

    struct table seen = {0};
    VEC_EACH(flow, *flows) {
        note_habit(cast, members, &seen, flow, EGRESS);
        note_habit(cast, members, &seen, flow, INGRESS);
    }
    table_clear(&seen, NULL);

    // A label may be that of a whole application, whose parts must not get each other's rights.
    for (uint32_t i = 0; i < count; i++) {
        struct member *first = &members[members[i].kin];
        first->are_unlike |=
            cast->actors.items[i]->is_running && members[i].habits < first->kin_habits;
    }
    uint32_t *twins = xcalloc(count + 1, sizeof(*twins));
    for (uint32_t i = 0; i < count; i++)
        twins[i] = members[members[i].kin].are_unlike ? i : members[i].kin;
    return twins;
}
