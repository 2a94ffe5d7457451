#include "model/labels.h"
#include "unit/base/unit.h"

static void labels_stay_sorted_and_take_the_last_value(UNUSED void **state)
{
    AUTO(labels_free) label_set labels = {0};
    const char *const keys[] = {"m", "z", "a", "m"};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        labels_set(&labels, keys[i], i < 3 ? "early" : "late");
    require(labels.count == 3);
    assert_string_equal(labels.items[0].key, "a");
    assert_string_equal(labels.items[2].key, "z");
    assert_string_equal(labels_get(&labels, "m"), "late");
    assert_null(labels_get(&labels, "b"));
}

static void require_label(selector *requirements, const char *key, enum label_test test)
{
    struct requirement requirement = {.key = xstrdup(key), .test = test};
    VEC_PUSH(requirement.values, xstrdup("listed"));
    VEC_PUSH(*requirements, requirement);
}

static void each_test_has_its_truth_table(UNUSED void **state)
{
    AUTO(labels_free) label_set labels = {0};
    labels_set(&labels, "same", "listed");
    labels_set(&labels, "other", "");
    const char *const keys[] = {"same", "other", "absent"};
    const bool expected[][3] = {[LABEL_IN] = {true, false, false},
                                [LABEL_NOT_IN] = {false, true, true},
                                [LABEL_EXISTS] = {true, true, false},
                                [LABEL_DOES_NOT_EXIST] = {false, false, true}};
    for (size_t test = 0; test < ARRAY_SIZE(expected); test++) {
        for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
            AUTO(selector_free) selector requirements = {0};
            require_label(&requirements, keys[i], test);
            assert_int_equal(selector_matches(&requirements, &labels), expected[test][i]);
        }
    }
}

static void every_requirement_must_hold(UNUSED void **state)
{
    AUTO(selector_free) selector requirements = {0};
    const label_set none = {0};
    assert_true(selector_matches(&requirements, &none));
    require_label(&requirements, "a", LABEL_DOES_NOT_EXIST);
    require_label(&requirements, "b", LABEL_EXISTS);
    assert_false(selector_matches(&requirements, &none));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_stay_sorted_and_take_the_last_value),
        cmocka_unit_test(each_test_has_its_truth_table),
        cmocka_unit_test(every_requirement_must_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
