#include "observe/refusal_log.h"

#include <inttypes.h>
#include <linux/if_ether.h>

#include "base/log.h"
#include "compile/explain.h"
#include "compile/verdict.h"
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

static struct connection_end end_of(const struct world *world, unsigned ifindex,
                                    const struct ip *address)
{
    const struct workload *workload = inventory_workload_of(world->inventory, ifindex);
    return (struct connection_end){workload, workload ? NULL : address};
}

// Names the rule that denies it, or the policies that isolate the end which refused it.
static void add_policies(struct buffer *line, const struct world *world,
                         const struct tally_key *key, const struct flow_name *name)
{
    enum direction direction = key->reason == REFUSED_INGRESS ? INGRESS : EGRESS;
    struct connection connection = {end_of(world, key->from_ifindex, &name->from.address),
                                    end_of(world, key->to_ifindex, &name->to.address),
                                    name->protocol, name->port};
    const struct workload *workload =
        (direction == INGRESS ? connection.to : connection.from).workload;
    if (!workload)
        return;
    connection_choose_version(&connection, key->ethertype != ETH_P_IPV6);
    AUTO(judge_free) struct judge judge = {world};
    // Only a ClusterNetworkPolicy denies, and a verdict would index every rule.
    AUTO(rights_free) struct rights rights = rights_of(world, workload);
    struct verdict verdict = rights_have_tiers(&rights, direction)
                                 ? judge_connection(&judge, &connection, NULL)
                                 : (struct verdict){ALLOWED};
    explain_refusal(&rights, direction, &verdict.decided_by[direction], line);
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
        add_policies(&line, world, key, name);
    log_info("%.*s", (int)line.size, line.bytes);
}
