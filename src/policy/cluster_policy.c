// ClusterNetworkPolicy, with the validation of its CRD.
#include "base/text.h"
#include "policy/kinds.h"
#include "policy/parts.h"

#define MAX_PRIORITY 1000
#define MAX_ITEMS 25 // in each of its lists
#define MAX_RULE_NAME_LENGTH 100

static int read_few(const struct origin *origin, const struct node *list, item_reader *read_item,
                    void *target)
{
    if (list && list->type == NODE_LIST && list->count > MAX_ITEMS)
        return fail_at(origin, list->line, "%s has %u entries; the limit is %d", list->key,
                       (unsigned)list->count, MAX_ITEMS);
    return read_list(origin, list, read_item, target);
}

// An empty list here could be meant as all or as none.
static int read_some(const struct origin *origin, const struct node *list, item_reader *read_item,
                     void *target)
{
    int err = read_few(origin, list, read_item, target);
    return err || !list || list->count
               ? err
               : fail_at(origin, list->line, "%s needs at least one entry", list->key);
}

// One of the two nodes is there.
static int read_workloads(const struct origin *origin, const struct node *namespaces,
                          const struct node *pods, struct subject *subject)
{
    const struct node *labels = NULL;
    int err = READ_FIELDS(origin, pods, "pods", {"namespaceSelector", &namespaces},
                          {"podSelector", &labels});
    if (!err && pods && !labels)
        return fail_at(origin, pods->line,
                       "pods needs a podSelector; one that matches everything is written {}");
    subject->skips_host_network = true;
    err = err ? err : read_selector(origin, namespaces, &subject->namespaces);
    return err ? err : read_selector(origin, labels, &subject->pods);
}

static int add_network(const struct origin *origin, const struct node *item, void *target)
{
    struct rule *rule = target;
    struct peer peer = {.is_block = true, .line = item->line};
    int err = read_cidr(origin, item, &peer.block);
    if (!err)
        VEC_PUSH(rule->peers, peer);
    return err;
}

static int add_peer(const struct origin *origin, const struct node *item, void *context)
{
    const struct rule_target *target = context;
    const struct node *namespaces = NULL, *pods = NULL, *networks = NULL;
    const struct node *nodes = NULL, *domains = NULL;
    bool ingress = target->direction == INGRESS;
    int err = ingress ? READ_FIELDS(origin, item, "an ingress peer", {"namespaces", &namespaces},
                                    {"pods", &pods})
                      : READ_FIELDS(origin, item, "an egress peer", {"namespaces", &namespaces},
                                    {"pods", &pods}, {"networks", &networks}, {"nodes", &nodes},
                                    {"domainNames", &domains});
    if (err)
        return err;
    const struct node *unenforced = nodes ?: domains;
    if (unenforced)
        return fail_at(origin, unenforced->line,
                       "this version of Bastion cannot enforce %s; give the addresses in networks",
                       unenforced->key);
    if (!!namespaces + !!pods + !!networks != 1)
        return fail_at(origin, item->line,
                       "a peer needs exactly one of %s; a selector that matches everything is "
                       "written {}",
                       ingress ? "namespaces and pods" : "namespaces, pods and networks");
    struct rule *rule = target->rule;
    if (networks)
        return read_some(origin, networks, add_network, rule);
    VEC_PUSH(rule->peers, (struct peer){.line = item->line});
    return read_workloads(origin, namespaces, pods,
                          &rule->peers.items[rule->peers.count - 1].subject);
}

static int read_range(const struct origin *origin, const struct node *range, struct rule_port *port)
{
    const struct node *start = NULL, *end = NULL;
    unsigned first = 0, last = 0;
    int err = READ_FIELDS(origin, range, "range", {"start", &start}, {"end", &end});
    err = err ? err : read_integer(origin, start, 1, UINT16_MAX, &first);
    err = err ? err : read_integer(origin, end, 1, UINT16_MAX, &last);
    if (!err && (!start || first >= last))
        return fail_at(origin, range->line, "a range needs a start and a higher end");
    port->first = first;
    port->last = last;
    return err;
}

// `protocol` is the member `tcp`, `udp` or `sctp`.
static int read_numbered_port(const struct origin *origin, const struct node *protocol,
                              struct rule_port *port)
{
    const struct node *destination = NULL, *number = NULL, *range = NULL;
    int err = READ_FIELDS(origin, protocol, protocol->key, {"destinationPort", &destination});
    err = err ? err
              : READ_FIELDS(origin, destination, "destinationPort", {"number", &number},
                            {"range", &range});
    if (err)
        return err;
    if (!number == !range)
        return fail_at(origin, protocol->line,
                       "%s needs a destinationPort with either number or range", protocol->key);
    port->protocol = protocol_from_name(protocol->key);
    if (range)
        return read_range(origin, range, port);
    unsigned value = 0;
    err = read_integer(origin, number, 1, UINT16_MAX, &value);
    port->first = port->last = value;
    return err;
}

static int read_named_port(const struct origin *origin, const struct node *node,
                           const struct rule *rule, struct rule_port *port)
{
    if (node->type != NODE_STRING || !is_port_name(node->text))
        return fail_at(origin, node->line,
                       "destinationNamedPort must be a name of up to %d lower-case letters, digits "
                       "and inner hyphens; a number goes under tcp, udp or sctp",
                       MAX_PORT_NAME_LENGTH);
    VEC_EACH(peer, rule->peers)
        if (peer->is_block)
            return fail_at(origin, node->line,
                           "a rule with networks cannot have a destinationNamedPort");
    port->name = xstrdup(node->text);
    return 0;
}

static int add_protocol(const struct origin *origin, const struct node *item, void *target)
{
    struct rule *rule = target;
    const struct node *tcp = NULL, *udp = NULL, *sctp = NULL, *name = NULL;
    int err = READ_FIELDS(origin, item, "a protocol", {"tcp", &tcp}, {"udp", &udp}, {"sctp", &sctp},
                          {"destinationNamedPort", &name});
    if (err)
        return err;
    if (!!tcp + !!udp + !!sctp + !!name != 1)
        return fail_at(origin, item->line,
                       "a protocol needs exactly one of tcp, udp, sctp and destinationNamedPort");
    struct rule_port port = {.line = item->line};
    err = name ? read_named_port(origin, name, rule, &port)
               : read_numbered_port(origin, tcp ?: udp ?: sctp, &port);
    if (!err)
        VEC_PUSH(rule->ports, port);
    return err;
}

static int check_rule_name(const struct origin *origin, const struct node *node)
{
    const char *name = "";
    int err = read_string(origin, node, &name);
    size_t characters = 0;
    for (; *name; characters++)
        text_next_character(&name);
    return characters <= MAX_RULE_NAME_LENGTH
               ? err
               : fail_at(origin, node->line, "a rule's name is at most %d characters long",
                         MAX_RULE_NAME_LENGTH);
}

static int add_rule(const struct origin *origin, const struct node *item, void *context)
{
    static const char *const actions[] = {
        [ACTION_ACCEPT] = "Accept", [ACTION_DENY] = "Deny", [ACTION_PASS] = "Pass", NULL};
    struct rule_target *target = context;
    bool ingress = target->direction == INGRESS;
    const char *what = ingress ? "an ingress rule" : "an egress rule",
               *way = ingress ? "from" : "to";
    const struct node *name = NULL, *action = NULL, *peers = NULL, *protocols = NULL;
    unsigned chosen = 0;
    int err = READ_FIELDS(origin, item, what, {"name", &name}, {"action", &action}, {way, &peers},
                          {"protocols", &protocols});
    err = err ? err : check_rule_name(origin, name);
    err = err ? err : read_choice(origin, action, actions, &chosen);
    if (err)
        return err;
    if (!action || !peers)
        return fail_at(origin, item->line, "%s needs \"%s\"", what, action ? way : "action");
    auto rules = &target->policy->rules[target->direction];
    VEC_PUSH(*rules, (struct rule){.action = chosen, .line = item->line});
    target->rule = &rules->items[rules->count - 1];
    err = read_some(origin, peers, add_peer, target);
    return err ? err : read_some(origin, protocols, add_protocol, target->rule);
}

static int read_cluster_subject(const struct origin *origin, const struct node *node,
                                struct subject *subject)
{
    const struct node *namespaces = NULL, *pods = NULL;
    int err = READ_FIELDS(origin, node, "subject", {"namespaces", &namespaces}, {"pods", &pods});
    if (!err && !namespaces == !pods)
        return fail_at(origin, node->line,
                       "subject needs either namespaces or pods; a selector that matches "
                       "everything is written {}");
    return err ? err : read_workloads(origin, namespaces, pods, subject);
}

int read_cluster_policy(const struct origin *origin, const struct node *document,
                        struct object *object)
{
    static const char *const tiers[] = {"Admin", "Baseline", NULL};
    struct policy *policy = &object->policy;
    const struct node *tier = NULL, *priority = NULL, *subject = NULL;
    const struct node *rules[DIRECTION_COUNT] = {0};
    unsigned is_baseline = 0;
    int err = READ_FIELDS(origin, node_member(document, "spec"), "spec", {"tier", &tier},
                          {"priority", &priority}, {"subject", &subject},
                          {"ingress", &rules[INGRESS]}, {"egress", &rules[EGRESS]});
    err = err ? err : read_choice(origin, tier, tiers, &is_baseline);
    err = err ? err : read_integer(origin, priority, 0, MAX_PRIORITY, &policy->priority);
    if (err)
        return err;
    if (!tier || !priority || !subject)
        return fail_at(origin, document->line, "a ClusterNetworkPolicy needs spec.%s",
                       !tier       ? "tier"
                       : !priority ? "priority"
                                   : "subject");
    policy->tier = is_baseline ? TIER_BASELINE : TIER_ADMIN;
    err = read_cluster_subject(origin, subject, &policy->subject);
    for (int direction = 0; !err && direction < DIRECTION_COUNT; direction++)
        err =
            read_few(origin, rules[direction], add_rule, &(struct rule_target){policy, direction});
    return err;
}
