#include "observe/history.h"

// A sender that makes this many new rows of noise within a minute is scanning.
#define SCAN_ROWS 24
#define SCAN_SECONDS 60
// The share of the history that is freed at once, so that the sorting pays.
#define ROOM_DIVISOR 16

void history_init(struct history *history, size_t limit, uint32_t now)
{
    *history = (struct history){.limit = limit, .since = now};
}

void history_free(struct history *history)
{
    table_clear(&history->parties, party_free);
    VEC_FREE(history->places);
    VEC_FREE(history->nobodys.rows);
    free(MOVE(history->buckets));
}

// --- Parties

struct party *history_find_party(const struct history *history, const char *title)
{
    return table_get(&history->parties, title, strlen(title));
}

struct party *history_party(struct history *history, const struct workload *workload, uint32_t now)
{
    AUTO_FREE char *title = party_title_of(workload);
    struct party *party = history_find_party(history, title);
    if (party && party->refreshed == now)
        return party;
    if (party) {
        history->cost -= party_cost(party);
        party_refresh(party, workload);
    } else {
        party = table_put(&history->parties, title, strlen(title), party_new(workload))->value;
    }
    history->cost += party_cost(party);
    party->refreshed = now;
    return party;
}

// The one that answers for a row, or NULL.
static struct party *owner_of(const struct flow_name *name)
{
    return name->from.party ?: name->to.party;
}

static void hold_parties(const struct flow_name *name)
{
    if (owner_of(name))
        owner_of(name)->own_rows++;
    if (name->from.party)
        name->from.party->rows++;
    if (name->to.party)
        name->to.party->rows++;
}

static void release_party(struct history *history, struct party *party)
{
    if (!party || --party->rows)
        return;
    history->cost -= party_cost(party);
    party_free(table_remove(&history->parties, party->title, strlen(party->title)));
}

static void release_parties(struct history *history, const struct flow_name *name)
{
    if (owner_of(name))
        owner_of(name)->own_rows--;
    release_party(history, name->from.party);
    release_party(history, name->to.party);
}

// --- Rows, in an array with an index of its own, which takes half the memory of a table

static struct flow_record *at(const struct history *history, uint32_t place)
{
    return &history->places.items[place - 1];
}

static uint32_t *bucket_of(const struct history *history, const struct flow_name *name)
{
    return &history->buckets[table_hash(name, sizeof(*name)) & (history->bucket_count - 1)];
}

// Points at 0 if there is no such row.
static uint32_t *find(const struct history *history, const struct flow_name *name)
{
    uint32_t *link = bucket_of(history, name);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding
    while (*link && memcmp(&at(history, *link)->name, name, sizeof(*name)) != 0)
        link = &at(history, *link)->next;
    return link;
}

static void link_row(struct history *history, uint32_t place)
{
    uint32_t *bucket = bucket_of(history, &at(history, place)->name);
    at(history, place)->next = *bucket;
    *bucket = place;
}

static void grow_index(struct history *history)
{
    free(history->buckets);
    history->bucket_count = history->bucket_count ? 2 * history->bucket_count : 64;
    history->buckets = xcalloc(history->bucket_count, sizeof(*history->buckets));
    for (uint32_t place = 1; place <= history->places.count; place++)
        if (at(history, place)->sequence)
            link_row(history, place);
}

static uint32_t new_row(struct history *history, const struct flow_record *seen)
{
    uint32_t place = history->first_free;
    if (place) {
        history->first_free = at(history, place)->next;
    } else {
        VEC_PUSH(history->places, (struct flow_record){0});
        place = history->places.count;
    }
    *at(history, place) = (struct flow_record){
        .name = seen->name, .first_seen = seen->first_seen, .sequence = ++history->last_sequence};
    link_row(history, place);
    hold_parties(&seen->name);
    history->count++;
    history->cost += HISTORY_ROW_COST;
    return place;
}

// Returns the row's place.
static uint32_t merge(struct history *history, const struct flow_record *seen)
{
    if (history->count >= history->bucket_count)
        grow_index(history);
    uint32_t place = *find(history, &seen->name) ?: new_row(history, seen);
    struct flow_record *sum = at(history, place);
    tally_add(&sum->counts, &seen->counts);
    sum->first_seen = seen->first_seen < sum->first_seen ? seen->first_seen : sum->first_seen;
    sum->last_seen = seen->last_seen > sum->last_seen ? seen->last_seen : sum->last_seen;
    return place;
}

static struct noise_account *account_of(struct history *history, const struct flow_name *name)
{
    if (name->from.party)
        return &name->from.party->sent;
    return name->to.party ? &name->to.party->received : &history->nobodys;
}

static void leave_account(struct history *history, uint32_t place)
{
    struct flow_record *record = at(history, place);
    struct noise_account *account = account_of(history, &record->name);
    for (uint32_t i = 0; record->is_noise && i < account->rows.count; i++)
        if (account->rows.items[i] == place) {
            VEC_REMOVE(account->rows, i);
            record->is_noise = record->is_scan = false;
        }
}

static struct flow_name folded_name(struct flow_name name, uint8_t fold)
{
    name.folded |= fold;
    if (fold & FOLDED_FROM)
        name.from = (struct flow_peer){0};
    if (fold & FOLDED_TO)
        name.to = (struct flow_peer){0};
    if (fold & FOLDED_PORT) {
        name.folded &= ~FOLDED_NAME;
        name.ethertype = name.port = name.protocol = 0;
    }
    return name;
}

// Moves a row's counts to the sum in which `fold` differs too.
static void fold_row(struct history *history, uint32_t place, uint8_t fold)
{
    leave_account(history, place);
    struct flow_record sum = *at(history, place);
    const struct flow_name name = sum.name;
    *find(history, &name) = sum.next;
    *at(history, place) = (struct flow_record){.next = history->first_free};
    history->first_free = place;
    history->count--;
    history->cost -= HISTORY_ROW_COST;

    sum.name = folded_name(name, fold);
    merge(history, &sum);
    release_parties(history, &name);
}

// --- Bounds

#define FOLDED_ALL (FOLDED_FROM | FOLDED_TO | FOLDED_PORT)

// Keeps only the party that answers for the row.
static uint8_t fold_of_noise(const struct flow_name *name)
{
    if (name->from.party)
        return FOLDED_TO | FOLDED_PORT;
    return name->to.party ? FOLDED_FROM | FOLDED_PORT : FOLDED_ALL;
}

static bool yields_sooner(const struct flow_record *a, const struct flow_record *b)
{
    if (a->is_scan != b->is_scan)
        return a->is_scan;
    return a->last_seen == b->last_seen ? a->sequence < b->sequence : a->last_seen < b->last_seen;
}

// A scan pushes out its own rows, and so hides nothing that its sender did before or does after.
static void admit_noise(struct history *history, uint32_t place)
{
    struct flow_record *record = at(history, place);
    struct noise_account *account = account_of(history, &record->name);
    if (record->last_seen - account->recent_since >= SCAN_SECONDS) {
        account->recent_since = record->last_seen;
        account->recent_rows = 0;
    }
    record->is_noise = true;
    record->is_scan = ++account->recent_rows > SCAN_ROWS;
    if (account->rows.count >= HISTORY_NOISE_ROWS) {
        uint32_t stalest = account->rows.items[0];
        VEC_EACH(other, account->rows)
            if (yields_sooner(at(history, *other), at(history, stalest)))
                stalest = *other;
        fold_row(history, stalest, fold_of_noise(&at(history, stalest)->name));
    }
    VEC_PUSH(account->rows, place);
}

static uint8_t outside_ends(const struct flow_name *name)
{
    return (name->from.party ? 0 : FOLDED_FROM) | (name->to.party ? 0 : FOLDED_TO);
}

// A row in use first loses only its outside address, which leaves enough for a rule.
static uint8_t fold_for_room(const struct flow_record *record)
{
    const struct flow_name *name = &record->name;
    uint8_t outside = outside_ends(name);
    return flow_is_in_use(record) && outside & ~name->folded ? outside : FOLDED_ALL;
}

struct candidate {
    uint64_t worth;
    uint32_t place, sequence;
};

// Scans go first, then what a party has made that has far more rows than others. Of that and of the
// rest, outside addresses go before whole rows.
static uint64_t worth_of(const struct history *history, const struct flow_record *record)
{
    const struct party *owner = owner_of(&record->name);
    bool has_address = fold_for_room(record) != FOLDED_ALL;
    uint64_t rank = 5;
    if (record->is_scan)
        rank = 0;
    else if (owner && owner->own_rows > history->count / 4)
        rank = has_address ? 1 : 2;
    else if (has_address)
        rank = 3;
    else if (!flow_is_in_use(record))
        rank = 4;
    return rank << 32 | record->last_seen;
}

// Of two alike, the one that came later goes.
static int by_worth(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->worth != b->worth)
        return a->worth < b->worth ? -1 : 1;
    return (a->sequence < b->sequence) - (a->sequence > b->sequence);
}

static void make_room(struct history *history)
{
    VEC(struct candidate) candidates = {0};
    for (uint32_t place = 1; place <= history->places.count; place++) {
        const struct flow_record *record = at(history, place);
        if (record->sequence && record->name.folded != FOLDED_ALL)
            VEC_PUSH(candidates,
                     (struct candidate){worth_of(history, record), place, record->sequence});
    }
    VEC_SORT(candidates, by_worth);
    VEC_EACH(candidate, candidates) {
        if (history->cost <= history->limit - history->limit / ROOM_DIVISOR)
            break;
        fold_row(history, candidate->place, fold_for_room(at(history, candidate->place)));
    }
    VEC_FREE(candidates);
}

void history_add(struct history *history, const struct flow_record *seen)
{
    uint32_t earlier_sequence = history->last_sequence, place = merge(history, seen);
    const struct flow_record *record = at(history, place);
    if (flow_is_in_use(record)) {
        history->has_news |= record->counts.answered == seen->counts.answered;
        leave_account(history, place);
    } else if (record->sequence > earlier_sequence && !(seen->name.folded & FOLDED_PORT)) {
        admit_noise(history, place);
    }
    // The second round is for rows that the first has only half folded.
    for (int round = 0; round < 2 && history->cost > history->limit; round++)
        make_room(history);
}

static bool has_row_in_use(const struct history *history, const struct flow_name *name)
{
    uint32_t place = history->count ? *find(history, name) : 0;
    return place && flow_is_in_use(at(history, place));
}

bool history_shows_use(const struct history *history, const struct flow_name *name)
{
    const struct flow_name folded = folded_name(*name, outside_ends(name));
    return has_row_in_use(history, name) || has_row_in_use(history, &folded);
}

static int by_age(const void *left, const void *right)
{
    const struct flow_record *a = *(const void *const *)left, *b = *(const void *const *)right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

flow_list history_list(const struct history *history)
{
    flow_list list = {0};
    VEC_EACH(record, history->places)
        if (record->sequence)
            VEC_PUSH(list, record);
    VEC_SORT(list, by_age);
    return list;
}
