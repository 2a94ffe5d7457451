#include "observe/refusal_log.h"

#include <inttypes.h>

#include "base/log.h"
#include "compile/explain.h"
#include "observe/flow_text.h"

#define PERIOD_SECONDS 60

void refusal_log_free(struct refusal_log *log)
{
    table_clear(&log->logged, NULL);
    table_clear(&log->senders, free);
}

static void begin_period(struct refusal_log *log, uint32_t now)
{
    if (log->left_out)
        log_info("%" PRIu64
                 " more refused packets were not logged; see 'bastionctl flows --denied'",
                 log->left_out);
    refusal_log_free(log);
    *log = (struct refusal_log){now};
}

// All outsiders count as one sender.
static bool take_line(struct refusal_log *log, const struct tally_key *key)
{
    if (log->logged.count >= LOG_LINES || table_get(&log->logged, key, sizeof(*key)))
        return false;
    unsigned *lines = table_get(&log->senders, &key->from_ifindex, sizeof(key->from_ifindex));
    if (!lines)
        lines =
            table_put(&log->senders, &key->from_ifindex, sizeof(key->from_ifindex), NEW(unsigned))
                ->value;
    if (*lines >= LOG_LINES_PER_SENDER)
        return false;
    ++*lines;
    table_put(&log->logged, key, sizeof(*key), log);
    return true;
}

// Names the policies that isolate the end which refused it.
static void add_policies(struct buffer *line, const struct world *world,
                         const struct tally_key *key)
{
    bool is_ingress = key->reason == REFUSED_INGRESS;
    const struct workload *workload =
        inventory_workload_of(world->inventory, is_ingress ? key->to_ifindex : key->from_ifindex);
    if (workload)
        explain_isolation(world, workload, is_ingress ? INGRESS : EGRESS, line);
}

void refusal_log_add(struct refusal_log *log, const struct world *world,
                     const struct tally_key *key, const struct flow_record *seen)
{
    if (seen->last_seen - log->since >= PERIOD_SECONDS)
        begin_period(log, seen->last_seen);
    if (!take_line(log, key)) {
        log->left_out += seen->counts.packets;
        return;
    }
    const struct flow_name *name = &seen->name;
    AUTO(buffer_free) struct buffer line = {0};
    buffer_printf(&line, "%s: ", flow_verdict(name));
    flow_add_peer(&line, name, FLOW_FROM);
    buffer_text(&line, " -> ");
    flow_add_peer(&line, name, FLOW_TO);
    buffer_printf(&line, " %s", flow_protocol(name).text);
    if (name->port)
        buffer_printf(&line, "/%u", name->port);
    buffer_printf(&line, ", by %s: %s", refusal_word(name->reason), flow_hint(seen));
    if (name->reason == REFUSED_INGRESS || name->reason == REFUSED_EGRESS ||
        name->reason == REFUSED_OUTSIDE_NAME)
        add_policies(&line, world, key);
    log_info("%.*s", (int)line.size, line.bytes);
}
