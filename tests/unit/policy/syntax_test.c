#include "support.h"

#define JSON_NAMESPACE(name)                                                                       \
    "{\"apiVersion\": \"v1\", \"kind\": \"Namespace\", \"metadata\": {\"name\": \"" name "\"}}"
#define JSON_POLICY(spec)                                                                          \
    "\t{\n\t\"apiVersion\": \"networking.k8s.io\\/v1\", \"kind\": \"NetworkPolicy\",\r\n"          \
    "\t\"metadata\": {\"name\": \"db\", \"namespace\": \"shop\"},\n\t\"spec\":\n" spec "}"

static const char plain[] = POLICY_HEAD "  podSelector: {matchLabels: {app: db, tier: back}}\n"
                                        "  ingress: [ports: [port: 80]]\n";

static void assert_means_the_same(const char *text, size_t size)
{
    AUTO_OBJECT *expected = must_read_one(plain);
    AUTO_READING reading = {0};
    struct error error;
    assert_ok(read_bytes(text, size, &reading, &error), &error);
    require(reading.objects.count == 1);
    assert_true(policy_same_content(reading.objects.items[0], expected));
}

static void spellings_of_one_policy(UNUSED void **state)
{
    const char *const texts[] = {
        "\xef\xbb\xbf%YAML 1.1\r\n---\r\n# note\r\n" POLICY_HEAD
        "  podSelector: {matchLabels: {app: 'db', tier: !!str back}}\r\n"
        "  ingress: [ports: [port: 8_0.0]]\r\n...\r\n---\r\n---\r\n",
        "status: [&a {app: db}, &b {app: web, tier: back}, &port 0o120]\n" POLICY_HEAD
        "  podSelector: {matchLabels: {<<: [*a, *b]}}\n  ingress: [ports: [port: *port]]",
        "status: &a {app: web, tier: back}\n" POLICY_HEAD
        "  podSelector: {matchLabels: {<<: *a, app: db}}\n  ingress: [ports: [port: 80]]",
        "\xef\xbb\xbf" JSON_POLICY(
            "{\"podSelector\": {\"matchLabels\": {\"app\": \"d\\u0062\", "
            "\"tier\": \"back\"}},\"ingress\":[{\"ports\":[{\"port\":8e1}]}]}"),
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_means_the_same(texts[i], strlen(texts[i]));
}

static void utf16_in_either_order(UNUSED void **state)
{
    for (size_t high = 0; high < 2; high++) {
        char wide[2 * sizeof(plain)] = {0};
        wide[high] = '\xfe';
        wide[!high] = '\xff';
        for (size_t i = 0; plain[i]; i++)
            wide[2 + 2 * i + !high] = plain[i];
        assert_means_the_same(wide, sizeof(wide));
    }
}

static void json_and_yaml_share_a_stream_and_its_lines(UNUSED void **state)
{
    AUTO_READING reading = must_read(
        JSON_NAMESPACE("a") JSON_NAMESPACE("b") "\n" JSON_NAMESPACE("c") "\n---\n" POLICY_HEAD);
    require(reading.objects.count == 4);
    assert_int_equal(reading.objects.items[2]->line, 2);
    assert_int_equal(reading.objects.items[3]->line, 4);

    AUTO_OBJECT *commented = must_read_one(JSON_NAMESPACE("a") " # note\n...\n");
    assert_string_equal(commented->name, "a");
    AUTO_OBJECT *paired = must_read_one(JSON_NAMESPACE("\\ud83d\\ude00"));
    assert_string_equal(paired->name, "\xf0\x9f\x98\x80");
}

static void nothing_is_no_error(UNUSED void **state)
{
    const char *const texts[] = {"", "\n", "# note", "---\n---\nnull\n", "\xef\xbb\xbf"};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        AUTO_READING reading = must_read(texts[i]);
        assert_int_equal(reading.objects.count + reading.skipped, 0);
    }
}

static void scalars_are_typed_as_kubectl_does(UNUSED void **state)
{
    const char *const strings[] = {"'1'", "1.2.3", "2024-01-02", "12:30", "1e",      "+",     "0x",
                                   "yEs", "nan",   "infinity",   "0x1p3", "!!str 1", "1e999", "_1"};
    const char *const others[] = {"1", "-1.5", "1e3", ".5", "0x1F", "1_000", "y", "NO", "Off"};
    for (size_t i = 0; i < ARRAY_SIZE(strings) + ARRAY_SIZE(others); i++) {
        bool is_string = i < ARRAY_SIZE(strings);
        AUTO_FREE char *text = xasprintf(POLICY_HEAD "  podSelector: {matchLabels: {a: %s }}",
                                         is_string ? strings[i] : others[i - ARRAY_SIZE(strings)]);
        if (is_string)
            object_unref(must_read_one(text));
        else
            assert_refused(text, "quote it");
    }
}

static void bad_syntax_is_refused_with_its_line(UNUSED void **state)
{
    const struct refusal_case cases[] = {
        {POLICY_HEAD "  podSelector: {}\n\tingress: []", "p.yaml:6: a tab"},
        {POLICY_HEAD "  ingress: [{}\n", "starts on line 5"},
        {POLICY_HEAD "  # caf\xe9 au lait\n", "p.yaml:5: not text in UTF-8"},
        {POLICY_HEAD "  podSelector: *none", "p.yaml:5: the alias *none"},
        {POLICY_HEAD "  ingress: &self [*self]", "the alias *self"},
        {POLICY_HEAD "status: &a {}\n---\nb: *a", "p.yaml:7: the alias *a"},
        {"```yaml\n" POLICY_HEAD, "p.yaml:1: unquoted text cannot start with `"},
        {POLICY_HEAD "  ingress:none\n  egress: []", "p.yaml:6: unexpected colon"},
        {POLICY_HEAD "  <<: text", "<< takes a map"},
        {POLICY_HEAD "  <<: {}\n  <<: {}", "duplicate key \"<<\""},
        {POLICY_HEAD "  <<: {ingress: [], ingress: [{}]}", "duplicate key \"ingress\""},
        {POLICY_HEAD "  '<<': {}", "field \"<<\""},
        {POLICY_HEAD "  podSelector: {{ .Values.pods }}", "template"},
        {POLICY_HEAD "  podSelector: {matchLabels: {app: !db }}", "tag \"!db\""},
        {POLICY_HEAD "  \"ingress\\0x\": []", "NUL"},
        {JSON_POLICY("{\n\"ingres\": []}"), "p.yaml:6: unknown field \"ingres\""},
        {JSON_POLICY("{\"ingress\": [], \"ingress\": [{}]}"), "duplicate key"},
        {JSON_NAMESPACE("a\\u0000b"), "NUL"},
        {JSON_NAMESPACE("caf\xe9"), "not text in UTF-8"},
        {JSON_NAMESPACE("a") "\n{\"kind\": \n\"x\" \"y\"}", "p.yaml:3: "},
        {JSON_POLICY("{\n\"ingress\": []\n\"egress\": []}"), "p.yaml:7: "},
    };
    assert_all_refused("", cases, ARRAY_SIZE(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_policy),
        cmocka_unit_test(utf16_in_either_order),
        cmocka_unit_test(json_and_yaml_share_a_stream_and_its_lines),
        cmocka_unit_test(nothing_is_no_error),
        cmocka_unit_test(scalars_are_typed_as_kubectl_does),
        cmocka_unit_test(bad_syntax_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
