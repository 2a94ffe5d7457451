#include "compile/explain.h"

#include "compile/verdict.h"

#define SAY(reasons, ...) VEC_PUSH(*(reasons), xasprintf(__VA_ARGS__))

static void explain_policy(struct judge *judge, const struct verdict *verdict,
                           const struct workload *subject, enum direction direction,
                           string_list *reasons)
{
    const char *way = direction_name(direction);
    const char *namespace = subject->namespace, *name = subject->name;
    const struct rights *rights = judge_rights(judge, subject);
    const struct clause *clause = &verdict->decided_by[direction];
    const struct clause *passer = &verdict->passed_by[direction];
    if (subject->unprotected)
        SAY(reasons, "%s/%s is not fully protected: %s", namespace, name, subject->unprotected);
    if (passer->object) {
        AUTO_FREE char *title = object_title(passer->object);
        SAY(reasons, "%s: %s passes it on (%s:%u)", way, title, passer->object->file,
            passer->rule->line);
    }
    if (clause->object) {
        AUTO_FREE char *title = object_title(clause->object);
        SAY(reasons, "%s: %s %s it (%s:%u)", way, title,
            clause_denies(clause) ? "denies" : "allows", clause->object->file, clause->rule->line);
        return;
    }
    if (!rights->isolated[direction]) {
        SAY(reasons, "%s: %s/%s is %s", way, namespace, name,
            rights->unmanaged ? "unmanaged" : "open, as no policy isolates it");
        return;
    }
    const object_refs *isolating = &rights->policies[direction][TIER_NAMESPACE];
    VEC_EACH(object, *isolating) {
        AUTO_FREE char *title = object_title(*object);
        SAY(reasons, "%s: %s isolates %s/%s, and has no rule for it (%s:%u)", way, title, namespace,
            name, (*object)->file, (*object)->line);
    }
    if (!isolating->count)
        SAY(reasons, "%s: strict mode closes %s/%s, as no policy allows it", way, namespace, name);
}

static void explain_host_guard(enum host_guard guard, string_list *reasons)
{
    static const char *const sentences[] = {
        [HOST_GUARD_OWN_RESOLVER] = "left to policy, since it is the workload's DNS server",
        [HOST_GUARD_NAMED_BY_RULE] =
            "left to policy, since an egress rule names the address and the port",
        [HOST_GUARD_HOST_GATEWAY] =
            "left to policy, since the container was started with host-gateway",
        [HOST_GUARD_GRANTED] = "left to policy, since a Grant opens it",
        [HOST_GUARD_CLOSES_HOST] = "the host's services are closed; a Grant's hostPorts opens one",
        [HOST_GUARD_CLOSES_METADATA] =
            "the metadata address is closed; a Grant's cloudMetadata opens it",
    };
    if (guard != HOST_GUARD_SILENT)
        SAY(reasons, "host guard: %s", sentences[guard]);
}

// Returns whether it is quarantined. `workload` may be NULL.
static bool explain_quarantine(const struct workload *workload, string_list *reasons)
{
    if (!workload || !workload->quarantined)
        return false;
    SAY(reasons,
        "quarantine: %s/%s is refused in every mode; 'bastionctl quarantine --lift' ends that",
        workload->namespace, workload->name);
    return true;
}

static void follow_published_port(const struct inventory *inventory, struct connection *connection,
                                  string_list *reasons)
{
    struct connection_end *to = &connection->to;
    const struct published_port *published = inventory_find_published(
        inventory, to->address, connection->protocol, connection->port, &to->workload);
    if (!published)
        return;
    SAY(reasons, "port %u is published, and is judged as port %u of %s/%s", connection->port,
        published->port, to->workload->namespace, to->workload->name);
    to->address = &published->backend;
    connection->port = published->port;
}

static void note_separate_networks(const struct workload *from, const struct workload *to,
                                   string_list *reasons)
{
    if (workload_is_on_host(from) || workload_is_on_host(to) || workloads_share_network(from, to))
        return;
    SAY(reasons, "they share no network, so Docker itself may keep them apart");
}

static bool is_global_v6(const struct ip *address)
{
    return address && !ip_is_v4(address) && !ip_is_link_local_v6(address);
}

// Rules by address may tell the versions apart, and the verdict is IPv4's.
static void note_ipv6(struct judge *judge, struct connection connection, bool is_allowed,
                      string_list *reasons)
{
    connection.from.address = connection.to.address = NULL;
    connection_choose_version(&connection, false);
    if (is_global_v6(connection.from.address) && is_global_v6(connection.to.address) &&
        (judge_connection(judge, &connection, NULL).refusal == ALLOWED) != is_allowed)
        SAY(reasons, "but over IPv6, to %s, it is %s", ip_text(connection.to.address).text,
            is_allowed ? "refused" : "allowed");
}

bool explain(const struct world *world, struct explain_end from, struct explain_end to,
             uint8_t protocol, uint16_t port, string_list *reasons)
{
    struct connection connection = {
        {from.workload, from.address}, {to.workload, to.address}, protocol, port};
    connection_choose_addresses(&connection);
    if (!to.workload)
        follow_published_port(world->inventory, &connection, reasons);
    const struct workload *client = from.workload, *server = connection.to.workload;

    bool quarantined = explain_quarantine(client, reasons);
    quarantined |= server != client && explain_quarantine(server, reasons);
    AUTO(judge_free) struct judge judge = {world};
    struct verdict verdict = judge_connection(&judge, &connection, NULL);
    explain_host_guard(verdict.host_guard, reasons);
    if (client)
        explain_policy(&judge, &verdict, client, EGRESS, reasons);
    if (server)
        explain_policy(&judge, &verdict, server, INGRESS, reasons);

    bool allowed = verdict.refusal == ALLOWED && !quarantined;
    if (!from.address && !to.address && !quarantined)
        note_ipv6(&judge, connection, allowed, reasons);
    if (!client && !server)
        SAY(reasons, "neither end is a workload, so Bastion has no say");
    if (allowed && client && to.workload)
        note_separate_networks(client, server, reasons);
    if (!allowed && !quarantined && world->mode == MODE_AUDIT)
        SAY(reasons, "audit mode lets it pass, and records it as would-deny");
    return allowed;
}

const struct object *nearest_policy(const struct rights *rights, enum direction direction)
{
    const object_refs *policies = &rights->policies[direction][TIER_NAMESPACE];
    VEC_EACH(policy, *policies)
        if ((*policy)->policy.subject.pods.count)
            return *policy;
    return policies->count ? policies->items[0] : NULL;
}

void explain_refusal(const struct rights *rights, enum direction direction,
                     const struct clause *decider, struct buffer *out)
{
    if (clause_denies(decider)) {
        AUTO_FREE char *title = object_title(decider->object);
        buffer_printf(out, " (denied by %s at %s:%u)", title, decider->object->file,
                      decider->rule->line);
        return;
    }
    uint32_t count = rights->policies[direction][TIER_NAMESPACE].count;
    if (!count) {
        buffer_text(out, rights->isolated[direction] ? " (strict mode closes it)" : "");
        return;
    }
    const struct object *first = nearest_policy(rights, direction);
    AUTO_FREE char *title = object_title(first);
    buffer_printf(out, " (isolated by %s at %s:%u", title, first->file, first->line);
    if (count > 1)
        buffer_printf(out, ", and %u more", count - 1);
    buffer_text(out, ")");
}
