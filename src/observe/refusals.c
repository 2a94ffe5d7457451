#include "observe/refusals.h"

#include "base/table.h"
#include "base/text.h"

struct record {
    struct refusal refusal;
    uint64_t created, touched; // ticks of `refusals.clock`
    char strings[];
};

typedef VEC(struct record *) record_list;

struct sender {
    record_list records;
    uint64_t touched;
};

// Addresses cost a sender nothing to make up, so they do not compete with workloads for room.
struct pool {
    struct table senders; // by `from`
    size_t count, limit;
};

struct refusals {
    struct pool workloads, addresses;
    record_list overflow; // what the pools had no room for, by reason
    uint64_t clock;
};

struct refusals *refusals_new(void)
{
    struct refusals *refusals = NEW(struct refusals);
    refusals->workloads.limit = REFUSALS_FROM_WORKLOADS;
    refusals->addresses.limit = REFUSALS_FROM_ADDRESSES;
    return refusals;
}

static void records_free(record_list *records)
{
    VEC_EACH(record, *records)
        free(*record);
    VEC_FREE(*records);
}

static void sender_free(void *sender)
{
    records_free(&((struct sender *)sender)->records);
    free(sender);
}

void refusals_free(struct refusals *refusals)
{
    if (!refusals)
        return;
    table_clear(&refusals->workloads.senders, sender_free);
    table_clear(&refusals->addresses.senders, sender_free);
    records_free(&refusals->overflow);
    free(refusals);
}

static struct record *record_new(const struct refusal *seen, uint64_t created)
{
    struct refusal copy = *seen;
    const char **texts[] = {&copy.from, &copy.to, &copy.protocol, &copy.reason, &copy.hint};
    size_t size = sizeof(struct record);
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        size += strlen(*texts[i]) + 1;

    struct record *record = xcalloc(1, size);
    char *next = record->strings;
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        const char *original = *texts[i];
        *texts[i] = next;
        next = stpcpy(next, original) + 1;
    }
    record->refusal = copy;
    record->created = created;
    return record;
}

static bool belong_together(const struct refusal *a, const struct refusal *b)
{
    return a->port == b->port && a->enforced == b->enforced && a->folded == b->folded &&
           text_equal(a->to, b->to) && text_equal(a->protocol, b->protocol) &&
           text_equal(a->reason, b->reason) && text_equal(a->hint, b->hint);
}

static void add_counts(struct refusal *sum, const struct refusal *seen)
{
    sum->connections += seen->connections;
    sum->packets += seen->packets;
    sum->bytes += seen->bytes;
    if (seen->first_seen < sum->first_seen)
        sum->first_seen = seen->first_seen;
    if (seen->last_seen > sum->last_seen)
        sum->last_seen = seen->last_seen;
}

static struct record *merge(record_list *records, const struct refusal *seen, uint64_t created)
{
    VEC_EACH(record, *records) {
        if (belong_together(&(*record)->refusal, seen)) {
            add_counts(&(*record)->refusal, seen);
            return *record;
        }
    }
    struct record *record = record_new(seen, created);
    VEC_PUSH(*records, record);
    return record;
}

// Moves the counts of the record that was seen least recently to a sum, which it returns.
static struct record *fold_stalest(record_list *records, record_list *into, const char *from)
{
    uint32_t stalest = 0;
    for (uint32_t i = 1; i < records->count; i++)
        if (records->items[i]->touched < records->items[stalest]->touched)
            stalest = i;
    AUTO_FREE struct record *record = records->items[stalest];
    VEC_REMOVE(*records, stalest);

    struct refusal sum = record->refusal;
    sum.from = from;
    sum.to = sum.protocol = REFUSAL_ANY;
    sum.port = 0;
    sum.hint = "";
    sum.folded = true;
    return merge(into, &sum, record->created);
}

static bool yields_sooner(const struct sender *a, const struct sender *b)
{
    return a->records.count == b->records.count ? a->touched < b->touched
                                                : a->records.count > b->records.count;
}

// The sender that holds the most gives a record up, so the quiet ones keep theirs.
static void shrink_pool(struct pool *pool, record_list *overflow)
{
    struct table_entry *largest = table_next(&pool->senders, NULL);
    TABLE_EACH(entry, &pool->senders)
        if (yields_sooner(entry->value, largest->value))
            largest = entry;

    struct sender *sender = largest->value;
    fold_stalest(&sender->records, overflow, REFUSAL_ANY);
    pool->count--;
    if (!sender->records.count)
        sender_free(table_remove(&pool->senders, largest->key, largest->key_size));
}

static struct sender *find_or_add_sender(struct pool *pool, const char *name)
{
    struct sender *sender = table_get(&pool->senders, name, strlen(name));
    return sender ? sender
                  : table_put(&pool->senders, name, strlen(name), NEW(struct sender))->value;
}

const struct refusal *refusals_add(struct refusals *refusals, const struct refusal *seen)
{
    struct pool *pool = strchr(seen->from, '/') ? &refusals->workloads : &refusals->addresses;
    struct sender *sender = find_or_add_sender(pool, seen->from);
    uint32_t count_before = sender->records.count;

    struct record *record = merge(&sender->records, seen, ++refusals->clock);
    record->touched = sender->touched = ++refusals->clock;
    // Starting a sum frees no room, but there is only one for each of a few reasons.
    while (sender->records.count > REFUSALS_PER_SENDER)
        fold_stalest(&sender->records, &sender->records, record->refusal.from)->touched =
            record->touched - 1;

    pool->count += sender->records.count - count_before;
    while (pool->count > pool->limit)
        shrink_pool(pool, &refusals->overflow);
    return &record->refusal;
}

static int compare_age(const void *left, const void *right)
{
    // A refusal is the first member of its record.
    const struct record *a = *(const void *const *)left, *b = *(const void *const *)right;
    return (a->created > b->created) - (a->created < b->created);
}

static void list_records(const record_list *records, refusal_list *list)
{
    VEC_EACH(record, *records)
        VEC_PUSH(*list, &(*record)->refusal);
}

static void list_pool(const struct pool *pool, refusal_list *list)
{
    TABLE_EACH(entry, &pool->senders)
        list_records(&((const struct sender *)entry->value)->records, list);
}

refusal_list refusals_list(const struct refusals *refusals)
{
    refusal_list list = {0};
    list_pool(&refusals->workloads, &list);
    list_pool(&refusals->addresses, &list);
    list_records(&refusals->overflow, &list);
    VEC_SORT(list, compare_age);
    return list;
}
