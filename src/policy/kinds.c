#include "policy/kinds.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "policy/reader.h"
#include "policy/spelling.h"

#define OWN_GROUP "bastion.dev"

static const struct kind kinds[KIND_COUNT] = {
    [KIND_NETWORK_POLICY] = {.id = KIND_NETWORK_POLICY,
                             .api_version = "networking.k8s.io/v1",
                             .plural = "networkpolicies",
                             .short_name = "netpol",
                             .namespaced = true,
                             .read = read_network_policy},
    [KIND_CLUSTER_POLICY] = {.id = KIND_CLUSTER_POLICY,
                             .api_version = "policy.networking.k8s.io/v1alpha2",
                             .twin_version = "policy.networking.k8s.io/v1beta1",
                             .plural = "clusternetworkpolicies",
                             .short_name = "cnp",
                             .read = read_cluster_policy},
    [KIND_GRANT] = {.id = KIND_GRANT,
                    .api_version = OWN_GROUP "/v1",
                    .plural = "grants",
                    .common_name = true,
                    .read = read_grant},
    [KIND_NAMESPACE] = {.id = KIND_NAMESPACE,
                        .api_version = "v1",
                        .plural = "namespaces",
                        .short_name = "ns",
                        .common_name = true,
                        .read = read_namespace},
};

static const char *const unenforced_kinds[] = {
    "CiliumNetworkPolicy", "VarmorPolicy",  "VarmorClusterPolicy",
    "SecurityFunction",    "FunctionChain", "ProcessPolicy",
};

const struct kind *kind_of(enum object_kind id)
{
    return &kinds[id];
}

bool policy_kind_is_namespaced(enum object_kind kind)
{
    return kinds[kind].namespaced;
}

// Empty for Kubernetes' core group. The caller frees it.
static char *group_of(const char *api_version)
{
    const char *slash = strchr(api_version, '/');
    return xstrndup(api_version, slash ? slash - api_version : 0);
}

static bool is_called(const struct kind *kind, const char *word)
{
    return strcasecmp(word, object_kind_name(kind->id)) == 0 ||
           strcasecmp(word, kind->plural) == 0 ||
           (kind->short_name && strcasecmp(word, kind->short_name) == 0);
}

// What may follow a kind and a dot on a command line: GROUP or VERSION.GROUP.
static bool is_qualifier(const struct kind *kind, const char *qualifier)
{
    AUTO_FREE char *group = group_of(kind->api_version);
    AUTO_FREE char *versioned =
        xasprintf("%s.%s", kind->api_version + strlen(group) + (*group != '\0'), group);
    return strcasecmp(qualifier, group) == 0 || strcasecmp(qualifier, versioned) == 0;
}

bool policy_kind_from_name(const char *name, enum object_kind *kind)
{
    const char *dot = strchrnul(name, '.');
    AUTO_FREE char *word = xstrndup(name, dot - name);
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (is_called(&kinds[i], word) && (!*dot || is_qualifier(&kinds[i], dot + 1))) {
            *kind = kinds[i].id;
            return true;
        }
    }
    return false;
}

static bool is_near(const char *written, const char *known)
{
    return spelling_distance(written, known) <= (strlen(known) > 8 ? 2U : 1U);
}

static bool is_own_group(const char *api_version)
{
    AUTO_FREE char *group = group_of(api_version);
    return text_after(group, "bastion.") || is_near(group, OWN_GROUP);
}

static bool resembles(const struct kind *kind, const char *api_version, const char *name)
{
    if (kind->common_name && strchr(api_version, '.') && !is_own_group(api_version))
        return false;
    return is_called(kind, name) || is_near(name, object_kind_name(kind->id));
}

// Also other products' network policies, such as AdminNetworkPolicy and GlobalNetworkPolicy.
static bool is_unenforced(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(unenforced_kinds); i++)
        if (is_near(name, unenforced_kinds[i]))
            return true;
    return strcasestr(name, "NetworkPolic");
}

int kind_identify(const struct origin *origin, unsigned line, const char *api_version,
                  const char *name, const struct kind **kind)
{
    *kind = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        const char *known = object_kind_name(kinds[i].id);
        const char *twin = kinds[i].twin_version;
        if (text_equal(name, known) && (text_equal(api_version, kinds[i].api_version) ||
                                        (twin && text_equal(api_version, twin)))) {
            *kind = &kinds[i];
            return 0;
        }
        if (!resembles(&kinds[i], api_version, name))
            continue;
        if (!text_equal(name, known))
            return fail_at(origin, line, "unknown kind \"%.80s\"; did you mean \"%s\"?", name,
                           known);
        return fail_at(origin, line, "Bastion reads %s with apiVersion %s, not \"%.80s\"", known,
                       kinds[i].api_version, api_version);
    }
    // Such as one in letters that only look like ASCII.
    for (const char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-')
            return fail_at(origin, line, "\"%.80s\" cannot be a kind: use ASCII letters and digits",
                           name);
    if (is_unenforced(name) || is_own_group(api_version))
        return fail_at(origin, line, "this version of Bastion cannot enforce the kind \"%.80s\"",
                       name);
    return 0;
}
