#include "observe/recorder.h"

#include <linux/if_ether.h>
#include <time.h>

#include "compile/verdict.h"

// The kernel tells of a flow's last packets at its next sweep, when the link may be gone.
#define LINK_MEMORY_SECONDS 120
#define SPARE_LINKS 256

struct known_link {
    uint32_t seen;
    char title[];
};

void recorder_open(struct recorder *recorder, struct loop *loop, const struct world *world,
                   const char *state_dir, size_t limit)
{
    *recorder = (struct recorder){world};
    history_init(&recorder->history, limit, time(NULL));
    history_file_open(&recorder->file, loop, &recorder->history, state_dir);
}

void recorder_close(struct recorder *recorder)
{
    history_file_close(&recorder->file);
    history_free(&recorder->history);
    refusal_log_free(&recorder->log);
    table_clear(&recorder->links, free);
}

static void forget_old_links(struct recorder *recorder, uint32_t now)
{
    const struct inventory *inventory = recorder->world->inventory;
    if (recorder->links.count % SPARE_LINKS)
        return;
    TABLE_EACH(entry, &recorder->links) {
        struct known_link *known = entry->value;
        if (inventory_find_link(inventory, *(const unsigned *)entry->key))
            known->seen = now;
        else if (now - known->seen > LINK_MEMORY_SECONDS)
            free(table_remove(&recorder->links, entry->key, entry->key_size));
    }
}

static void remember_link(struct recorder *recorder, unsigned ifindex, const struct party *party,
                          uint32_t now)
{
    AUTO_FREE struct known_link *earlier =
        table_remove(&recorder->links, &ifindex, sizeof(ifindex));
    if (!earlier)
        forget_old_links(recorder, now);
    size_t size = strlen(party->title) + 1;
    struct known_link *known = xcalloc(1, sizeof(*known) + size);
    known->seen = now;
    memcpy(known->title, party->title, size);
    table_put(&recorder->links, &ifindex, sizeof(ifindex), known);
}

// NULL if nobody knows any more.
static struct party *party_of_link(struct recorder *recorder, unsigned ifindex, uint32_t now)
{
    const struct workload *workload = inventory_workload_of(recorder->world->inventory, ifindex);
    if (workload) {
        struct party *party = history_party(&recorder->history, workload, now);
        remember_link(recorder, ifindex, party, now);
        return party;
    }
    const struct known_link *known = table_get(&recorder->links, &ifindex, sizeof(ifindex));
    return known ? history_find_party(&recorder->history, known->title) : NULL;
}

static void name_peer(struct recorder *recorder, struct flow_record *seen, enum flow_fold side,
                      unsigned ifindex, const struct address *address)
{
    struct flow_peer *peer = side == FOLDED_FROM ? &seen->name.from : &seen->name.to;
    if (ifindex) {
        peer->party = party_of_link(recorder, ifindex, seen->last_seen);
        if (!peer->party)
            seen->name.folded |= side | (seen->name.folded & FOLDED_PORT ? 0 : FOLDED_NAME);
        return;
    }
    if (seen->name.folded & side)
        return;
    struct ip ip = ip_from_bytes(AF_INET6, address);
    // A source address without a link is only a claim, so it must not blame that address's owner.
    const struct workload *owner =
        side == FOLDED_TO ? inventory_find_address(recorder->world->inventory, &ip) : NULL;
    if (owner)
        peer->party = history_party(&recorder->history, owner, seen->last_seen);
    else
        peer->address = ip;
}

static uint8_t fold_of(const struct tally_key *key)
{
    if (key->detail == TALLY_WHOLE)
        return 0;
    uint8_t outside = (key->from_ifindex ? 0 : FOLDED_FROM) | (key->to_ifindex ? 0 : FOLDED_TO);
    return outside | (key->detail == TALLY_NO_ADDRESS ? 0 : FOLDED_PORT);
}

static struct connection_end end_of(const struct world *world, unsigned ifindex,
                                    const struct ip *address)
{
    const struct workload *workload = inventory_workload_of(world->inventory, ifindex);
    return (struct connection_end){workload, workload ? NULL : address};
}

// The kernel judges a connection that is older than Bastion only at its next packet.
static enum refusal_reason judge_idle(const struct world *world, const struct tally_key *key)
{
    const struct ip from = ip_from_bytes(AF_INET6, &key->from),
                    to = ip_from_bytes(AF_INET6, &key->to);
    struct connection connection = {end_of(world, key->from_ifindex, &from),
                                    end_of(world, key->to_ifindex, &to), key->protocol, key->port};
    AUTO(judge_free) struct judge judge = {world};
    connection_choose_addresses(&connection);
    enum refusal_reason refusal = judge_connection(&judge, &connection, NULL).refusal;
    // Such a connection to the host is kept.
    return refusal == REFUSED_HOST ? ALLOWED : refusal;
}

static struct flow_record name_tally(struct recorder *recorder, const struct tally_key *key,
                                     const struct tally *counts, uint32_t now)
{
    struct flow_record seen = {
        .name = {.ethertype = key->ethertype == ETH_P_IPV6 ? ETH_P_IP : key->ethertype,
                 .port = key->port,
                 .protocol = key->protocol,
                 .reason = key->reason < REFUSAL_REASON_COUNT ? key->reason : REFUSED_MALFORMED,
                 .enforced = key->enforced && key->reason != ALLOWED,
                 .folded = fold_of(key)},
        .counts = *counts,
        .first_seen = now,
        .last_seen = now,
    };
    if (key->reason == NOT_JUDGED) {
        seen.name.reason = judge_idle(recorder->world, key);
        seen.name.enforced = seen.name.reason != ALLOWED && recorder->world->mode != MODE_AUDIT;
    }
    name_peer(recorder, &seen, FOLDED_FROM, key->from_ifindex, &key->from);
    name_peer(recorder, &seen, FOLDED_TO, key->to_ifindex, &key->to);
    return seen;
}

// A question that the engine passes on from the host's namespace is one to that server.
static void follow_question(const struct recorder *recorder, const struct tally_key *key,
                            struct flow_record *seen)
{
    const uint32_t engine = htonl(ENGINE_RESOLVER);
    const struct ip resolver = ip_from_bytes(AF_INET, &engine);
    if (key->reason != ALLOWED || !ip_equal(&seen->name.to.address, &resolver))
        return;
    const struct workload *asker =
        inventory_workload_of(recorder->world->inventory, key->from_ifindex);
    const struct ip *server = asker ? workload_host_resolver(asker) : NULL;
    if (server) {
        seen->name.to.address = *server;
        seen->counts.connections = seen->counts.answered = seen->counts.packets;
    }
}

void recorder_take(struct recorder *recorder, const struct tally_key *key,
                   const struct tally *counts, uint32_t now, struct flow_listener listener)
{
    if (key->detail == TALLY_LOST) {
        recorder->lost += counts->packets;
        recorder->history.lost += counts->packets;
        return;
    }
    struct flow_record seen = name_tally(recorder, key, counts, now);
    follow_question(recorder, key, &seen);
    tally_add(&recorder->totals[seen.name.reason][seen.name.enforced], counts);
    recorder->folded += key->detail == TALLY_WHOLE ? 0 : counts->packets;
    if (seen.name.reason != ALLOWED)
        refusal_log_add(&recorder->log, recorder->world, key, &seen);
    listener.seen(listener.context, &seen);
    history_add(&recorder->history, &seen);
    history_file_touch(&recorder->file);
}

static bool is_gone(const struct recorder *recorder, unsigned ifindex)
{
    return ifindex && !inventory_workload_of(recorder->world->inventory, ifindex);
}

void recorder_recall(struct recorder *recorder, const struct tally_key *key,
                     const struct tally *counts, uint32_t now)
{
    if (is_gone(recorder, key->from_ifindex) || is_gone(recorder, key->to_ifindex))
        return;
    const struct flow_record seen = name_tally(recorder, key, counts, now);
    if (history_shows_use(&recorder->history, &seen.name))
        return;
    history_add(&recorder->history, &seen);
    history_file_touch(&recorder->file);
}
