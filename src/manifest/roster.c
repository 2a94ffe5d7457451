#include "manifest/roster.h"

int roster_claim(struct roster *roster, const struct origin *origin, unsigned line,
                 const char *title)
{
    const char *first = table_get(&roster->claims, title, strlen(title));
    if (first)
        return fail_at(origin, line, "duplicate %s, first at %s", title, first);
    table_put(&roster->claims, title, strlen(title), xasprintf("%s:%u", origin->file, line));
    return 0;
}

int roster_add(struct roster *roster, const struct origin *origin, unsigned line, const char *title,
               struct workload **workload)
{
    if (roster->inventory->workloads.count == MANIFEST_MAX_WORKLOADS)
        return fail_at(origin, line, "too many workloads: the limit is %d", MANIFEST_MAX_WORKLOADS);
    int err = roster_claim(roster, origin, line, title);
    if (err)
        return err;
    *workload = NEW(struct workload);
    (*workload)->id = xstrdup(title);
    VEC_PUSH(roster->inventory->workloads, *workload);
    return 0;
}

struct link *roster_plug(struct roster *roster, struct workload *workload, unsigned network)
{
    struct link *link = NEW(struct link);
    *link = (struct link){
        .kind = network ? VETH_LINK : HOST_LINK,
        .ifindex = roster->inventory->links.count + 1,
        .bridge_ifindex = network,
        .workload = workload,
    };
    VEC_PUSH(roster->inventory->links, link);
    VEC_PUSH(workload->links, link);
    return link;
}
