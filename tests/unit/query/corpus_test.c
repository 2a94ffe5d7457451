// Another analyzer's lists of connections, where a copy lies beside the source tree.
#include <glob.h>

#include "answers.h"
#include "base/dirname.h"
#include "policy/sources.h"

#define SHARED SOURCE_DIR "/../shared"
#define SCENARIOS SHARED "/policies/connectivity"

struct scenario {
    const char *folder;
    struct manifests manifests;
    cJSON *rows, *expected;
    string_list workloads, addresses;
};

// As in "SCTP 7070,9090,TCP 8080-8081".
static port_set parse_connections(const char *text)
{
    AUTO_FREE char *list = xstrdup(
        text_equal(text, "All Connections") ? "TCP 1-65535,UDP 1-65535,SCTP 1-65535" : text);
    port_set ports = {0};
    uint8_t protocol = 0;
    for (char *rest = list, *word = NULL; (word = strsep(&rest, " ,"));) {
        if (protocol_from_name(word))
            protocol = protocol_from_name(word);
        else
            VEC_PUSH(ports, parse_span(protocol, word));
    }
    ports_normalise(&ports);
    return ports;
}

static void add_once(string_list *list, const char *text)
{
    if (!string_list_has(list, text))
        VEC_PUSH(*list, xstrdup(text));
}

static void note_end(struct scenario *scenario, const char *text)
{
    struct ip first, last;
    if (parse_range(text, &first, &last)) {
        add_once(&scenario->addresses, ip_text(&first).text);
        add_once(&scenario->addresses, ip_text(&last).text);
    } else {
        assert_true(string_list_has(&scenario->workloads, text));
    }
}

// Into the form of our own rows, so that one function looks both up.
static cJSON *read_expected(struct scenario *scenario, const char *path)
{
    AUTO(sources_free) source_list file = {0};
    struct error error;
    assert_ok(sources_add_file(&file, path, &error), &error);
    cJSON *rows = cJSON_CreateArray();
    for (char *rest = file.items[0].text, *line = NULL; (line = strsep(&rest, "\r\n"));) {
        char from[256], to[256], connections[256];
        if (!*line)
            continue;
        require(sscanf(line, "%255[^[][%*[^]]] => %255[^[][%*[^]]] : %255[^\n]", from, to,
                       connections) == 3);
        note_end(scenario, from);
        note_end(scenario, to);
        cJSON *row = cJSON_CreateObject(), *ports = cJSON_AddArrayToObject(row, "ports");
        cJSON_AddStringToObject(row, "from", from);
        cJSON_AddStringToObject(row, "to", to);
        port_set set = parse_connections(connections);
        VEC_EACH(span, set) {
            AUTO_FREE char *text = xasprintf("%s/%u-%u", protocol_name(span->first >> 16),
                                             span->first & UINT16_MAX, span->last & UINT16_MAX);
            cJSON_AddItemToArray(ports, cJSON_CreateString(text));
        }
        VEC_FREE(set);
        cJSON_AddItemToArray(rows, row);
    }
    return rows;
}

static void compare(const struct scenario *scenario, const char *from, const char *to)
{
    port_set ours = listed_ports(scenario->rows, from, to);
    port_set theirs = listed_ports(scenario->expected, from, to);
    if (ours.count != theirs.count ||
        (ours.count && memcmp(ours.items, theirs.items, VEC_BYTES(ours)) != 0))
        fail_msg("%s: %s => %s differs", scenario->folder, from, to);
    const struct world *world = &scenario->manifests.world;
    assert_int_equal(explain_allows(world, from, to, IPPROTO_UDP, 53),
                     ports_contain(&theirs, IPPROTO_UDP, 53));
    VEC_EACH(span, theirs)
        assert_true(explain_allows(world, from, to, span->last >> 16, span->last));
    VEC_FREE(ours);
    VEC_FREE(theirs);
}

static void check_scenario(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    struct scenario scenario = {dirname(copy)};
    scenario.manifests = must_load(scenario.folder);
    VEC_EACH(workload, scenario.manifests.world.inventory->workloads) {
        AUTO_FREE char *title =
            xasprintf("%s/%s", (*workload)->namespace, workload_group_name(*workload));
        add_once(&scenario.workloads, title);
    }
    add_once(&scenario.addresses, "192.0.2.1");
    scenario.rows = ask_connectivity(&scenario.manifests.world);
    scenario.expected = read_expected(&scenario, path);
    VEC_EACH(workload, scenario.workloads) {
        VEC_EACH(other, scenario.workloads)
            if (other != workload)
                compare(&scenario, *workload, *other);
        VEC_EACH(address, scenario.addresses) {
            compare(&scenario, *workload, *address);
            compare(&scenario, *address, *workload);
        }
    }
    cJSON_Delete(scenario.rows);
    cJSON_Delete(scenario.expected);
    string_list_free(&scenario.workloads);
    string_list_free(&scenario.addresses);
    manifests_free(&scenario.manifests);
}

static void outside_lists_agree(UNUSED void **state)
{
    if (access(SHARED, F_OK))
        skip();
    glob_t lists;
    assert_int_equal(glob(SCENARIOS "/*/expected.txt", 0, NULL, &lists), 0);
    assert_true(lists.gl_pathc >= 12);
    for (size_t i = 0; i < lists.gl_pathc; i++)
        check_scenario(lists.gl_pathv[i]);
    globfree(&lists);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(outside_lists_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
