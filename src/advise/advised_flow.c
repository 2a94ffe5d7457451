#include "advise/advised_flow.h"

#include <endian.h>
#include <linux/if_ether.h>
#include <sys/param.h>

#include "advise/address_scope.h"
#include "base/text.h"
#include "observe/flow_text.h"

// A client that is refused more ports than this, on all servers together, is scanning.
#define MAX_REFUSED_PORTS 16
// But it is taken to need what it goes on trying for this long.
#define PERSISTENT_SECONDS 60
// Sorted rows lie all over the history, so each is fetched this many turns early.
#define LOOK_AHEAD 8

// A row, with what it is sorted by at hand.
struct sorted_row {
    uint64_t ends;    // the actors' numbers; an address comes last
    uint64_t service; // its lasting reason, ethertype, protocol, port and fold
    uint64_t address; // enough of the first to settle most ties
    const struct flow_record *record;
};

typedef VEC(struct sorted_row) sorted_rows;

// Policy's and the host guard's verdicts are made afresh. Any other says what kind of flow it is.
static enum refusal_reason lasting_reason(enum refusal_reason reason)
{
    bool is_judged = reason == REFUSED_EGRESS || reason == REFUSED_INGRESS ||
                     reason == REFUSED_HOST || reason == REFUSED_METADATA;
    return is_judged ? ALLOWED : reason;
}

static uint64_t number_of(const struct cast *cast, const struct party *party)
{
    return party ? cast_actor(cast, party)->index : UINT32_MAX;
}

static uint64_t rank_of_address(const struct ip *address)
{
    uint64_t halves[2];
    memcpy(halves, address->bytes, sizeof(halves));
    return halves[0] ? 1ULL << 63 | be64toh(halves[0]) >> 1 : be64toh(halves[1]) >> 1;
}

static struct sorted_row sorted_row_of(const struct cast *cast, const struct flow_record *record)
{
    const struct flow_name *name = &record->name;
    uint64_t kind = (uint64_t)lasting_reason(name->reason) << 16 | name->ethertype;
    return (struct sorted_row){
        number_of(cast, name->from.party) << 32 | number_of(cast, name->to.party),
        kind << 32 | (uint64_t)name->protocol << 24 | (uint64_t)name->port << 8 | name->folded,
        rank_of_address(&(name->from.party ? &name->to : &name->from)->address),
        record,
    };
}

static int by_flow(const void *left, const void *right)
{
    const struct sorted_row *a = left, *b = right;
    if (a->ends != b->ends)
        return a->ends < b->ends ? -1 : 1;
    if (a->service != b->service)
        return a->service < b->service ? -1 : 1;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    const struct flow_name *x = &a->record->name, *y = &b->record->name;
    return memcmp(x->from.address.bytes, y->from.address.bytes, sizeof(struct ip))
               ?: memcmp(x->to.address.bytes, y->to.address.bytes, sizeof(struct ip));
}

// A counting sort by the number at that place in `ends`. It keeps the order of those alike.
static void sort_by_end(sorted_rows *rows, unsigned shift, uint32_t actors)
{
    AUTO_FREE uint32_t *starts = xcalloc(actors + 2, sizeof(*starts));
    struct sorted_row *sorted = xcalloc(rows->count + 1, sizeof(*sorted));
    VEC_EACH(row, *rows)
        starts[MIN((uint32_t)(row->ends >> shift), actors) + 1]++;
    for (uint32_t number = 0; number < actors; number++)
        starts[number + 1] += starts[number];
    VEC_EACH(row, *rows)
        sorted[starts[MIN((uint32_t)(row->ends >> shift), actors)]++] = *row;
    free(rows->items);
    *rows = (sorted_rows){sorted, rows->count, rows->count + 1};
}

// Only the rows of one pair need comparing, and they are few.
static void sort_rows(sorted_rows *rows, uint32_t actors)
{
    sort_by_end(rows, 0, actors);
    sort_by_end(rows, 32, actors);
    for (uint32_t start = 0, end = 0; start < rows->count; start = end) {
        while (end < rows->count && rows->items[end].ends == rows->items[start].ends)
            end++;
        qsort(rows->items + start, end - start, sizeof(*rows->items), by_flow);
    }
}

// Questions to the engine's resolver, on loopback, are no concern of policy unless it refuses them.
static bool is_of_interest(const struct flow_name *name)
{
    if (name->reason == REFUSED_QUIETLY)
        return false;
    return name->reason != ALLOWED || !name->from.party || !ip_is_loopback(&name->to.address);
}

static bool is_in(const struct party *party, const char *namespace)
{
    return party && text_equal(party->last_seen->namespace, namespace);
}

static bool concerns(const struct flow_name *name, const char *namespace)
{
    return !namespace || is_in(name->from.party, namespace) || is_in(name->to.party, namespace);
}

static void add_row(struct flow_record *sum, const struct flow_record *row)
{
    tally_add(&sum->counts, &row->counts);
    sum->name.enforced |= row->name.enforced;
    sum->first_seen = row->first_seen < sum->first_seen ? row->first_seen : sum->first_seen;
    sum->last_seen = row->last_seen > sum->last_seen ? row->last_seen : sum->last_seen;
}

static bool has_ports(const struct flow_name *name)
{
    return name->ethertype == ETH_P_IP && name->port &&
           (name->protocol == IPPROTO_TCP || name->protocol == IPPROTO_UDP ||
            name->protocol == IPPROTO_SCTP);
}

static enum doubt doubt_about(const struct cast *cast, const struct advised_flow *flow)
{
    const struct flow_name *name = &flow->record.name;
    if (name->reason == REFUSED_DISCOVERY)
        return DOUBT_DISCOVERY;
    if (name->reason == REFUSED_OUTSIDE_NAME)
        return DOUBT_OUTSIDE_NAME;
    if (name->reason != ALLOWED)
        return DOUBT_GUARD;
    if (name->folded & FOLDED_NAME)
        return DOUBT_NAMELESS;
    if (name->folded & FOLDED_PORT || (!flow->from && !flow->to))
        return DOUBT_SUMMED;
    if (!flow->to && is_group_address(cast->world.inventory, flow->outside))
        return DOUBT_MULTICAST;
    if (!has_ports(name))
        return DOUBT_NO_PORTS;
    if (!flow_is_in_use(&flow->record))
        return name->enforced ? DOUBT_REFUSED : DOUBT_UNANSWERED;
    if (flow->outside && !name->folded && cast_has_address(cast, flow->outside))
        return DOUBT_WORKLOAD_ADDRESS;
    return DOUBT_NONE;
}

// The addresses that a folded row has lost were most likely of a kind with those that the history
// has kept for the same port. Those come just before it.
static const struct ip *typical_address(const struct cast *cast, const struct advised_flow *first,
                                        const struct advised_flow *folded)
{
    static const struct ip somewhere_public = {{[10] = 0xff, 0xff, 203, 0, 113, 1}};
    const struct flow_name *name = &folded->record.name;
    const struct ip *typical = &somewhere_public;
    for (const struct advised_flow *kept = folded; kept > first;) {
        kept--;
        if (kept->from != folded->from || kept->to != folded->to ||
            kept->record.name.protocol != name->protocol || kept->record.name.port != name->port)
            break;
        if (kept->doubt || is_guarded_address(cast->world.inventory, kept->outside))
            continue;
        typical = kept->outside;
        if (!private_range_of(typical))
            break;
    }
    return typical;
}

static const struct actor *actor_numbered(const struct cast *cast, uint32_t number)
{
    return number == UINT32_MAX ? NULL : cast->actors.items[number];
}

static struct advised_flow flow_of(const struct cast *cast, const struct sorted_row *row)
{
    return (struct advised_flow){*row->record, actor_numbered(cast, row->ends >> 32),
                                 actor_numbered(cast, row->ends & UINT32_MAX)};
}

// NULL between two actors.
static struct ip *outside_address_in(struct advised_flow *flow)
{
    struct flow_name *name = &flow->record.name;
    if (flow->from && flow->to)
        return NULL;
    return &(flow->to ? &name->from : &name->to)->address;
}

static void assess(const struct cast *cast, const advised_flows *flows, struct advised_flow *flow)
{
    struct flow_name *name = &flow->record.name;
    name->reason = lasting_reason(name->reason);
    struct ip *outside = outside_address_in(flow);
    if (outside && name->folded & (flow->to ? FOLDED_FROM : FOLDED_TO))
        *outside = *typical_address(cast, flows->items, flow);
    flow->outside = outside;
    flow->doubt = doubt_about(cast, flow);
    flow->standing = FLOW_FOR_REVIEW;
}

static bool was_tried_briefly(const struct advised_flow *flow)
{
    return flow->doubt == DOUBT_REFUSED &&
           flow->record.last_seen - flow->record.first_seen < PERSISTENT_SECONDS;
}

// Otherwise each port of a refused scan would count as a missing rule. Outsiders are one client of
// each server.
static void mark_scans(advised_flows *flows)
{
    for (uint32_t start = 0, end = 0; start < flows->count; start = end) {
        const struct advised_flow *first = &flows->items[start], *last = NULL;
        uint32_t ports = 0;
        for (; end < flows->count; end++) {
            const struct advised_flow *flow = &flows->items[end];
            if (flow->from != first->from || (!first->from && flow->to != first->to))
                break;
            if (!was_tried_briefly(flow))
                continue;
            ports += !last || flow->to != last->to ||
                     flow->record.name.port != last->record.name.port ||
                     flow->record.name.protocol != last->record.name.protocol;
            last = flow;
        }
        for (uint32_t i = start; i < end && ports > MAX_REFUSED_PORTS; i++)
            if (was_tried_briefly(&flows->items[i]))
                flows->items[i].doubt = DOUBT_SCAN;
    }
}

// A refused search follows from a missing rule. It is news only if nothing else got through to
// name the port.
static bool is_idle_discovery(const struct sorted_row *row, const struct sorted_row *last_kept)
{
    const struct flow_name *name = &row->record->name;
    return name->reason == REFUSED_DISCOVERY &&
           (!name->enforced || (name->to.party && last_kept && last_kept->ends == row->ends &&
                                last_kept->record->name.reason != REFUSED_DISCOVERY));
}

advised_flows advised_flows_of(const struct cast *cast, const struct history *history,
                               const char *namespace)
{
    sorted_rows rows = {0};
    VEC_EACH(record, history->places)
        if (record->sequence && is_of_interest(&record->name) && concerns(&record->name, namespace))
            VEC_PUSH(rows, sorted_row_of(cast, record));
    sort_rows(&rows, cast->actors.count);

    advised_flows flows = {xcalloc(rows.count + 1, sizeof(*flows.items)), 0, rows.count + 1};
    const struct sorted_row *last_kept = NULL;
    VEC_EACH(row, rows) {
        if (row - rows.items + LOOK_AHEAD < rows.count) {
            __builtin_prefetch(&row[LOOK_AHEAD].record->name);
            __builtin_prefetch(&row[LOOK_AHEAD].record->counts);
        }
        if (is_idle_discovery(row, last_kept))
            continue;
        if (last_kept && by_flow(last_kept, row) == 0)
            add_row(&flows.items[flows.count - 1].record, row->record);
        else
            flows.items[flows.count++] = flow_of(cast, row);
        last_kept = row;
    }
    VEC_FREE(rows);
    VEC_EACH(flow, flows)
        assess(cast, &flows, flow);
    mark_scans(&flows);
    return flows;
}

bool advised_flow_can_be_judged(const struct advised_flow *flow)
{
    return flow->record.name.reason == ALLOWED && flow->doubt != DOUBT_SUMMED &&
           flow->doubt != DOUBT_NAMELESS && flow->record.name.ethertype == ETH_P_IP;
}

bool advised_flow_may_be_one_way(const struct advised_flow *flow)
{
    const struct flow_name *name = &flow->record.name;
    return name->protocol == IPPROTO_UDP && !name->enforced && !flow_is_in_use(&flow->record);
}

uint32_t advised_flow_turns(const struct advised_flow *flow)
{
    uint32_t clients = flow->from ? flow->from->replicas.count : 1;
    uint32_t servers = flow->to ? flow->to->replicas.count : 1;
    return clients > servers ? clients : servers;
}

static struct connection_end end_of(const struct advised_flow *flow, const struct actor *actor,
                                    uint32_t turn)
{
    if (actor)
        return (struct connection_end){actor->replicas.items[turn % actor->replicas.count]};
    return (struct connection_end){NULL, flow->outside, flow->record.name.folded};
}

struct connection advised_flow_connection(const struct advised_flow *flow, uint32_t turn)
{
    const struct flow_name *name = &flow->record.name;
    struct connection connection = {end_of(flow, flow->from, turn), end_of(flow, flow->to, turn),
                                    name->protocol, name->port};
    connection_choose_addresses(&connection);
    return connection;
}

const char *advised_flow_reason(const struct advised_flow *flow)
{
    static const char *const doubts[] = {
        [DOUBT_NONE] = "",
        [DOUBT_SUMMED] = "the sum of many rows, as of a scan",
        [DOUBT_NAMELESS] = FLOW_NAMELESS,
        [DOUBT_DISCOVERY] = "it looked for a peer with which policy let it exchange nothing",
        [DOUBT_OUTSIDE_NAME] = "it asked for an outside name, and policy forbade its DNS servers",
        [DOUBT_MULTICAST] = "multicast or broadcast",
        [DOUBT_NO_PORTS] = "only a rule for all ports can allow this protocol",
        [DOUBT_WORKLOAD_ADDRESS] = "that address is now a workload's",
        [DOUBT_REFUSED] = "it was refused, so nobody could answer",
        [DOUBT_SCAN] = "many ports were refused, as in a scan",
        [DOUBT_UNANSWERED] = "nobody answered",
    };
    if (flow->standing == FLOW_MISSING)
        return flow_hint(&(struct flow_record){.name.reason = flow->refusal});
    if (flow->doubt == DOUBT_GUARD)
        return flow_hint(&flow->record);
    if (flow->doubt == DOUBT_UNANSWERED && advised_flow_may_be_one_way(flow))
        return "nobody answered, or it is one-way";
    return flow->standing == FLOW_LEGITIMATE ? "" : doubts[flow->doubt];
}

static enum dns_need dns_need_from(const struct cast *cast, const struct advised_flow *flow)
{
    const struct flow_name *name = &flow->record.name;
    if (flow->doubt == DOUBT_OUTSIDE_NAME)
        return name->enforced ? DNS_WANTED : DNS_NEEDED;
    if ((flow->doubt != DOUBT_NONE && flow->doubt != DOUBT_REFUSED) ||
        (name->port != DNS_PORT && is_guarded_address(cast->world.inventory, flow->outside)))
        return DNS_UNNEEDED;
    return flow->doubt ? DNS_WANTED : DNS_NEEDED;
}

enum dns_need *dns_needs_of(const struct cast *cast, const advised_flows *flows)
{
    enum dns_need *needs = xcalloc(cast->actors.count + 1, sizeof(*needs));
    VEC_EACH(flow, *flows) {
        if (!flow->from || flow->to || needs[flow->from->index] == DNS_NEEDED)
            continue;
        needs[flow->from->index] = dns_need_from(cast, flow) ?: needs[flow->from->index];
    }
    return needs;
}

struct connection dns_connection(const struct workload *client, const struct resolver *resolver,
                                 uint8_t protocol)
{
    return (struct connection){{client}, {NULL, &resolver->address}, protocol, DNS_PORT};
}

struct verdict judge_resolvers(struct judge *judge, const struct workload *client)
{
    VEC_EACH(resolver, client->resolvers) {
        struct connection question = dns_connection(client, resolver, IPPROTO_UDP);
        struct verdict verdict = judge_connection(judge, &question, NULL);
        if (verdict.refusal != ALLOWED)
            return verdict;
    }
    return (struct verdict){ALLOWED};
}

bool may_ask_resolvers(struct judge *judge, const struct workload *client)
{
    return judge_resolvers(judge, client).refusal == ALLOWED;
}

void advised_flows_drop_settled(advised_flows *flows, struct judge *judge)
{
    struct advised_flow *kept = flows->items;
    VEC_EACH(flow, *flows) {
        if (flow->doubt == DOUBT_OUTSIDE_NAME && flow->from &&
            may_ask_resolvers(judge, flow->from->replicas.items[0]))
            continue;
        if (kept != flow) {
            *kept = *flow;
            kept->outside = outside_address_in(kept);
        }
        kept++;
    }
    flows->count = kept - flows->items;
}
