#include "unit.h"

static void only_what_steers_a_terminal_is_escaped(UNUSED void **state)
{
    const char right_to_left_override[] = {'\xe2', '\x80', '\xae', 0};
    const char *const cases[][2] = {{"", ""},
                                    {"café 日本", "café 日本"},
                                    {"a\nb\033[2J", "a\\x0ab\\x1b[2J"},
                                    {"\xc2\x9b", "\\xc2\\x9b"},
                                    {right_to_left_override, "\\xe2\\x80\\xae"},
                                    {"caf\xe9", "caf\\xe9"},
                                    {"\xe6\x97", "\\xe6\\x97"}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *printable = text_printable(cases[i][0]);
        assert_string_equal(printable, cases[i][1]);
    }
}

static void numbers_are_plain_decimals(UNUSED void **state)
{
    unsigned long number = 0;
    assert_true(text_to_number("65535", 65535, &number));
    const char *const bad[] = {"", "65536", "-1", "+1", " 1", "1 ", "0x1", "99999999999999999999"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_false(text_to_number(bad[i], 65535, &number));
    assert_int_equal(number, 65535);
}

static void an_error_may_quote_itself(UNUSED void **state)
{
    struct error error = {"inner"};
    assert_int_equal(fail_system(&error, -ENOENT, "outer: %s", error.text), -ENOENT);
    assert_string_equal(error.text, "outer: inner: No such file or directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_steers_a_terminal_is_escaped),
        cmocka_unit_test(numbers_are_plain_decimals),
        cmocka_unit_test(an_error_may_quote_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
