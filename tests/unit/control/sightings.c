#include "unit/control/sightings.h"

#include <linux/if_ether.h>

#include "base/text.h"

#define SEEN_AT 86400

struct workload *workload_named(const char *title)
{
    VEC_EACH(each, mock->world.inventory->workloads) {
        const char *name = text_after(title, (*each)->namespace);
        if (name && *name == '/' && text_equal(name + 1, (*each)->name))
            return *each;
    }
    abort();
}

static struct flow_peer peer_of(const char *text)
{
    struct flow_peer peer = {0};
    if (!text_equal(text, "*") && !ip_parse(text, &peer.address))
        peer.party = history_party(&mock->history, workload_named(text), SEEN_AT);
    return peer;
}

static void record(struct flow_peer from, struct sighting sighting)
{
    uint8_t folded = (text_equal(sighting.from, "*") ? FOLDED_FROM : 0) |
                     (text_equal(sighting.to, "*") ? FOLDED_TO : 0);
    struct flow_record seen = {
        .name = {from, peer_of(sighting.to), ETH_P_IP, sighting.port,
                 sighting.protocol ?: IPPROTO_TCP, sighting.reason, sighting.enforced, folded},
        .counts = {1, !sighting.unanswered && !sighting.enforced, 1, 60},
        .first_seen = SEEN_AT,
        .last_seen = SEEN_AT,
    };
    history_add(&mock->history, &seen);
}

void see(struct sighting sighting)
{
    record(peer_of(sighting.from), sighting);
}

void see_from_gone(const char *namespace, const char *app, const char *to, uint16_t port)
{
    struct workload gone = {.namespace = (char *)namespace, .name = (char *)app};
    labels_set(&gone.labels, "app", app);
    record((struct flow_peer){history_party(&mock->history, &gone, SEEN_AT)},
           (struct sighting){app, to, port});
    labels_free(&gone.labels);
}

void furnish_host(void)
{
    struct inventory *inventory = mock->world.inventory;
    struct ip gateway = {}, broadcast = {}, resolver = {};
    assert_true(ip_parse(GATEWAY, &gateway) && ip_parse("10.0.255.255", &broadcast) &&
                ip_parse(RESOLVER, &resolver));
    VEC_PUSH(inventory->host_addresses, cidr_make(gateway, IP_BITS));
    VEC_PUSH(inventory->broadcast_addresses, broadcast);
    VEC_EACH(workload, inventory->workloads)
        VEC_PUSH((*workload)->resolvers, (struct resolver){resolver, true});
}

static void apply_file(const char *words)
{
    int status = ctl(words);
    assert_string_equal(ran.err, "");
    assert_int_equal(status, 0);
}

void apply_text(const char *text)
{
    write_file("in.yaml", text);
    apply_file("apply -f in.yaml");
}

void apply_generated(const char *options)
{
    AUTO_FREE char *words = xasprintf("advise --generate %s >out.yaml", options);
    assert_int_equal(ctl(words), 0);
    apply_file("apply -f out.yaml");
}

int json_count(const char *key)
{
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(ran.json, key);
    assert_true(cJSON_IsArray(list));
    return cJSON_GetArraySize(list);
}
