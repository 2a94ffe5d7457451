#include "advise/manifests.h"

#include "advise/address_scope.h"
#include "advise/object_names.h"
#include "advise/subnets.h"
#include "advise/yaml_writer.h"
#include "base/text.h"

void manifests_close(struct manifests *manifests)
{
    table_clear(&manifests->names, NULL);
}

// On the member that is added next. `text` may be NULL.
static void comment(const struct manifests *manifests, cJSON *mapping, const char *text)
{
    if (manifests->has_comments && text)
        cJSON_AddStringToObject(mapping, YAML_COMMENT, text);
}

static cJSON *add_item(cJSON *list)
{
    cJSON *item = must_allocate(cJSON_CreateObject());
    cJSON_AddItemToArray(list, item);
    return item;
}

// Takes the name over. `namespace` is NULL for a Grant.
static cJSON *new_object(enum object_kind kind, const char *namespace, char *name, cJSON **spec)
{
    cJSON *object = must_allocate(cJSON_CreateObject());
    cJSON_AddStringToObject(object, "apiVersion",
                            kind == KIND_GRANT ? "bastion.dev/v1" : "networking.k8s.io/v1");
    cJSON_AddStringToObject(object, "kind", object_kind_name(kind));
    cJSON *metadata = cJSON_AddObjectToObject(object, "metadata");
    cJSON_AddStringToObject(metadata, "name", name);
    if (namespace)
        cJSON_AddStringToObject(metadata, "namespace", namespace);
    *spec = cJSON_AddObjectToObject(object, "spec");
    free(name);
    return object;
}

static cJSON *add_match_labels(cJSON *parent, const char *key)
{
    return cJSON_AddObjectToObject(cJSON_AddObjectToObject(parent, key), "matchLabels");
}

static void add_pod_selector(const struct manifests *manifests, cJSON *parent,
                             const struct actor *actor)
{
    const struct proposed *proposed = &manifests->proposal->actors[actor->index];
    comment(manifests, parent, proposed->is_running ? NULL : "not running now");
    cJSON *labels = add_match_labels(parent, "podSelector");
    VEC_EACH(label, proposed->labels)
        cJSON_AddStringToObject(labels, (*label)->key, (*label)->value);
}

static void add_policy_types(cJSON *spec)
{
    static const char *const types[] = {"Ingress", "Egress"};
    cJSON_AddItemToObject(spec, "policyTypes", cJSON_CreateStringArray(types, ARRAY_SIZE(types)));
}

static void add_ports(const struct manifests *manifests, cJSON *parent, const char *key,
                      const port_set *ports)
{
    cJSON *list = cJSON_AddArrayToObject(parent, key);
    VEC_EACH(span, *ports) {
        cJSON *port = add_item(list);
        cJSON_AddStringToObject(port, "protocol", protocol_name(span->first >> 16));
        comment(manifests, port, span_is_dynamic(*span) ? "many dynamic ports were used" : NULL);
        cJSON_AddNumberToObject(port, "port", span->first & UINT16_MAX);
        if (span->last != span->first)
            cJSON_AddNumberToObject(port, "endPort", span->last & UINT16_MAX);
    }
}

static const char *describe_block(const struct inventory *inventory,
                                  const struct allowance *allowance)
{
    const struct ip *base = &allowance->block.base;
    if (allowance->block.length < IP_BITS)
        return private_range_of(base) ? "many addresses in this range" : "the public internet";
    if (allowance->is_dns)
        return "its DNS server, for outside names";
    if (is_metadata_address(base))
        return "the cloud's metadata service";
    return inventory_is_host_address(inventory, base) ? "this host" : NULL;
}

static void add_block(const struct manifests *manifests, cJSON *peer,
                      const struct allowance *allowance)
{
    const struct proposal *proposal = manifests->proposal;
    cJSON *block = cJSON_AddObjectToObject(peer, "ipBlock");
    comment(manifests, block, describe_block(proposal->advice->cast.world.inventory, allowance));
    cJSON_AddStringToObject(block, "cidr", cidr_text(&allowance->block).text);
    cidr_list exceptions = exceptions_to(&allowance->block, &proposal->subnets);
    cJSON *list = exceptions.count ? cJSON_AddArrayToObject(block, "except") : NULL;
    VEC_EACH(exception, exceptions)
        cJSON_AddItemToArray(list, cJSON_CreateString(cidr_text(exception).text));
    VEC_FREE(exceptions);
}

static void add_peer(const struct manifests *manifests, cJSON *peer, const struct actor *subject,
                     const struct allowance *allowance)
{
    const struct actor *actor = allowance->actor;
    if (!actor) {
        add_block(manifests, peer, allowance);
        return;
    }
    if (!text_equal(actor->namespace, subject->namespace))
        cJSON_AddStringToObject(add_match_labels(peer, "namespaceSelector"), NAMESPACE_NAME_LABEL,
                                actor->namespace);
    add_pod_selector(manifests, peer, actor);
}

// Peers share a rule only if they use the same ports, so that no pair of them goes unused.
static void add_rules(const struct manifests *manifests, cJSON *spec, const struct actor *actor,
                      enum direction direction)
{
    struct proposal *proposal = manifests->proposal;
    AUTO(allowance_list_free)
    allowance_list allowances =
        allowances_for(&proposal->actors[actor->index].needs[direction],
                       proposal->advice->cast.world.inventory, &proposal->subnets);
    cJSON *rules =
        allowances.count ? cJSON_AddArrayToObject(spec, direction_name(direction)) : NULL;
    cJSON *peers = NULL;
    VEC_EACH(allowance, allowances) {
        if (!peers || port_set_order(&allowance[-1].ports, &allowance->ports)) {
            cJSON *rule = add_item(rules);
            peers = cJSON_AddArrayToObject(rule, direction == INGRESS ? "from" : "to");
            add_ports(manifests, rule, "ports", &allowance->ports);
        }
        add_peer(manifests, add_item(peers), actor, allowance);
    }
}

cJSON *manifest_of_default_deny(struct manifests *manifests, const char *namespace)
{
    char *name = object_name_new(&manifests->names, namespace, NULL, "default-deny");
    cJSON *spec = NULL, *object = new_object(KIND_NETWORK_POLICY, namespace, name, &spec);
    comment(manifests, spec, "every workload here, and those to come");
    cJSON_AddObjectToObject(spec, "podSelector");
    add_policy_types(spec);
    return object;
}

cJSON *manifest_of_policy(struct manifests *manifests, const struct actor *actor)
{
    const struct proposed *proposed = &manifests->proposal->actors[actor->index];
    if (!proposed->needs[INGRESS].count && !proposed->needs[EGRESS].count)
        return NULL;
    char *name = object_name_new(&manifests->names, actor->namespace, NULL, proposed->name);
    cJSON *spec = NULL, *object = new_object(KIND_NETWORK_POLICY, actor->namespace, name, &spec);
    if (proposed->is_quarantined)
        comment(manifests, spec, "in quarantine: check what it did before that");
    add_pod_selector(manifests, spec, actor);
    add_policy_types(spec);
    add_rules(manifests, spec, actor, INGRESS);
    add_rules(manifests, spec, actor, EGRESS);
    return object;
}

cJSON *manifest_of_grant(struct manifests *manifests, const struct actor *actor)
{
    const struct proposed *proposed = &manifests->proposal->actors[actor->index];
    if (!proposed->host_ports.count && !proposed->cloud_metadata)
        return NULL;
    char *name = object_name_new(&manifests->names, "", actor->namespace, proposed->name);
    cJSON *spec = NULL, *object = new_object(KIND_GRANT, NULL, name, &spec);
    cJSON *subject = cJSON_AddObjectToObject(spec, "subject");
    cJSON_AddStringToObject(subject, "namespace", actor->namespace);
    add_pod_selector(manifests, subject, actor);
    if (proposed->host_ports.count) {
        comment(manifests, spec, "services of the host that it has used");
        add_ports(manifests, spec, "hostPorts", &proposed->host_ports);
    }
    if (proposed->cloud_metadata) {
        comment(manifests, spec, "this can give it the machine's cloud credentials");
        cJSON_AddTrueToObject(spec, "cloudMetadata");
    }
    return object;
}
