#include "observe/history_format.h"

#include <cjson/cJSON.h>
#include <endian.h>

// Numbers are little-endian.
struct stored_row {
    uint64_t connections, answered, packets, bytes;
    uint32_t first_seen, last_seen;
    uint32_t from, to; // a party's place in the header, from 1; or 0
    struct ip from_address, to_address;
    uint16_t ethertype, port;
    uint8_t protocol, reason, enforced, folded;
};
static_assert(sizeof(struct stored_row) == 88, "the format has no padding");

static cJSON *encode_party(const struct workload *workload)
{
    cJSON *party = cJSON_CreateObject();
    cJSON_AddStringToObject(party, "namespace", workload->namespace);
    cJSON_AddStringToObject(party, "name", workload->name);
    cJSON *labels = cJSON_AddObjectToObject(party, "labels");
    VEC_EACH(label, workload->labels)
        cJSON_AddStringToObject(labels, label->key, label->value);
    cJSON *ports = cJSON_AddObjectToObject(party, "ports");
    VEC_EACH(port, workload->named_ports)
        cJSON_AddNumberToObject(ports, port->name, port->protocol << 16 | port->port);
    return party;
}

static void encode_header(const struct history *history, struct buffer *out)
{
    cJSON *header = cJSON_CreateObject();
    cJSON_AddNumberToObject(header, "format", HISTORY_FORMAT);
    cJSON_AddNumberToObject(header, "since", history->since);
    cJSON_AddNumberToObject(header, "watched", (double)history->watched_seconds);
    cJSON_AddNumberToObject(header, "lost", (double)history->lost);
    cJSON_AddNumberToObject(header, "rows", history->count);
    cJSON *parties = cJSON_AddArrayToObject(header, "parties");
    uint32_t number = 0;
    TABLE_EACH(entry, &history->parties) {
        struct party *party = entry->value;
        party->number = ++number;
        cJSON_AddItemToArray(parties, encode_party(party->last_seen));
    }
    AUTO_FREE char *line = must_allocate(cJSON_PrintUnformatted(header));
    cJSON_Delete(header);
    buffer_text(out, line);
    buffer_text(out, "\n");
}

void history_encode(const struct history *history, struct buffer *out)
{
    encode_header(history, out);
    flow_list list = history_list(history);
    VEC_EACH(each, list) {
        const struct flow_record *record = *each;
        const struct flow_name *name = &record->name;
        const struct stored_row row = {
            htole64(record->counts.connections),
            htole64(record->counts.answered),
            htole64(record->counts.packets),
            htole64(record->counts.bytes),
            htole32(record->first_seen),
            htole32(record->last_seen),
            htole32(name->from.party ? name->from.party->number : 0),
            htole32(name->to.party ? name->to.party->number : 0),
            name->from.address,
            name->to.address,
            htole16(name->ethertype),
            htole16(name->port),
            name->protocol,
            name->reason,
            name->enforced,
            name->folded,
        };
        buffer_add(out, &row, sizeof(row));
    }
    VEC_FREE(list);
}

// 0 for anything but a count.
static uint64_t count_of(const cJSON *value)
{
    double number = cJSON_GetNumberValue(value);
    return number >= 0 && number < 0x1p63 ? (uint64_t)number : 0;
}

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

// NULL if it is none.
static struct workload *decode_party(const cJSON *party)
{
    const char *namespace = cJSON_GetStringValue(member(party, "namespace"));
    const char *name = cJSON_GetStringValue(member(party, "name"));
    const cJSON *item = NULL, *labels = member(party, "labels"), *ports = member(party, "ports");
    if (!namespace || !name || !cJSON_IsObject(labels) || !cJSON_IsObject(ports))
        return NULL;
    struct workload *workload = NEW(struct workload);
    workload->namespace = xstrdup(namespace);
    workload->name = xstrdup(name);
    cJSON_ArrayForEach(item, labels)
        labels_set(&workload->labels, item->string, cJSON_GetStringValue(item) ?: "");
    cJSON_ArrayForEach(item, ports)
        VEC_PUSH(workload->named_ports,
                 (struct named_port){xstrdup(item->string), count_of(item) >> 16, count_of(item)});
    return workload;
}

typedef VEC(struct workload *) stored_parties;

static void stored_parties_free(stored_parties *parties)
{
    VEC_EACH(workload, *parties)
        workload_free(*workload);
    VEC_FREE(*parties);
}

static struct stored_row row_at(const char *rows, size_t index)
{
    struct stored_row row;
    memcpy(&row, rows + index * sizeof(row), sizeof(row));
    return row;
}

static bool is_sound(struct stored_row row, const stored_parties *parties)
{
    return le32toh(row.from) <= parties->count && le32toh(row.to) <= parties->count &&
           row.reason < REFUSAL_REASON_COUNT &&
           row.folded <= (FOLDED_FROM | FOLDED_TO | FOLDED_NAME);
}

static struct flow_peer decode_peer(struct history *history, const stored_parties *parties,
                                    uint32_t number, struct ip address)
{
    if (!number || number > parties->count)
        return (struct flow_peer){.address = address};
    return (struct flow_peer){history_party(history, parties->items[number - 1], 0)};
}

static void decode_row(struct history *history, const stored_parties *parties,
                       struct stored_row row)
{
    const struct flow_record record = {
        .name = {decode_peer(history, parties, le32toh(row.from), row.from_address),
                 decode_peer(history, parties, le32toh(row.to), row.to_address),
                 le16toh(row.ethertype), le16toh(row.port), row.protocol, row.reason, row.enforced,
                 row.folded},
        .counts = {le64toh(row.connections), le64toh(row.answered), le64toh(row.packets),
                   le64toh(row.bytes)},
        .first_seen = le32toh(row.first_seen),
        .last_seen = le32toh(row.last_seen),
    };
    history_add(history, &record);
}

static int decode(struct history *history, const cJSON *header, const char *rows, size_t size,
                  struct error *error)
{
    uint64_t format = count_of(member(header, "format"));
    if (format > HISTORY_FORMAT)
        return fail(error, HISTORY_TOO_NEW, "it is from a newer version of Bastion");
    if (!format)
        return fail(error, -EINVAL, "it does not start with a header");
    size_t count = size / sizeof(struct stored_row);
    if (size % sizeof(struct stored_row) || count != count_of(member(header, "rows")))
        return fail(error, -EINVAL, "it has not as many rows as its header says");
    AUTO(stored_parties_free) stored_parties parties = {0};
    const cJSON *item = NULL, *items = member(header, "parties");
    cJSON_ArrayForEach(item, items) {
        struct workload *workload = decode_party(item);
        if (!workload)
            return fail(error, -EINVAL, "its workload %u is garbled", parties.count + 1);
        VEC_PUSH(parties, workload);
    }
    for (size_t i = 0; i < count; i++)
        if (!is_sound(row_at(rows, i), &parties))
            return fail(error, -EINVAL, "its row %zu is garbled", i + 1);

    for (size_t i = 0; i < count; i++)
        decode_row(history, &parties, row_at(rows, i));
    history->since = count_of(member(header, "since"));
    history->watched_seconds = count_of(member(header, "watched"));
    history->lost = count_of(member(header, "lost"));
    history->has_news = false;
    return 0;
}

int history_decode(struct history *history, const char *bytes, size_t size, struct error *error)
{
    const char *end = size ? memchr(bytes, '\n', size) : NULL;
    size_t header_size = end ? end + 1 - bytes : 0;
    cJSON *header = end ? cJSON_ParseWithLength(bytes, header_size) : NULL;
    int code = decode(history, header, bytes + header_size, size - header_size, error);
    cJSON_Delete(header);
    return code;
}
