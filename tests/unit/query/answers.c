#include "answers.h"

#include "query/connectivity_report.h"

cJSON *ask_connectivity(const struct world *world)
{
    AUTO(buffer_free) struct buffer out = {0};
    connectivity_report(world, &(struct connectivity_options){.json = true, .external = true},
                        &out);
    cJSON *rows = cJSON_ParseWithLength(out.bytes, out.size);
    require(cJSON_IsArray(rows));
    return rows;
}

bool parse_range(const char *text, struct ip *first, struct ip *last)
{
    const char *dash = strchr(text, '-');
    AUTO_FREE char *start = xstrndup(text, strcspn(text, "-"));
    return dash && ip_parse(start, first) && ip_parse(dash + 1, last);
}

struct port_span parse_span(uint8_t protocol, const char *text)
{
    char *rest = NULL;
    unsigned long first = strtoul(text, &rest, 10);
    unsigned long last = *rest == '-' ? strtoul(rest + 1, NULL, 10) : first;
    require(protocol && first && first <= last && last <= UINT16_MAX);
    return PORT_SPAN(protocol, first, last);
}

static bool covers(const cJSON *row, const char *key, const char *end)
{
    const char *listed = cJSON_GetObjectItem(row, key)->valuestring;
    struct ip address, first, last;
    if (strchr(end, '/') || strchr(listed, '/'))
        return text_equal(listed, end);
    require(ip_parse(end, &address) && parse_range(listed, &first, &last));
    return ip_is_v4(&address) == ip_is_v4(&first) &&
           memcmp(first.bytes, address.bytes, sizeof(address.bytes)) <= 0 &&
           memcmp(address.bytes, last.bytes, sizeof(address.bytes)) <= 0;
}

port_set listed_ports(const cJSON *rows, const char *from, const char *to)
{
    port_set ports = {0};
    const cJSON *row = NULL, *item = NULL;
    cJSON_ArrayForEach(row, rows) {
        if (!covers(row, "from", from) || !covers(row, "to", to))
            continue;
        assert_int_equal(ports.count, 0);
        cJSON_ArrayForEach(item, cJSON_GetObjectItem(row, "ports")) {
            AUTO_FREE char *name = xstrndup(item->valuestring, strcspn(item->valuestring, "/"));
            VEC_PUSH(ports,
                     parse_span(protocol_from_name(name), item->valuestring + strlen(name) + 1));
        }
        assert_true(ports.count > 0);
    }
    return ports;
}

bool explain_allows(const struct world *world, const char *from, const char *to, uint8_t protocol,
                    uint16_t port)
{
    AUTO_FREE char *port_word = xasprintf("%u/%s", port, protocol_name(protocol));
    cJSON *row = NULL;
    struct error error;
    enum exit_status status = explanation_make(&(struct query_scope){world},
                                               (const char *[]){from, to, port_word}, &row, &error);
    assert_ok(status == STATUS_BAD_INPUT, &error);
    cJSON_Delete(row);
    return status == STATUS_YES;
}
