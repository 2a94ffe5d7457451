// What the kernel has counted, allowed and refused alike, summed without source ports.
#pragma once

#include "base/table.h"
#include "bastion/maps.h"
#include "observe/party.h"

// A party, or else an address.
struct flow_peer {
    struct party *party;
    struct ip address;
};

// What differed among the flows that a row sums.
enum flow_fold {
    FOLDED_FROM = 1 << 0,
    FOLDED_TO = 1 << 1,
    FOLDED_PORT = 1 << 2, // and the protocol
    // Its folded end is no outside address, but a workload that ended before it could be named.
    // Never beside FOLDED_PORT.
    FOLDED_NAME = 1 << 3,
};

struct flow_name {
    struct flow_peer from, to;
    uint16_t ethertype; // ETH_P_IP stands for both versions
    uint16_t port;
    uint8_t protocol;
    uint8_t reason;   // enum refusal_reason
    uint8_t enforced; // it was refused and dropped; in audit mode it passed
    uint8_t folded;   // enum flow_fold
};

struct flow_record {
    struct flow_name name;
    struct tally counts;
    uint32_t first_seen, last_seen; // Unix time

    // For the history alone.
    uint32_t next, sequence; // the sequence is 0 for a free place
    bool is_noise, is_scan;
};

#define HISTORY_ROW_COST 128
#define HISTORY_LEAST_SIZE (64U << 10)
#define HISTORY_NOISE_ROWS 128

struct history {
    size_t limit, cost;
    uint32_t since;           // when it first watched
    uint64_t watched_seconds; // for which a daemon has run, as of the last look
    uint64_t lost;            // packets for which the kernel had no room to keep a count
    uint32_t count;
    bool has_news; // a flow in use that it had not seen, since this was last cleared

    VEC(struct flow_record) places;
    uint32_t *buckets, bucket_count, first_free, last_sequence; // places count from 1 here
    struct table parties;                                       // by title
    struct noise_account nobodys;
};

typedef VEC(const struct flow_record *) flow_list;

// `limit` bounds it in bytes, in memory and on disk.
void history_init(struct history *history, size_t limit, uint32_t now);
void history_free(struct history *history);

// A party lasts while a row names it. So give one that this has returned to `history_add` next.
struct party *history_party(struct history *history, const struct workload *workload, uint32_t now);
// NULL if no row names it.
struct party *history_find_party(const struct history *history, const char *title);
// Adds the counts to the row of that name, and may fold others to make room. No count is lost.
void history_add(struct history *history, const struct flow_record *seen);
// Whether that row is in use, or the one that has lost only its outside address.
bool history_shows_use(const struct history *history, const struct flow_name *name);
// Oldest first. The rows last until the next `history_add`.
flow_list history_list(const struct history *history);

static inline void tally_add(struct tally *sum, const struct tally *more)
{
    sum->connections += more->connections;
    sum->answered += more->answered;
    sum->packets += more->packets;
    sum->bytes += more->bytes;
}

// It worked: it passed, though perhaps only in audit mode, and its server answered.
static inline bool flow_is_in_use(const struct flow_record *record)
{
    return record->counts.answered;
}
