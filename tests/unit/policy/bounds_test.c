#include <stdio.h>

#include "policy/bounds.h"
#include "support.h"

// Each # in `piece` becomes the number of the repetition, and each @ the one after it.
static char *repeat(const char *head, const char *piece, unsigned count, const char *tail)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = must_allocate(open_memstream(&text, &size));
    fputs(head, stream);
    for (unsigned i = 0; i < count; i++)
        for (const char *c = piece; *c; c++)
            if (*c == '#' || *c == '@')
                fprintf(stream, "%u", i + (*c == '@'));
            else
                fputc(*c, stream);
    fputs(tail, stream);
    fclose(stream);
    return text;
}

static void assert_repetition_refused(const char *head, const char *piece, unsigned count,
                                      const char *message)
{
    AUTO_FREE char *text = repeat(head, piece, count, "");
    assert_refused(text, message);
}

static void ten_thousand_rules_load(UNUSED void **state)
{
    AUTO_FREE char *text = repeat(POLICY_HEAD "  ingress:\n",
                                  "  - from: [podSelector: {matchLabels: {app: peer-#}}]\n"
                                  "    ports: [{protocol: TCP, port: @}]\n",
                                  10000, "");
    AUTO_OBJECT *object = must_read_one(text);
    require(object->policy.rules[INGRESS].count == 10000);
    assert_int_equal(object->policy.rules[INGRESS].items[9999].ports.items[0].first, 10000);
}

static void nesting_is_bounded(UNUSED void **state)
{
    assert_repetition_refused("a: ", "[", 100000, "too deep");
    assert_repetition_refused("{\"a\": ", "[", 100000, "too deep");
    assert_repetition_refused("", "- ", 100000, "too deep");
    assert_repetition_refused("a0: &a0 x\n", "a@: &a@ [*a#]\n", 100, "too deep");
}

static void aliases_count_as_what_they_stand_for(UNUSED void **state)
{
    assert_repetition_refused("a0: &a0 x\n", "a@: &a@ [*a#, *a#, *a#, *a#]\n", 30, "alias");
    assert_repetition_refused("a0: &a0 {a: b}\n", "a@: &a@ {<<: *a#, k@: b}\n", 2000, "alias");
    AUTO_FREE char *opening = repeat("", "{<<: ", 60, "{");
    AUTO_FREE char *members = repeat(opening, "k#: v, ", 20000, "");
    assert_repetition_refused(members, "}", 61, "too large");
    AUTO_FREE char *long_anchor = repeat("- &a ", "long", 25000, "\n");
    assert_repetition_refused(long_anchor, "- *a\n", 200, "alias");
}

static void counts_are_bounded(UNUSED void **state)
{
    assert_repetition_refused("", "%TAG !a#! b\n", 100000, "too many %TAG directives");
    assert_repetition_refused("{\"a\": [", "\"\",", POLICY_MAX_VALUES, "1000000 values");
    assert_repetition_refused("", "---\n{apiVersion: v1, kind: Namespace, metadata: {name: n#}}\n",
                              POLICY_MAX_OBJECTS + 1, "too many objects");
    assert_repetition_refused("apiVersion: v1\nkind: Namespace\nmetadata:\n name: a\n labels:\n",
                              "  k#: v\n", POLICY_MAX_LABELS + 1, "too many labels");
}

static void a_duplicate_is_found_among_many_keys(UNUSED void **state)
{
    AUTO_FREE char *text = repeat("", "k#: v\n", 100000, "k7: v");
    assert_refused(text, "p.yaml:100001: duplicate key \"k7\", first on line 8");
}

static void a_long_value_leaves_room_for_the_cause(UNUSED void **state)
{
    AUTO_FREE char *text = repeat(POLICY_HEAD "  ", "x", 1000, ": 1");
    assert_refused(text, "in spec; expected podSelector");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_thousand_rules_load),
        cmocka_unit_test(nesting_is_bounded),
        cmocka_unit_test(aliases_count_as_what_they_stand_for),
        cmocka_unit_test(counts_are_bounded),
        cmocka_unit_test(a_duplicate_is_found_among_many_keys),
        cmocka_unit_test(a_long_value_leaves_room_for_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
