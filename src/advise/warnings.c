#include "advise/warnings.h"

#include "advise/address_scope.h"
#include "advise/rule_text.h"
#include "advise/shadow.h"
#include "compile/explain.h"
#include "compile/match.h"

static void warn(struct advice *advice, enum warning_kind kind, const struct object *object,
                 unsigned line, struct buffer *text)
{
    VEC_PUSH(advice->warnings, (struct warning){kind, object, line, buffer_take(text)});
}

void warn_if_selects_nothing(struct advice *advice, const struct object *object)
{
    const struct subject *subject = object_subject(object);
    if (cast_select(&advice->cast, subject)->count)
        return;
    struct buffer text = {0};
    buffer_text(&text, "selects nothing: no workload that runs or was seen matches ");
    rule_add_peer_text(&text, &(struct peer){.subject = *subject});
    warn(advice, WARNING_SELECTS_NOTHING, object, object->line, &text);
}

static void warn_of_wide_port(struct advice *advice, const struct clause *clause,
                              const struct rule_port *port, const struct port_uses *uses)
{
    if (!uses->count || uses->count > FEW_USES ||
        (port && (port->name || uses->count > (uint32_t)(port->last - port->first))))
        return;
    for (uint32_t i = 0; i < uses->count; i++)
        if (!(uint16_t)uses->ports[i])
            return; // a protocol without ports, which no narrower rule can allow

    struct buffer text = {0};
    buffer_text(&text, "allows ");
    rule_add_port_text(&text, port);
    for (uint32_t i = 0; i < uses->count; i++) {
        uint32_t used = uses->ports[i];
        buffer_printf(&text, "%s%s/%u", i ? ", " : ", but flows have used only ",
                      protocol_name(used >> 16) ?: "IP", used & UINT16_MAX);
    }
    warn(advice, WARNING_WIDE, clause->object, port ? port->line : clause->rule->line, &text);
}

static bool admits_more(struct cast *cast, const struct peer *peer, uint32_t used)
{
    if (!peer)
        return true;
    if (peer->is_block)
        return !peer_names_group(peer);
    return cast_match(cast, peer)->count > used;
}

static void warn_of_wide_peer(struct advice *advice, const struct clause *clause,
                              const struct peer_uses *uses)
{
    const struct peer *peer = clause->peer;
    if (!uses->count || uses->count > FEW_USES || !admits_more(&advice->cast, peer, uses->count))
        return;
    struct buffer text = {0};
    buffer_text(&text, "allows ");
    rule_add_peer_text(&text, peer);
    for (uint32_t i = 0; i < uses->count; i++) {
        const struct peer_use *use = &uses->peers[i];
        buffer_text(&text, i ? ", " : ", but flows have used it only with ");
        buffer_text(&text, use->actor ? use->actor->party->title : ip_text(use->address).text);
    }
    warn(advice, WARNING_WIDE, clause->object, peer ? peer->line : clause->rule->line, &text);
}

void warn_of_rule(struct advice *advice, const struct object *policy, enum direction direction,
                  const struct rule *rule, const struct rule_uses *uses)
{
    struct clause wider = find_shadowing_rule(&advice->cast, policy, direction, rule);
    if (wider.object) {
        AUTO_FREE char *title = object_title(wider.object);
        struct buffer text = {0};
        buffer_printf(&text, "this %s rule is shadowed: %s allows all of it (%s:%u)",
                      direction_name(direction), title, wider.object->file, wider.rule->line);
        warn(advice, WARNING_SHADOWED, policy, rule->line, &text);
        return;
    }
    for (uint32_t i = 0; uses && i < rule_port_count(rule); i++)
        warn_of_wide_port(advice, &(struct clause){policy, rule}, rule_port_at(rule, i),
                          &uses->ports[i]);
    for (uint32_t i = 0; uses && i < rule_peer_count(rule); i++)
        warn_of_wide_peer(advice, &(struct clause){policy, rule, rule_peer_at(rule, i)},
                          &uses->peers[i]);
}

static bool is_among(const actor_list *actors, const struct actor *actor)
{
    VEC_EACH(each, *actors)
        if (*each == actor)
            return true;
    return false;
}

static void warn_of_unused_field(struct advice *advice, const struct object *grant,
                                 const char *field, const struct port_span *span)
{
    struct buffer text = {0};
    buffer_printf(&text, "no flow has used its %s", field);
    if (span) {
        buffer_text(&text, " ");
        rule_add_port_text(&text, &(struct rule_port){.protocol = span->first >> 16,
                                                      .first = span->first & UINT16_MAX,
                                                      .last = span->last & UINT16_MAX});
    }
    warn(advice, WARNING_WIDE, grant, grant->line, &text);
}

void warn_of_grant(struct advice *advice, const struct object *object, const flow_refs *guarded)
{
    const actor_list *subjects = cast_select(&advice->cast, &object->grant.subject);
    if (!subjects->count)
        return;
    bool uses_metadata = false;
    port_set used = {0};
    VEC_EACH(flow, *guarded) {
        const struct flow_name *name = &(*flow)->record.name;
        if (!is_among(subjects, (*flow)->from))
            continue;
        if (is_metadata_address((*flow)->outside))
            uses_metadata = true;
        else
            VEC_PUSH(used, PORT_SPAN(name->protocol, name->port, name->port));
    }
    ports_normalise(&used);
    VEC_EACH(span, object->grant.host_ports)
        if (!ports_overlap(&used, &(port_set){span, 1}))
            warn_of_unused_field(advice, object, "hostPorts", span);
    if (object->grant.cloud_metadata && !uses_metadata)
        warn_of_unused_field(advice, object, "cloudMetadata", NULL);
    VEC_FREE(used);
}

static bool has_rule_for_outside(const struct inventory *inventory, const struct rights *rights)
{
    VEC_EACH(policy, rights->policies[EGRESS][TIER_NAMESPACE])
        VEC_EACH(rule, (*policy)->policy.rules[EGRESS]) {
            if (!rule->peers.count)
                return true;
            VEC_EACH(peer, rule->peers)
                if (peer->is_block && !is_guarded_address(inventory, &peer->block.base))
                    return true;
        }
    return false;
}

// One that only talks to containers needs none: the engine answers for their names.
void warn_if_without_dns(struct advice *advice, const struct actor *actor)
{
    struct cast *cast = &advice->cast;
    const struct workload *workload = actor->replicas.items[0];
    const struct rights *rights = judge_rights(&cast->judge, workload);
    struct verdict refusal = judge_resolvers(&cast->judge, workload);
    if (refusal.refusal == ALLOWED ||
        (!advice->dns_needs[actor->index] && !has_rule_for_outside(cast->world.inventory, rights)))
        return;

    const struct clause *denier = &refusal.decided_by[EGRESS];
    const struct object *policy = denier->object ?: nearest_policy(rights, EGRESS);
    struct buffer text = {0};
    if (denier->object)
        buffer_printf(&text, "denies %s its DNS", actor->party->title);
    else
        buffer_printf(&text, "%sisolates the egress of %s without DNS",
                      policy ? "" : "strict mode ", actor->party->title);
    buffer_text(&text, ": outside names need UDP/53 to");
    VEC_EACH(resolver, workload->resolvers)
        buffer_printf(&text, "%s %s", resolver == workload->resolvers.items ? "" : ",",
                      ip_text(&resolver->address).text);
    warn(advice, WARNING_NO_DNS, policy,
         denier->rule ? denier->rule->line
         : policy     ? policy->line
                      : 0,
         &text);
}
