// Generated policy allows the flows in use and nothing else, for random hosts and histories.
// BASTION_SEED chooses another series.
#include "unit/base/unit.h"

#include "compile/explain.h"
#include "unit/control/sightings.h"

#define ROUNDS 40
#define MAX_WORKLOADS 14

static const uint16_t ports[] = {22, 53, 80, 81, 82, 443, 40000, 65535};
static const uint8_t protocols[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP};
static const char *const outsiders[] = {GATEWAY,       RESOLVER,      "169.254.169.254", "10.0.9.9",
                                        "192.168.1.7", "2001:db8::7", "198.51.100.7"};

static uint64_t state;

static void add_random_workload(unsigned number)
{
    static const char *const namespaces[] = {"shop", "guests", "on"};
    static const char *const keys[] = {"app", "role", "team", "pod-template-hash"};
    static const char *const values[] = {"api", "db", "no", "7"};
    AUTO_FREE char *name = xasprintf("w_%u", number), *address = xasprintf("10.0.1.%u", number);
    struct workload *workload =
        mock_daemon_add(mock, RANDOM_ITEM(&state, namespaces), name, address);
    labels_free(&workload->labels);
    for (unsigned count = random_below(&state, 4); count; count--) {
        const char *key = RANDOM_ITEM(&state, keys);
        labels_set(&workload->labels, key, RANDOM_ITEM(&state, values));
    }
    if (random_below(&state, 2)) {
        workload->service = xasprintf("s%u", random_below(&state, 2));
        labels_set(&workload->labels, "com.docker.compose.service", workload->service);
    }
}

static char *random_end(void)
{
    const struct inventory *inventory = mock->world.inventory;
    const struct workload *workload =
        inventory->workloads.items[random_below(&state, inventory->workloads.count)];
    return xasprintf("%s/%s", workload->namespace, workload->name);
}

static char *random_outsider(void)
{
    if (random_below(&state, 2))
        return xstrdup(RANDOM_ITEM(&state, outsiders));
    return xasprintf("203.0.113.%u", random_below(&state, 200));
}

static char *key_of(const struct workload *from, const struct workload *to, uint8_t protocol,
                    uint16_t port)
{
    AUTO_FREE char *client = party_title_of(from), *server = party_title_of(to);
    return xasprintf("%s %s %u %u", client, server, protocol, port);
}

struct used {
    struct table between_workloads;
    VEC(struct sighting) with_outsiders; // owns the texts
};

static void see_random_flow(struct used *used)
{
    unsigned shape = random_below(&state, 4), noise = random_below(&state, 10);
    AUTO_FREE char *from = shape == 0 ? random_outsider() : random_end();
    AUTO_FREE char *to = shape == 1 ? random_outsider() : random_end();
    struct sighting sighting = {from, to, RANDOM_ITEM(&state, ports), .unanswered = noise == 0};
    sighting.protocol = RANDOM_ITEM(&state, protocols);
    sighting.reason = noise == 1 ? REFUSED_SOURCE_MAC : noise == 2 ? REFUSED_EGRESS : ALLOWED;
    see(sighting);
    for (int i = 0; shape == 1 && noise == 3 && i < 12; i++) {
        sighting.from = xstrdup(from);
        sighting.to = xasprintf("203.0.113.%d", i);
        see(sighting);
        VEC_PUSH(used->with_outsiders, sighting);
    }
    if (noise < 2)
        return;
    if (shape < 2) {
        sighting.from = MOVE(from);
        sighting.to = MOVE(to);
        VEC_PUSH(used->with_outsiders, sighting);
        return;
    }
    AUTO_FREE char *key =
        key_of(workload_named(from), workload_named(to), sighting.protocol, sighting.port);
    table_put(&used->between_workloads, key, strlen(key), used);
}

static bool allows(struct explain_end from, struct explain_end to, uint8_t protocol, uint16_t port)
{
    AUTO(string_list_free) string_list reasons = {0};
    return explain(&mock->world, from, to, protocol, port, &reasons);
}

static void check_pair(const struct used *used, const struct workload *from,
                       const struct workload *to)
{
    static const uint16_t probes[] = {22, 23, 53, 79, 80, 81, 82, 83, 443, 40000, 40001, 65535};
    for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
        for (size_t j = 0; j < ARRAY_SIZE(probes); j++) {
            AUTO_FREE char *key = key_of(from, to, protocols[i], probes[j]);
            bool is_used = table_get(&used->between_workloads, key, strlen(key));
            if (is_used != allows((struct explain_end){from}, (struct explain_end){to},
                                  protocols[i], probes[j]))
                assert_string_equal(key, is_used ? "allowed" : "refused");
        }
}

static struct explain_end end_named(const char *text, struct ip *address)
{
    return ip_parse(text, address) ? (struct explain_end){NULL, address}
                                   : (struct explain_end){workload_named(text)};
}

static void play_round(void)
{
    for (unsigned count = random_below(&state, MAX_WORKLOADS - 3); count; count--)
        add_random_workload(count);
    VEC_EACH(workload, mock->world.inventory->workloads)
        labels_set(&(*workload)->labels, "bastion.name", (*workload)->name);
    furnish_host();
    struct used used = {0};
    for (unsigned count = 1 + random_below(&state, 150); count; count--)
        see_random_flow(&used);

    mock->world.mode = MODE_AUDIT;
    apply_generated(random_below(&state, 4) ? "" : "--json");
    mock->world.mode = MODE_STRICT;
    VEC_EACH(from, mock->world.inventory->workloads)
        VEC_EACH(to, mock->world.inventory->workloads)
            check_pair(&used, *from, *to);
    VEC_EACH(flow, used.with_outsiders) {
        struct ip address;
        assert_true(allows(end_named(flow->from, &address), end_named(flow->to, &address),
                           flow->protocol, flow->port));
        free((char *)flow->from);
        free((char *)flow->to);
    }
    assert_int_equal(ctl("advise --json"), 0);
    assert_string_equal(json_at("missing"), "[]");
    assert_string_equal(json_at("excess"), "[]");
    VEC_FREE(used.with_outsiders);
    table_clear(&used.between_workloads, NULL);
}

static void generated_policy_is_least_privilege(void **fixture)
{
    state = strtoull(getenv("BASTION_SEED") ?: "1", NULL, 10);
    for (int round = 0; round < ROUNDS; round++) {
        play_round();
        stop_mock(fixture);
        start_mock(fixture);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {DAEMON_TEST(generated_policy_is_least_privilege)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
