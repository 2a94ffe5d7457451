#include "observe/party.h"

#include "base/buffer.h"
#include "base/text.h"

#define TEXT_OVERHEAD 32

char *party_title_of(const struct workload *workload)
{
    return xasprintf("%s/%s", workload->namespace, workload_group_name(workload));
}

void party_refresh(struct party *party, const struct workload *workload)
{
    struct workload *copy = NEW(struct workload);
    copy->id = xstrdup(party->title);
    copy->namespace = xstrdup(workload->namespace);
    copy->name = xstrdup(workload_group_name(workload));
    labels_set_all(&copy->labels, &workload->labels);
    VEC_EACH(port, workload->named_ports)
        VEC_PUSH(copy->named_ports,
                 (struct named_port){xstrdup(port->name), port->protocol, port->port});
    if (party->last_seen)
        workload_free(party->last_seen);
    party->last_seen = copy;
}

struct party *party_new(const struct workload *workload)
{
    struct party *party = NEW(struct party);
    struct buffer json = {0};
    party->title = party_title_of(workload);
    buffer_json_string(&json, party->title);
    party->json_title = buffer_take(&json);
    party->printable_title = text_printable(party->title);
    party->title_width = text_width(party->printable_title);
    party_refresh(party, workload);
    return party;
}

void party_free(void *pointer)
{
    AUTO_FREE struct party *party = pointer;
    workload_free(party->last_seen);
    free(party->title);
    free(party->json_title);
    free(party->printable_title);
    VEC_FREE(party->sent.rows);
    VEC_FREE(party->received.rows);
}

// JSON takes up to six bytes for one.
static size_t text_cost(const char *text)
{
    size_t cost = TEXT_OVERHEAD;
    for (; *text; text++)
        cost += (unsigned char)*text < ' ' || *text == '"' || *text == '\\' ? 6 : 1;
    return cost;
}

size_t party_cost(const struct party *party)
{
    size_t cost = sizeof(*party) + sizeof(struct workload) + 4 * text_cost(party->title);
    VEC_EACH(label, party->last_seen->labels)
        cost += text_cost(label->key) + text_cost(label->value);
    VEC_EACH(port, party->last_seen->named_ports)
        cost += text_cost(port->name) + TEXT_OVERHEAD;
    return cost;
}
