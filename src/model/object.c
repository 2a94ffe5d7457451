#include "model/object.h"

struct object *object_new(enum object_kind kind)
{
    static uint64_t last_serial;
    struct object *object = NEW(struct object);
    object->kind = kind;
    object->serial = ++last_serial;
    return object_ref(object);
}

struct object *object_ref(struct object *object)
{
    object->references++;
    return object;
}

static void subject_free(struct subject *subject)
{
    free(subject->namespace);
    selector_free(&subject->namespaces);
    selector_free(&subject->pods);
}

static void rule_free(struct rule *rule)
{
    VEC_EACH(peer, rule->peers) {
        subject_free(&peer->subject);
        VEC_FREE(peer->except);
    }
    VEC_EACH(port, rule->ports)
        free(port->name);
    VEC_FREE(rule->peers);
    VEC_FREE(rule->ports);
}

static void policy_free(struct policy *policy)
{
    subject_free(&policy->subject);
    for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
        VEC_EACH(rule, policy->rules[direction])
            rule_free(rule);
        VEC_FREE(policy->rules[direction]);
    }
}

static void grant_free(struct grant *grant)
{
    subject_free(&grant->subject);
    VEC_FREE(grant->host_ports);
    VEC_FREE(grant->source_ranges);
    VEC_FREE(grant->source_macs);
    VEC_FREE(grant->vlans);
}

void object_unref(struct object *object)
{
    if (!object || --object->references)
        return;
    if (object_is_policy(object))
        policy_free(&object->policy);
    else if (object->kind == KIND_GRANT)
        grant_free(&object->grant);
    else
        labels_free(&object->namespace_labels);
    free(object->namespace);
    free(object->name);
    free(object->file);
    free(object->document);
    free(object);
}

void object_list_free(object_list *list)
{
    VEC_EACH(object, *list)
        object_unref(*object);
    VEC_FREE(*list);
}

bool object_is_policy(const struct object *object)
{
    return object->kind == KIND_NETWORK_POLICY || object->kind == KIND_CLUSTER_POLICY;
}

const char *object_kind_name(enum object_kind kind)
{
    static const char *const names[KIND_COUNT] = {
        [KIND_NETWORK_POLICY] = "NetworkPolicy",
        [KIND_CLUSTER_POLICY] = "ClusterNetworkPolicy",
        [KIND_GRANT] = "Grant",
        [KIND_NAMESPACE] = "Namespace",
    };
    return names[kind];
}

char *object_title(const struct object *object)
{
    return xasprintf("%s %s%s%s", object_kind_name(object->kind),
                     object->namespace ? object->namespace : "", object->namespace ? "/" : "",
                     object->name);
}
