#include "query/ends.h"

#include "base/text.h"

struct wanted {
    char *copy; // that the names may point into
    const char *namespace, *name;
    bool is_service;
};

static void wanted_free(struct wanted *wanted)
{
    free(wanted->copy);
}

// NAME or NAMESPACE/NAME; or a Service as DNS has it, NAME[.NAMESPACE].svc[.cluster.local].
static struct wanted parse_name(const struct query_scope *scope, const char *text)
{
    char *copy = xstrdup(text), *slash = strrchr(copy, '/');
    char *name = slash ? slash + 1 : copy;
    struct wanted wanted = {copy, slash ? copy : scope->namespace, name};
    if (slash)
        *slash = '\0';
    static const char *const suffixes[] = {".svc", ".svc.cluster.local"};
    for (size_t i = 0; scope->services && !wanted.is_service && i < ARRAY_SIZE(suffixes); i++) {
        wanted.is_service = text_ends_with(name, suffixes[i]);
        if (wanted.is_service)
            name[strlen(name) - strlen(suffixes[i])] = '\0';
    }
    char *dot = wanted.is_service && !slash ? strchr(name, '.') : NULL;
    if (dot) {
        *dot = '\0';
        wanted.namespace = dot + 1;
    }
    return wanted;
}

static bool is_wanted(const struct wanted *wanted, const char *namespace, const char *name)
{
    return name && text_equal(name, wanted->name) &&
           (!wanted->namespace || text_equal(namespace, wanted->namespace));
}

static int fail_ambiguous(struct error *error, const char *name, const char *first,
                          const char *second)
{
    return fail(error, -EINVAL, "'%s' may be %s/%s or %s/%s: name the namespace too", name, first,
                name, second, name);
}

// Those that have the name, and those that are its replicas.
static int find_workloads(const struct query_scope *scope, const struct wanted *wanted,
                          uint16_t port, struct named_end *end, struct error *error)
{
    const char *namespace = NULL;
    VEC_EACH(each, scope->world->inventory->workloads) {
        const struct workload *workload = *each;
        if (!is_wanted(wanted, workload->namespace, workload->name) &&
            !is_wanted(wanted, workload->namespace, workload->service))
            continue;
        if (namespace && !text_equal(namespace, workload->namespace))
            return fail_ambiguous(error, wanted->name, namespace, workload->namespace);
        namespace = workload->namespace;
        VEC_PUSH(end->candidates, (struct candidate){workload, port});
    }
    end->title = namespace ? xasprintf("%s/%s", namespace, wanted->name) : NULL;
    return 0;
}

static int find_service(const struct query_scope *scope, const struct wanted *wanted,
                        const struct service **found, struct error *error)
{
    if (!scope->services)
        return 0;
    VEC_EACH(service, *scope->services) {
        if (!is_wanted(wanted, service->namespace, service->name))
            continue;
        if (*found)
            return fail_ambiguous(error, wanted->name, (*found)->namespace, service->namespace);
        *found = service;
    }
    return 0;
}

static int find_backends(const struct query_scope *scope, uint8_t protocol, uint16_t port,
                         struct named_end *end, struct error *error)
{
    const struct service *service = end->service;
    end->title = xasprintf("%s/%s", service->namespace, service->name);
    if (!port)
        return fail(error, -EINVAL, "%s is a Service, which opens no connections; name a workload",
                    end->title);
    bool selects = false;
    VEC_EACH(workload, scope->world->inventory->workloads) {
        selects = selects || service_selects(service, *workload);
        uint16_t target = service_target(service, *workload, protocol, port);
        if (target)
            VEC_PUSH(end->candidates, (struct candidate){*workload, target});
    }
    if (!selects)
        return fail(error, -ENOENT, "the Service %s selects no workload in these files",
                    end->title);
    if (!end->candidates.count)
        return fail(error, -ENOENT, "the Service %s has no port %s/%u that leads to a workload",
                    end->title, protocol_name(protocol), port);
    return 0;
}

static int fail_unknown(const struct query_scope *scope, const struct wanted *wanted,
                        struct error *error)
{
    return fail(error, -ENOENT, "no %s '%s%s%s' is %s", wanted->is_service ? "Service" : "workload",
                wanted->namespace ?: "", wanted->namespace ? "/" : "", wanted->name,
                scope->services ? "in these files" : "running; see 'bastionctl workloads'");
}

int named_end_find(const struct query_scope *scope, const char *text, uint8_t protocol,
                   uint16_t port, struct named_end *end, struct error *error)
{
    end->is_address = ip_parse(text, &end->address);
    if (end->is_address) {
        const struct workload *owner =
            inventory_find_address(scope->world->inventory, &end->address);
        VEC_PUSH(end->candidates, (struct candidate){owner, port});
        end->title = owner ? xasprintf("%s/%s", owner->namespace, owner->name)
                           : xstrdup(ip_text(&end->address).text);
        return 0;
    }
    AUTO(wanted_free) struct wanted wanted = parse_name(scope, text);
    int err = wanted.is_service ? 0 : find_workloads(scope, &wanted, port, end, error);
    if (err)
        return err;
    if (end->candidates.count) {
        wanted.namespace = end->candidates.items[0].workload->namespace;
        return find_service(scope, &wanted, &end->namesake, error);
    }
    err = find_service(scope, &wanted, &end->service, error);
    if (err)
        return err;
    return end->service ? find_backends(scope, protocol, port, end, error)
                        : fail_unknown(scope, &wanted, error);
}

void named_end_free(struct named_end *end)
{
    free(end->title);
    VEC_FREE(end->candidates);
}
