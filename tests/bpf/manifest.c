#include "bpf/manifest.h"

#include <cjson/cJSON.h>

static cJSON *member(cJSON *object, const char *name, cJSON *(*add)(cJSON *, const char *))
{
    cJSON *found = cJSON_GetObjectItemCaseSensitive(object, name);
    return found ? found : add(object, name);
}

static cJSON *append(cJSON *object, const char *list, cJSON *item)
{
    cJSON_AddItemToArray(member(object, list, cJSON_AddArrayToObject), item);
    return item;
}

static void add_term(cJSON *selector, const struct api_term *term)
{
    static const char *const operators[] = {
        [IN] = "In", [NOT_IN] = "NotIn", [EXISTS] = "Exists", [DOES_NOT_EXIST] = "DoesNotExist"};
    const char *key = term->key == NAME_KEY ? "kubernetes.io/metadata.name" : label_keys[term->key];
    if (term->test == MATCH_LABEL) {
        cJSON_AddStringToObject(member(selector, "matchLabels", cJSON_AddObjectToObject), key,
                                term->values[0]);
        return;
    }
    cJSON *expression = append(selector, "matchExpressions", cJSON_CreateObject());
    cJSON_AddStringToObject(expression, "key", key);
    cJSON_AddStringToObject(expression, "operator", operators[term->test]);
    if (term->test == IN || term->test == NOT_IN)
        cJSON_AddItemToObject(expression, "values",
                              cJSON_CreateStringArray(term->values, ARRAY_SIZE(term->values)));
}

static void add_selector(cJSON *parent, const char *name, const struct api_selector *selector)
{
    if (!selector->is_present)
        return;
    cJSON *json = cJSON_AddObjectToObject(parent, name);
    for (unsigned i = 0; i < selector->count; i++)
        add_term(json, &selector->terms[i]);
}

static cJSON *range_json(const struct api_range *range)
{
    unsigned length = (ip_is_v4(&range->base) ? 32 : IP_BITS) - range->host_bits;
    AUTO_FREE char *text = xasprintf("%s/%u", ip_text(&range->base).text, length);
    return cJSON_CreateString(text);
}

static cJSON *peer_json(const struct api_peer *peer)
{
    cJSON *json = cJSON_CreateObject();
    add_selector(json, "podSelector", &peer->pods);
    add_selector(json, "namespaceSelector", &peer->namespaces);
    if (json->child)
        return json;
    cJSON *block = cJSON_AddObjectToObject(json, "ipBlock");
    cJSON_AddItemToObject(block, "cidr", range_json(&peer->cidr));
    for (unsigned i = 0; i < peer->except_count; i++)
        append(block, "except", range_json(&peer->except[i]));
    return json;
}

static cJSON *port_json(const struct api_port *port)
{
    static const char *const protocols[] = {
        [IPPROTO_TCP] = "TCP", [IPPROTO_UDP] = "UDP", [IPPROTO_SCTP] = "SCTP"};
    cJSON *json = cJSON_CreateObject();
    if (port->protocol)
        cJSON_AddStringToObject(json, "protocol", protocols[port->protocol]);
    if (port->name)
        cJSON_AddStringToObject(json, "port", port->name);
    if (port->port)
        cJSON_AddNumberToObject(json, "port", port->port);
    if (port->end_port)
        cJSON_AddNumberToObject(json, "endPort", port->end_port);
    return json;
}

static void add_section(cJSON *spec, const struct api_policy *policy, bool is_egress)
{
    const struct api_section *section = is_egress ? &policy->egress : &policy->ingress;
    const char *name = is_egress ? "egress" : "ingress", *peers = is_egress ? "to" : "from";
    if (section->in_policy_types)
        append(spec, "policyTypes", cJSON_CreateString(is_egress ? "Egress" : "Ingress"));
    if (policy->writes_empty_lists)
        cJSON_AddArrayToObject(spec, name);
    for (const struct api_rule *rule = section->rules; rule < section->rules + section->count;
         rule++) {
        cJSON *json = append(spec, name, cJSON_CreateObject());
        if (policy->writes_empty_lists) {
            cJSON_AddArrayToObject(json, peers);
            cJSON_AddArrayToObject(json, "ports");
        }
        for (unsigned i = 0; i < rule->peer_count; i++)
            append(json, peers, peer_json(&rule->peers[i]));
        for (unsigned i = 0; i < rule->port_count; i++)
            append(json, "ports", port_json(&rule->ports[i]));
    }
}

static char *into_text(cJSON *json)
{
    char *text = must_allocate(cJSON_PrintUnformatted(json));
    cJSON_Delete(json);
    return text;
}

static cJSON *cluster_peer_json(const struct api_peer *peer)
{
    cJSON *json = cJSON_CreateObject();
    if (peer->pods.is_present)
        cJSON_AddItemToObject(json, "pods", peer_json(peer));
    else if (peer->namespaces.is_present)
        add_selector(json, "namespaces", &peer->namespaces);
    else
        append(json, "networks", range_json(&peer->cidr));
    return json;
}

static cJSON *protocol_json(const struct api_port *port)
{
    static const char *const protocols[] = {
        [IPPROTO_TCP] = "tcp", [IPPROTO_UDP] = "udp", [IPPROTO_SCTP] = "sctp"};
    AUTO_FREE char *numbers = port->end_port ? xasprintf("\"range\":{\"start\":%u,\"end\":%u}",
                                                         port->port, port->end_port)
                                             : xasprintf("\"number\":%u", port->port);
    AUTO_FREE char *text = port->name ? xasprintf("{\"destinationNamedPort\":\"%s\"}", port->name)
                                      : xasprintf("{\"%s\":{\"destinationPort\":{%s}}}",
                                                  protocols[port->protocol], numbers);
    return cJSON_CreateRaw(text);
}

static void add_cluster_section(cJSON *spec, const struct api_section *section, bool is_egress)
{
    static const char *const actions[] = {"Accept", "Deny", "Pass"};
    for (const struct api_rule *rule = section->rules; rule < section->rules + section->count;
         rule++) {
        cJSON *json = append(spec, is_egress ? "egress" : "ingress", cJSON_CreateObject());
        cJSON_AddStringToObject(json, "action", actions[rule->action]);
        for (unsigned i = 0; i < rule->peer_count; i++)
            append(json, is_egress ? "to" : "from", cluster_peer_json(&rule->peers[i]));
        for (unsigned i = 0; i < rule->port_count; i++)
            append(json, "protocols", protocol_json(&rule->ports[i]));
    }
}

static char *cluster_policy_manifest(const struct api_policy *policy, unsigned number)
{
    cJSON *spec = cJSON_CreateObject();
    cJSON_AddStringToObject(spec, "tier", policy->kind == API_ADMIN ? "Admin" : "Baseline");
    cJSON_AddNumberToObject(spec, "priority", policy->priority);
    cJSON_AddItemToObject(spec, "subject",
                          cluster_peer_json(&(struct api_peer){policy->pods, policy->namespaces}));
    add_cluster_section(spec, &policy->ingress, false);
    add_cluster_section(spec, &policy->egress, true);
    AUTO_FREE char *text = into_text(spec);
    // The names sort as the numbers do.
    return xasprintf("{\"apiVersion\":\"policy.networking.k8s.io/v1alpha2\","
                     "\"kind\":\"ClusterNetworkPolicy\","
                     "\"metadata\":{\"name\":\"policy-%02u\"},\"spec\":%s}",
                     number, text);
}

char *policy_manifest(const struct api_policy *policy, unsigned number)
{
    if (policy->kind != API_NETWORK_POLICY)
        return cluster_policy_manifest(policy, number);
    cJSON *spec = cJSON_CreateObject();
    add_selector(spec, "podSelector", &policy->pods);
    add_section(spec, policy, false);
    add_section(spec, policy, true);
    AUTO_FREE char *text = into_text(spec);
    return xasprintf("{\"apiVersion\":\"networking.k8s.io/v1\",\"kind\":\"NetworkPolicy\","
                     "\"metadata\":{\"name\":\"policy-%u\",\"namespace\":\"%s\"},\"spec\":%s}",
                     number, policy->namespace, text);
}

char *namespace_manifest(const char *name, const struct labels *labels)
{
    cJSON *json = cJSON_CreateObject();
    for (int key = 0; key < LABEL_KEY_COUNT; key++)
        if (labels->values[key])
            cJSON_AddStringToObject(json, label_keys[key], labels->values[key]);
    AUTO_FREE char *text = into_text(json);
    return xasprintf("{\"apiVersion\":\"v1\",\"kind\":\"Namespace\","
                     "\"metadata\":{\"name\":\"%s\",\"labels\":%s}}",
                     name, text);
}
