#include "support.h"

#define ROUNDS 2000

static const char sample[] =
    POLICY_HEAD "  podSelector: &pods {matchLabels: {app: db}}\n"
                "  ingress:\n"
                "  - from:\n"
                "    - podSelector: {<<: *pods}\n"
                "    - ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}\n"
                "    ports: [{port: 80, endPort: 90}, {port: http}]\n";

static void assert_restores(const struct object *object)
{
    AUTO_OBJECT *restored = NULL;
    struct error error;
    assert_ok(policy_restore(object->document, object->file, object->line, &restored, &error),
              &error);
    assert_string_equal(restored->document, object->document);
}

static void damage(uint64_t *seed, const char *original)
{
    static const char noise[] = " \t\n:-,[]{}\"'\\&*#!<01a\xff";
    unsigned accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        size_t size = strlen(original);
        AUTO_FREE char *text = xstrdup(original);
        text[random_below(seed, size)] = RANDOM_ITEM(seed, noise);
        if (round % 4 == 0)
            size = random_below(seed, size);
        AUTO_READING reading = {0};
        struct error error;
        if (read_bytes(text, size, &reading, &error))
            assert_non_null(text_after(error.text, "p.yaml:"));
        VEC_EACH(object, reading.objects)
            assert_restores(*object);
        accepted += reading.objects.count;
    }
    assert_in_range(accepted, 1, ROUNDS / 2);
}

static void damaged_text_is_refused_with_a_place_or_can_be_stored(UNUSED void **state)
{
    uint64_t seed = 1;
    AUTO_OBJECT *object = must_read_one(sample);
    damage(&seed, sample);
    damage(&seed, object->document);
}

// A dropped letter must never turn a restriction into none.
static void every_misspelt_field_is_refused(UNUSED void **state)
{
    const char *const names[] = {"apiVersion", "kind",  "NetworkPolicy", "metadata",
                                 "namespace",  "spec",  "podSelector",   "matchLabels",
                                 "ingress",    "from",  "ipBlock",       "cidr",
                                 "except",     "ports", "endPort"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        int start = (int)(strstr(sample, names[i]) - sample);
        for (int at = start; at < start + (int)strlen(names[i]); at++) {
            AUTO_FREE char *text = xasprintf("%.*s%s", at, sample, sample + at + 1);
            AUTO_FREE char *advice = xasprintf("did you mean \"%s\"?", names[i]);
            assert_refused(text, advice);
        }
    }
}

static void both_parsers_give_any_label_back(UNUSED void **state)
{
    const char *const pieces[] = {"a",  " ", "\"", "\\", "\n", "\t",   "\x01", "é",
                                  "😀", "/", "#",  ": ", "1",  "true", "u0000"};
    uint64_t seed = 2;
    for (int round = 0; round < ROUNDS; round++) {
        struct error value = {0};
        for (uint32_t left = random_below(&seed, 6); left; left--)
            error_set(&value, "%s%s", value.text, RANDOM_ITEM(&seed, pieces));
        cJSON string = {.type = cJSON_String, .valuestring = value.text};
        AUTO_FREE char *quoted = cJSON_Print(&string);
        // A comment sends the same text to the YAML parser.
        AUTO_FREE char *text =
            xasprintf("%s{\"apiVersion\": \"v1\", \"kind\": \"Namespace\", "
                      "\"metadata\": {\"name\": \"a\", \"labels\": {\"k\": %s}}}",
                      round % 2 ? "#\n" : "", quoted);
        AUTO_OBJECT *object = must_read_one(text);
        assert_string_equal(labels_get(&object->namespace_labels, "k"), value.text);
        assert_restores(object);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_text_is_refused_with_a_place_or_can_be_stored),
        cmocka_unit_test(every_misspelt_field_is_refused),
        cmocka_unit_test(both_parsers_give_any_label_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
