#include "platform/docker_parse.h"
#include "unit/platform/scene.h"

static void note_object(void *found, const cJSON *object)
{
    append(found, "%s", json_text(object, "n"));
}

// The values of `n`, then how the stream ended. `random` picks where the bytes are cut.
static struct error read_stream(const char *text, uint64_t random)
{
    struct error found = {""};
    AUTO_FREE char *bytes = with_double_quotes(text);
    struct json_stream stream = {.each = note_object, .context = &found};
    for (size_t at = 0, length = strlen(bytes); at < length;) {
        size_t count = 1 + random_below(&random, (uint32_t)(length - at));
        json_stream_feed(&stream, bytes + at, count);
        at += count;
    }
    append(&found, "%s/%u", json_stream_is_complete(&stream) ? "whole" : "broken", stream.skipped);
    json_stream_free(&stream);
    return found;
}

static void a_stream_reads_the_same_however_it_is_cut(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"[{'n':'a'}, {'x':{'y':[{}]},'n':'b'}]\n", "a b whole/0"},
        {"{'n':'a'}\n{'n':'b'}\n", "a b whole/0"},
        {"[{'n':'}\\'{\\\\'},{'n':'b'}]", "}\"{\\ b whole/0"},
        {"{'n':'app\\u0000x'}{'n':'\\\\u0000'}", "app\xef\xbf\xbdx \\u0000 whole/0"},
        {"[]", "whole/0"},
        {"[{'n':},{'n':'b'}]", "b whole/1"},
        {"", "broken/0"},
        {"[{'n':'a'},", "a broken/0"},
        {"{'n':'a'", "broken/0"},
        {"[[{'n':'a'}]]", "broken/0"},
        {"<html>{'n':'a'}", "broken/0"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        for (uint64_t seed = 0; seed < 50; seed++)
            assert_string_equal(read_stream(cases[i][0], seed).text, cases[i][1]);
}

static void a_huge_object_spoils_no_other(UNUSED void **state)
{
    AUTO_FREE char *text = xasprintf("[{'n':'a'},{'n':'%*s'},{'n':'b'}]", JSON_OBJECT_LIMIT, "");
    assert_string_equal(read_stream(text, 1).text, "a b whole/1");
}

static void agrees_on_a_version_that_the_engine_speaks(UNUSED void **state)
{
    static const struct {
        const char *newest, *oldest;
        unsigned chosen;
    } cases[] = {
        {"1.41", "1.12", 41}, {"1.52", "1.44", 51}, {"1.70", "1.60", 60},
        {"1.41", "", 41},     {"2.0", "", 0},       {"", "", 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cJSON *version = parse_json("{'ApiVersion':'%s','MinAPIVersion':'%s'}", cases[i].newest,
                                    cases[i].oldest);
        unsigned newest = 0, chosen = 0;
        assert_int_equal(docker_negotiate(version, &newest, &chosen), cases[i].chosen != 0);
        assert_int_equal(chosen, cases[i].chosen);
        cJSON_Delete(version);
    }
}

#define ENDPOINT                                                                                   \
    "{'EndpointID':'e','Name':'db','MacAddress':'02:42:0a:00:00:02','IPv4Address':'10.0.0.2/24'}"

static void an_endpoint_counts_once_it_is_joined(UNUSED void **state)
{
    cJSON *json =
        parse_json("{'Id':'" ID("01") "','Driver':'bridge','Containers':"
                                      "{'ep-1':" ENDPOINT ",'owner':" ENDPOINT ",'bare':{}}}");
    struct docker_network *network = docker_parse_network(json);
    assert_string_equal(network->bridge, "br-0123456789ab");
    assert_int_equal(network->endpoints.count, 1);
    assert_string_equal(network->endpoints.items[0].owner, "owner");
    docker_network_free(network);
    cJSON_Delete(json);
}

static void an_id_cannot_steer_a_request(UNUSED void **state)
{
    cJSON *json = parse_json("{'Id':'" ID("01") "','ImageID':'../info?'}");
    assert_null(docker_parse_summary(json));
    cJSON_Delete(json);
}

// Replaces one value somewhere in the tree with one of another type.
static void spoil(cJSON *parent, uint64_t *random)
{
    static const char *const others[] = {"null", "7", "''", "'/'", "[]", "{}", "[1,[]]", "{'':1}"};
    int index = (int)random_below(random, cJSON_GetArraySize(parent));
    cJSON *child = cJSON_GetArrayItem(parent, index);
    if (child->child && random_below(random, 4)) {
        spoil(child, random);
        return;
    }
    cJSON *other = parse_json("%s", RANDOM_ITEM(random, others));
    other->string = MOVE(child->string);
    cJSON_ReplaceItemViaPointer(parent, child, other);
}

// One object that all four readers take.
static const char everything[] = "{'Id':'" ID(
    "01") "','Name':'/db','Names':['/a/b','/db'],'Image':'plain','ImageID':'plain',"
          "'Driver':'bridge','Options':{'a':'b'},'Containers':{'x':" ENDPOINT "},"
          "'State':{'Status':'running'},'Labels':{'a':'b'},'Config':{'Hostname':'h','Labels':{'a':'"
          "b'}},"
          "'HostConfig':{'NetworkMode':'shop','Dns':['192.0.2.1'],'ExtraHosts':['h:host-gateway'],"
          "'PortBindings':{'80/tcp':[{'HostIp':'','HostPort':'80'}]}},"
          "'NetworkSettings':{'SandboxKey':'k','Ports':{'80/"
          "tcp':[{'HostIp':'::','HostPort':'80'}]},"
          "'Networks':{'shop':{'EndpointID':'10.0.0.2','Aliases':['a'],'Links':['db:x'],'"
          "GwPriority':1,"
          "'IPAMConfig':{'LinkLocalIPs':['169.254.0.1']}}}}}";

static void no_misshapen_answer_changes_whose_a_link_is(void **state)
{
    struct scene *scene = *state;
    add_container(scene, ID("01"), "db", "");
    plug_in(scene, 10, "shop", ID("01"), "10.0.0.2", NULL);
    look(scene);
    unsigned owned = 0;
    for (uint64_t seed = 0; seed < 5000; seed++) {
        uint64_t random = seed;
        cJSON *json = parse_json("%s", everything);
        for (uint32_t count = random_below(&random, 4); count; count--)
            spoil(json, &random);
        docker_network_free(docker_parse_network(json));
        docker_image_free(docker_parse_image(json));
        docker_set_container(&scene->docker, ID("01"),
                             seed % 2 ? docker_parse_container(json) : docker_parse_summary(json));
        cJSON_Delete(json);
        const struct workload *owner = inventory_find_link(look(scene), 10)->workload;
        if (owner)
            assert_string_equal(owner->id, ID("01"));
        owned += owner != NULL;
    }
    assert_in_range(owned, 2500, 4999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_reads_the_same_however_it_is_cut),
        cmocka_unit_test(a_huge_object_spoils_no_other),
        cmocka_unit_test(agrees_on_a_version_that_the_engine_speaks),
        cmocka_unit_test(an_endpoint_counts_once_it_is_joined),
        cmocka_unit_test(an_id_cannot_steer_a_request),
        scene_test(no_misshapen_answer_changes_whose_a_link_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
