// NetworkPolicy, with the API server's validation and defaults.
#include "policy/kinds.h"
#include "policy/parts.h"

static int add_exception(const struct origin *origin, const struct node *item, void *target)
{
    struct peer *peer = target;
    struct cidr hole;
    int err = read_cidr(origin, item, &hole);
    if (err)
        return err;
    if (hole.length == peer->block.length || !cidr_covers(&peer->block, &hole))
        return fail_at(origin, item->line, "except %s must be a smaller range inside cidr %s",
                       item->text, cidr_text(&peer->block).text);
    VEC_PUSH(peer->except, hole);
    return 0;
}

static int read_block(const struct origin *origin, const struct node *block, struct peer *peer)
{
    const struct node *cidr = NULL, *except = NULL;
    int err = READ_FIELDS(origin, block, "ipBlock", {"cidr", &cidr}, {"except", &except});
    if (!err && !cidr)
        return fail_at(origin, block->line, "ipBlock needs a cidr");
    err = err ? err : read_cidr(origin, cidr, &peer->block);
    return err ? err : read_list(origin, except, add_exception, peer);
}

static int add_peer(const struct origin *origin, const struct node *item, void *context)
{
    const struct node *pods = NULL, *namespaces = NULL, *block = NULL;
    int err = READ_FIELDS(origin, item, "a peer", {"podSelector", &pods},
                          {"namespaceSelector", &namespaces}, {"ipBlock", &block});
    if (err)
        return err;
    if (!pods && !namespaces && !block)
        return fail_at(origin, item->line,
                       "a peer needs podSelector, namespaceSelector or ipBlock; a selector that "
                       "matches everything is written {}");
    if (block && (pods || namespaces))
        return fail_at(origin, item->line,
                       "a peer cannot have both ipBlock and a selector; list them as two peers");

    const struct rule_target *target = context;
    VEC_PUSH(target->rule->peers, (struct peer){.is_block = block, .line = item->line});
    struct peer *peer = &target->rule->peers.items[target->rule->peers.count - 1];
    if (block)
        return read_block(origin, block, peer);
    if (!namespaces)
        peer->subject.namespace = xstrdup(target->policy->subject.namespace);
    err = read_selector(origin, namespaces, &peer->subject.namespaces);
    return err ? err : read_selector(origin, pods, &peer->subject.pods);
}

static int add_port(const struct origin *origin, const struct node *item, void *target)
{
    struct rule *rule = target;
    struct rule_port port;
    int err = read_port(origin, item, &port);
    if (!err)
        VEC_PUSH(rule->ports, port);
    return err;
}

static int add_rule(const struct origin *origin, const struct node *item, void *context)
{
    struct rule_target *target = context;
    bool ingress = target->direction == INGRESS;
    const struct node *peers = NULL, *ports = NULL;
    int err = READ_FIELDS(origin, item, ingress ? "an ingress rule" : "an egress rule",
                          {ingress ? "from" : "to", &peers}, {"ports", &ports});
    if (err)
        return err;
    __auto_type rules = &target->policy->rules[target->direction];
    VEC_PUSH(*rules, (struct rule){.line = item->line});
    target->rule = &rules->items[rules->count - 1];
    err = read_list(origin, peers, add_peer, target);
    return err ? err : read_list(origin, ports, add_port, target->rule);
}

// The rules of a direction that the policy does not isolate must be valid, but have no effect.
static int read_rules(const struct origin *origin, const struct node *rules, struct policy *policy,
                      enum direction direction)
{
    struct object *discarded = NULL;
    if (rules && !policy->isolates[direction]) {
        discarded = object_new(KIND_NETWORK_POLICY);
        discarded->policy.subject.namespace = xstrdup(policy->subject.namespace);
        policy = &discarded->policy;
    }
    struct rule_target target = {.policy = policy, .direction = direction};
    int err = read_list(origin, rules, add_rule, &target);
    object_unref(discarded);
    return err;
}

static int add_type(const struct origin *origin, const struct node *item, void *target)
{
    static const char *const types[] = {[INGRESS] = "Ingress", [EGRESS] = "Egress", NULL};
    struct policy *policy = target;
    unsigned direction = 0;
    int err = read_choice(origin, item, types, &direction);
    policy->isolates[direction] = true;
    return err;
}

static int read_types(const struct origin *origin, const struct node *types,
                      const struct node *egress, struct policy *policy)
{
    int err = read_list(origin, types, add_type, policy);
    if (!err && types && types->count > DIRECTION_COUNT)
        return fail_at(origin, types->line, "policyTypes has more than two entries");
    if (!types || !types->count) {
        policy->isolates[INGRESS] = true;
        policy->isolates[EGRESS] = egress && egress->count;
    }
    return err;
}

int read_network_policy(const struct origin *origin, const struct node *document,
                        struct object *object)
{
    struct policy *policy = &object->policy;
    policy->tier = TIER_NAMESPACE;
    policy->subject.namespace = xstrdup(object->namespace);
    const struct node *pods = NULL, *types = NULL, *ingress = NULL, *egress = NULL;
    int err = READ_FIELDS(origin, node_member(document, "spec"), "spec", {"podSelector", &pods},
                          {"policyTypes", &types}, {"ingress", &ingress}, {"egress", &egress});
    err = err ? err : read_selector(origin, pods, &policy->subject.pods);
    err = err ? err : read_types(origin, types, egress, policy);
    err = err ? err : read_rules(origin, ingress, policy, INGRESS);
    return err ? err : read_rules(origin, egress, policy, EGRESS);
}
