#include "compile/explain.h"

#include "compile/match.h"
#include "compile/rights.h"

struct question {
    const struct world *world;
    struct explain_end from, to;
    uint8_t protocol;
    uint16_t port;
    string_list *reasons;
};

#define SAY(question, ...) VEC_PUSH(*(question)->reasons, xasprintf(__VA_ARGS__))

static bool workload_is_on_host(const struct workload *workload)
{
    return workload->links.count && workload->links.items[0]->kind == HOST_LINK;
}

static bool has_port(const struct question *question, port_set *ports)
{
    ports_normalise(ports);
    bool found = ports_contain(ports, question->protocol, question->port);
    VEC_FREE(*ports);
    return found;
}

static bool rule_allows(const struct question *question, const struct rule *rule,
                        const struct explain_end *other)
{
    bool matches = !rule->peers.count;
    VEC_EACH(peer, rule->peers)
        matches = matches || peer_matches(question->world, peer, other->workload, other->address);
    port_set ports = {0};
    if (matches)
        rule_add_ports(rule, question->to.workload, &ports);
    return has_port(question, &ports);
}

static bool policy_allows(const struct question *question, const struct rights *rights,
                          enum direction direction)
{
    const char *way = direction == INGRESS ? "ingress" : "egress";
    const struct workload *subject =
        (direction == INGRESS ? question->to : question->from).workload;
    const struct explain_end *other = direction == INGRESS ? &question->from : &question->to;
    const char *namespace = subject->namespace, *name = subject->name;
    if (subject->unprotected)
        SAY(question, "%s/%s is not fully protected: %s", namespace, name, subject->unprotected);
    if (!rights->isolated[direction]) {
        SAY(question, "%s: %s/%s is %s", way, namespace, name,
            rights->unmanaged ? "unmanaged" : "open, as no policy isolates it");
        return true;
    }
    VEC_EACH(object, rights->policies[direction])
        VEC_EACH(rule, (*object)->policy.rules[direction])
            if (rule_allows(question, rule, other)) {
                AUTO_FREE char *title = object_title(*object);
                SAY(question, "%s: %s allows it (%s:%u)", way, title, (*object)->file, rule->line);
                return true;
            }
    VEC_EACH(object, rights->policies[direction]) {
        AUTO_FREE char *title = object_title(*object);
        SAY(question, "%s: %s isolates %s/%s, and has no rule for it (%s:%u)", way, title,
            namespace, name, (*object)->file, (*object)->line);
    }
    if (!rights->policies[direction].count)
        SAY(question, "%s: strict mode closes %s/%s, as no policy selects it", way, namespace,
            name);
    return false;
}

static bool egress_rule_names_it(const struct question *question, const struct rights *rights)
{
    port_set ports = {0};
    VEC_EACH(object, rights->policies[EGRESS])
        VEC_EACH(rule, (*object)->policy.rules[EGRESS])
            VEC_EACH(peer, rule->peers)
                if (peer_names_one_address(peer) && block_matches(peer, question->to.address))
                    rule_add_numbered_ports(rule, &ports);
    return has_port(question, &ports);
}

static bool is_own_resolver(const struct question *question)
{
    if (question->port == DNS_PORT && question->protocol != IPPROTO_SCTP)
        VEC_EACH(resolver, question->from.workload->resolvers)
            if (ip_equal(&resolver->address, question->to.address))
                return true;
    return false;
}

static bool host_guard_allows(const struct question *question, const struct rights *rights)
{
    if (question->to.workload || rights->unmanaged || workload_is_on_host(question->from.workload))
        return true;
    bool is_metadata = is_metadata_address(question->to.address);
    if (!is_metadata &&
        !inventory_is_host_address(question->world->inventory, question->to.address))
        return true;
    const char *exception = NULL;
    if (is_own_resolver(question))
        exception = "it is the workload's DNS server";
    else if (egress_rule_names_it(question, rights))
        exception = "an egress rule names the address and the port";
    else if (is_metadata ? rights->cloud_metadata
                         : ports_contain(&rights->host_ports, question->protocol, question->port))
        exception = !is_metadata && question->from.workload->host_gateway
                        ? "the container was started with host-gateway"
                        : "a Grant opens it";
    if (exception)
        SAY(question, "host guard: left to policy, since %s", exception);
    else if (is_metadata)
        SAY(question,
            "host guard: the metadata address is closed; a Grant's cloudMetadata opens it");
    else
        SAY(question, "host guard: the host's services are closed; a Grant's hostPorts opens one");
    return exception;
}

static bool share_bridge(const struct link *link, const struct workload *workload)
{
    VEC_EACH(other, workload->links)
        if ((*other)->bridge_ifindex == link->bridge_ifindex)
            return true;
    return false;
}

// The address that a workload would use: on a network that both have, and IPv4 unless the other
// end's address says otherwise.
static const struct ip *usual_address(const struct workload *workload,
                                      const struct explain_end *other)
{
    bool wants_v4 = !other->address || ip_is_v4(other->address);
    const struct ip *best = NULL;
    int best_rank = -1;
    VEC_EACH(link, workload->links)
        VEC_EACH(address, (*link)->addresses) {
            int rank = 4 * !ip_is_link_local_v6(address) + 2 * (ip_is_v4(address) == wants_v4) +
                       (other->workload && share_bridge(*link, other->workload));
            if (rank > best_rank) {
                best_rank = rank;
                best = address;
            }
        }
    return best;
}

static void follow_published_port(struct question *question)
{
    const struct published_port *published =
        inventory_find_published(question->world->inventory, question->to.address,
                                 question->protocol, question->port, &question->to.workload);
    if (!published)
        return;
    SAY(question, "port %u is published, and is judged as port %u of %s/%s", question->port,
        published->port, question->to.workload->namespace, question->to.workload->name);
    question->to.address = &published->backend;
    question->port = published->port;
}

static void note_separate_networks(const struct question *question)
{
    if (workload_is_on_host(question->from.workload) || workload_is_on_host(question->to.workload))
        return;
    VEC_EACH(link, question->from.workload->links)
        if (share_bridge(*link, question->to.workload))
            return;
    SAY(question, "they share no network, so Docker itself may keep them apart");
}

bool explain(const struct world *world, struct explain_end from, struct explain_end to,
             uint8_t protocol, uint16_t port, string_list *reasons)
{
    struct question question = {world, from, to, protocol, port, reasons};
    if (!from.address)
        question.from.address = usual_address(from.workload, &to);
    if (!to.address)
        question.to.address = usual_address(to.workload, &question.from);
    if (!to.workload)
        follow_published_port(&question);

    bool allowed = true;
    if (from.workload) {
        struct rights rights = rights_of(world, from.workload);
        allowed = host_guard_allows(&question, &rights);
        allowed &= policy_allows(&question, &rights, EGRESS);
        rights_free(&rights);
    }
    if (question.to.workload) {
        struct rights rights = rights_of(world, question.to.workload);
        allowed &= policy_allows(&question, &rights, INGRESS);
        rights_free(&rights);
    }
    if (!from.workload && !question.to.workload)
        SAY(&question, "neither end is a workload, so Bastion has no say");
    if (allowed && from.workload && to.workload)
        note_separate_networks(&question);
    if (!allowed && world->mode == MODE_AUDIT)
        SAY(&question, "audit mode lets it pass, and records it as would-deny");
    return allowed;
}

void explain_isolation(const struct world *world, const struct workload *workload,
                       enum direction direction, struct buffer *out)
{
    AUTO(rights_free) struct rights rights = rights_of(world, workload);
    uint32_t count = rights.policies[direction].count;
    if (!count) {
        buffer_text(out, rights.isolated[direction] ? " (strict mode closes it)" : "");
        return;
    }
    const struct object *first = rights.policies[direction].items[0];
    AUTO_FREE char *title = object_title(first);
    buffer_printf(out, " (isolated by %s at %s:%u", title, first->file, first->line);
    if (count > 1)
        buffer_printf(out, ", and %u more", count - 1);
    buffer_text(out, ")");
}
