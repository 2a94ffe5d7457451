#include "query/explanation.h"

#include "compile/explain.h"
#include "compile/verdict.h"

struct inquiry {
    struct named_end from, to;
    uint8_t protocol;
    uint16_t port;
    string_list reasons;
};

// The pair that stands for all. As in `connectivity`, one that is allowed is enough.
struct choice {
    const struct candidate *from, *to;
    unsigned long pairs, allowed;
};

#define SAY(inquiry, ...) VEC_PUSH((inquiry)->reasons, xasprintf(__VA_ARGS__))

static void inquiry_free(struct inquiry *inquiry)
{
    named_end_free(&inquiry->from);
    named_end_free(&inquiry->to);
    string_list_free(&inquiry->reasons);
}

static int parse_port(const char *text, uint8_t *protocol, uint16_t *port, struct error *error)
{
    const char *slash = strchrnul(text, '/');
    AUTO_FREE char *digits = xstrndup(text, slash - text);
    if (!port_parse_number(digits, port))
        return fail(error, -EINVAL, "port '%s' is not a number from 1 to 65535", digits);
    *protocol = *slash ? protocol_from_name(slash + 1) : IPPROTO_TCP;
    if (!*protocol)
        return fail(error, -EINVAL, "protocol '%s' is not tcp, udp or sctp", slash + 1);
    return 0;
}

static const struct ip *address_of(const struct named_end *end)
{
    return end->is_address ? &end->address : NULL;
}

static bool is_allowed(struct judge *judge, const struct inquiry *inquiry,
                       const struct candidate *from, const struct candidate *to)
{
    if ((from->workload && from->workload->quarantined) ||
        (to->workload && to->workload->quarantined))
        return false;
    struct connection connection = {{from->workload, address_of(&inquiry->from)},
                                    {to->workload, address_of(&inquiry->to)},
                                    inquiry->protocol,
                                    to->port};
    connection_choose_addresses(&connection);
    return judge_connection(judge, &connection, NULL).refusal == ALLOWED;
}

static struct choice choose_pair(const struct world *world, const struct inquiry *inquiry)
{
    AUTO(judge_free) struct judge judge = {world};
    struct choice choice = {inquiry->from.candidates.items, inquiry->to.candidates.items};
    VEC_EACH(from, inquiry->from.candidates)
        VEC_EACH(to, inquiry->to.candidates) {
            choice.pairs++;
            if (is_allowed(&judge, inquiry, from, to) && !choice.allowed++) {
                choice.from = from;
                choice.to = to;
            }
        }
    return choice;
}

static void note_service(struct inquiry *inquiry, const struct candidate *to)
{
    if (inquiry->to.service)
        SAY(inquiry, "port %u of the Service is judged as port %u of %s/%s", inquiry->port,
            to->port, to->workload->namespace, to->workload->name);
    const struct service *namesake = inquiry->to.namesake;
    uint16_t target =
        namesake ? service_target(namesake, to->workload, inquiry->protocol, inquiry->port) : 0;
    if (target && target != inquiry->port)
        SAY(inquiry,
            "this is the workload's own port %u; that of the Service %s.%s.svc leads to %u",
            inquiry->port, namesake->name, namesake->namespace, target);
}

static cJSON *describe(const struct inquiry *inquiry, bool allowed)
{
    cJSON *row = must_allocate(cJSON_CreateObject());
    cJSON_AddStringToObject(row, "verdict", allowed ? "allow" : "deny");
    cJSON_AddStringToObject(row, "from", inquiry->from.title);
    cJSON_AddStringToObject(row, "to", inquiry->to.title);
    cJSON_AddStringToObject(row, "protocol", protocol_name(inquiry->protocol));
    cJSON_AddNumberToObject(row, "port", inquiry->port);
    cJSON *reasons = cJSON_AddArrayToObject(row, "reasons");
    VEC_EACH(reason, inquiry->reasons)
        cJSON_AddItemToArray(reasons, cJSON_CreateString(*reason));
    return row;
}

enum exit_status explanation_make(const struct query_scope *scope, const char *const words[3],
                                  cJSON **row, struct error *error)
{
    AUTO(inquiry_free) struct inquiry inquiry = {0};
    if (named_end_find(scope, words[0], 0, 0, &inquiry.from, error) ||
        parse_port(words[2], &inquiry.protocol, &inquiry.port, error) ||
        named_end_find(scope, words[1], inquiry.protocol, inquiry.port, &inquiry.to, error))
        return STATUS_BAD_INPUT;
    const struct ip *from = address_of(&inquiry.from), *to = address_of(&inquiry.to);
    if (from && to && ip_is_v4(from) != ip_is_v4(to))
        return fail(error, STATUS_BAD_INPUT, "%s and %s are of different IP versions", words[0],
                    words[1]);

    struct choice choice = choose_pair(scope->world, &inquiry);
    note_service(&inquiry, choice.to);
    bool allowed = explain(scope->world, (struct explain_end){choice.from->workload, from},
                           (struct explain_end){choice.to->workload, to}, inquiry.protocol,
                           choice.to->port, &inquiry.reasons);
    if (choice.allowed && choice.allowed < choice.pairs)
        SAY(&inquiry, "the replicas differ: only %lu of their %lu pairs may connect",
            choice.allowed, choice.pairs);
    *row = describe(&inquiry, allowed);
    return allowed ? STATUS_YES : STATUS_NO;
}
