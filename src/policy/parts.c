#include "policy/parts.h"

#include "base/text.h"
#include "policy/bounds.h"

#define MAX_NAME_LENGTH 253
#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

static bool is_made_of(const char *text, const char *characters)
{
    return !text[strspn(text, characters)];
}

// Whether it is not empty, and its first and last characters are letters or digits.
static bool has_plain_ends(const char *text)
{
    return *text && strchr(LETTERS DIGITS, *text) && strchr(LETTERS DIGITS, text[strlen(text) - 1]);
}

bool is_namespace_name(const char *name)
{
    AUTO_FREE char *printable = text_printable(name);
    return *name && strlen(name) <= MAX_NAME_LENGTH && !strpbrk(name, "/ ") &&
           text_equal(name, printable);
}

int read_namespace_name(const struct origin *origin, const struct node *node, const char **name)
{
    int err = read_string(origin, node, name);
    if (err || !node || is_namespace_name(node->text))
        return err;
    return fail_at(origin, node->line,
                   "\"%.80s\" cannot be a namespace: use 1-%d printable characters, without "
                   "spaces or slashes",
                   node->text, MAX_NAME_LENGTH);
}

// A DNS subdomain, as in Kubernetes, but with `_` too: names often repeat a Compose project's.
static bool is_object_name(const char *name)
{
    return strlen(name) <= MAX_NAME_LENGTH && is_made_of(name, LETTERS DIGITS "-._") &&
           has_plain_ends(name) && !strstr(name, "..") && !strstr(name, ".-") &&
           !strstr(name, "-.");
}

int read_object_name(const struct origin *origin, const struct node *node, const char **name)
{
    int err = read_string(origin, node, name);
    if (err || !node || is_object_name(node->text))
        return err;
    return fail_at(origin, node->line,
                   "\"%.80s\" cannot be a name: use 1-%d lower-case letters and digits, with "
                   "\"-\", \".\" or \"_\" between them",
                   node->text, MAX_NAME_LENGTH);
}

int check_metadata(const struct origin *origin, const struct node *metadata)
{
    return READ_FIELDS(origin, metadata, "metadata", {"name", NULL}, {"namespace"}, {"labels"},
                       {"annotations"}, {"generateName"}, {"uid"}, {"selfLink"},
                       {"resourceVersion"}, {"generation"}, {"creationTimestamp"},
                       {"deletionTimestamp"}, {"deletionGracePeriodSeconds"}, {"finalizers"},
                       {"ownerReferences"}, {"managedFields"}, {"clusterName"});
}

int read_own_namespace(const struct origin *origin, const struct node *metadata, const char **name)
{
    const struct node *node = node_member(metadata, "namespace");
    // Templates often leave an empty one, which Kubernetes takes as none.
    if (node && node->type == NODE_STRING && !*node->text)
        return 0;
    return read_namespace_name(origin, node, name);
}

static int check_label_key(const struct origin *origin, const char *key, unsigned line)
{
    return *key ? 0 : fail_at(origin, line, "a label's key is missing or empty");
}

static int read_label(const struct origin *origin, const struct node *member, const char **value)
{
    int err = check_label_key(origin, member->key, member->line);
    return err ? err : read_string(origin, member, value);
}

static int add_label(const struct origin *origin, const struct node *member, void *target)
{
    label_set *labels = target;
    if (labels->count == POLICY_MAX_LABELS)
        return fail_at(origin, member->line, "too many labels: the limit is %d", POLICY_MAX_LABELS);
    const char *value = NULL;
    int err = read_label(origin, member, &value);
    if (!err)
        labels_set(labels, member->key, value);
    return err;
}

int read_labels(const struct origin *origin, const struct node *node, label_set *labels)
{
    return read_map(origin, node, add_label, labels);
}

static int add_match_label(const struct origin *origin, const struct node *member, void *target)
{
    const char *value = NULL;
    int err = read_label(origin, member, &value);
    if (err)
        return err;
    struct requirement requirement = {.key = xstrdup(member->key), .test = LABEL_IN};
    VEC_PUSH(requirement.values, xstrdup(value));
    VEC_PUSH(*(selector *)target, requirement);
    return 0;
}

int read_match_labels(const struct origin *origin, const struct node *node, selector *requirements)
{
    return read_map(origin, node, add_match_label, requirements);
}

static int add_value(const struct origin *origin, const struct node *item, void *target)
{
    const char *value = NULL;
    int err = read_string(origin, item, &value);
    if (!err)
        VEC_PUSH(*(string_list *)target, xstrdup(value));
    return err;
}

static int add_match_expression(const struct origin *origin, const struct node *item, void *target)
{
    static const char *const operators[] = {[LABEL_IN] = "In",
                                            [LABEL_NOT_IN] = "NotIn",
                                            [LABEL_EXISTS] = "Exists",
                                            [LABEL_DOES_NOT_EXIST] = "DoesNotExist",
                                            NULL};
    const struct node *key = NULL, *operation = NULL, *values = NULL;
    const char *key_text = "";
    unsigned test = 0;
    int err = READ_FIELDS(origin, item, "an expression", {"key", &key}, {"operator", &operation},
                          {"values", &values});
    err = err ? err : read_string(origin, key, &key_text);
    err = err ? err : check_label_key(origin, key_text, item->line);
    err = err ? err : read_choice(origin, operation, operators, &test);
    if (err)
        return err;
    if (!operation)
        return fail_at(origin, item->line, "an expression needs an operator");

    selector *requirements = target;
    VEC_PUSH(*requirements, (struct requirement){.key = xstrdup(key_text), .test = test});
    string_list *listed = &requirements->items[requirements->count - 1].values;
    err = read_list(origin, values, add_value, listed);
    bool needs_values = test == LABEL_IN || test == LABEL_NOT_IN;
    if (!err && needs_values != (listed->count > 0))
        return fail_at(origin, item->line, "the operator %s %s values", operators[test],
                       needs_values ? "needs" : "takes no");
    return err;
}

int read_selector(const struct origin *origin, const struct node *node, selector *requirements)
{
    if (!node)
        return 0;
    const struct node *labels = NULL, *expressions = NULL;
    int err = READ_FIELDS(origin, node, node->key, {"matchLabels", &labels},
                          {"matchExpressions", &expressions});
    err = err ? err : read_match_labels(origin, labels, requirements);
    return err ? err : read_list(origin, expressions, add_match_expression, requirements);
}

int read_subject(const struct origin *origin, const struct node *node, struct subject *subject)
{
    if (!node)
        return 0;
    const struct node *namespace = NULL, *namespaces = NULL, *pods = NULL;
    const char *name = NULL;
    int err = READ_FIELDS(origin, node, node->key, {"namespace", &namespace},
                          {"namespaceSelector", &namespaces}, {"podSelector", &pods});
    err = err ? err : read_namespace_name(origin, namespace, &name);
    if (err)
        return err;
    if (!namespace == !namespaces)
        return fail_at(origin, node->line, "%s needs either namespace or namespaceSelector",
                       node->key);
    subject->namespace = name ? xstrdup(name) : NULL;
    err = read_selector(origin, namespaces, &subject->namespaces);
    return err ? err : read_selector(origin, pods, &subject->pods);
}

bool is_port_name(const char *text)
{
    return strlen(text) <= MAX_PORT_NAME_LENGTH && is_made_of(text, LETTERS DIGITS "-") &&
           strpbrk(text, LETTERS) && has_plain_ends(text) && !strstr(text, "--");
}

static int read_port_name(const struct origin *origin, const struct node *node, char **name)
{
    const char *text = node->text;
    if (is_port_name(text)) {
        *name = xstrdup(text);
        return 0;
    }
    if (*text && is_made_of(text, DIGITS))
        return fail_at(origin, node->line,
                       "port \"%.80s\" is a string, and so a name; for a number, remove the quotes",
                       text);
    if (strchr(text, '-') && is_made_of(text, DIGITS "-"))
        return fail_at(origin, node->line,
                       "port \"%.80s\" is not a number; for a range, use port and endPort", text);
    return fail_at(origin, node->line,
                   "port \"%.80s\" is neither a number nor a name of up to %d lower-case letters, "
                   "digits and inner hyphens",
                   text, MAX_PORT_NAME_LENGTH);
}

static int read_port_range(const struct origin *origin, const struct node *start,
                           const struct node *end, struct rule_port *port)
{
    unsigned first = 0;
    int err = read_integer(origin, start, 1, UINT16_MAX, &first);
    unsigned last = start ? first : UINT16_MAX;
    err = err ? err : read_integer(origin, end, 1, UINT16_MAX, &last);
    if (!err && end && last < first)
        return fail_at(origin, end->line, "endPort %u is below port %u", last, first);
    port->first = first;
    port->last = last;
    return err;
}

int read_protocol(const struct origin *origin, const struct node *node, uint8_t *protocol)
{
    static const char *const protocols[] = {"TCP", "UDP", "SCTP", NULL};
    unsigned chosen = 0;
    int err = read_choice(origin, node, protocols, &chosen);
    *protocol = protocol_from_name(protocols[chosen]);
    return err;
}

int read_port(const struct origin *origin, const struct node *node, struct rule_port *port)
{
    const struct node *protocol = NULL, *start = NULL, *end = NULL;
    uint8_t chosen = 0;
    int err = READ_FIELDS(origin, node, "a port", {"protocol", &protocol}, {"port", &start},
                          {"endPort", &end});
    err = err ? err : read_protocol(origin, protocol, &chosen);
    if (err)
        return err;
    *port = (struct rule_port){.protocol = chosen, .line = node->line};
    bool is_named = start && start->type == NODE_STRING;
    if (end && (!start || is_named))
        return fail_at(origin, end->line, "endPort needs a port that is a number");
    return is_named ? read_port_name(origin, start, &port->name)
                    : read_port_range(origin, start, end, port);
}
