// bastionctl's own part: usage, help, `check`, and what it lets reach a terminal.
#include "unit/control/harness.h"

#include "unit/control/documents.h"

static void bad_usage_is_named_and_never_reaches_the_daemon(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"", "no verb"},
        {"stauts", "did you mean 'status'?"},
        {"frobnicate", "unknown verb 'frobnicate'\n"},
        {"status --frobnicate", "unknown option '--frobnicate'"},
        {"status -x", "unknown option '-x'"},
        {"status now", "unexpected argument 'now'"},
        {"status --wait", "--wait needs a value"},
        {"status --wait soon", "'soon'"},
        {"get -n ''", "--namespace needs a value"},
        {"apply", "apply needs --filename"},
        {"apply -f absent.yaml", "absent.yaml"},
        {"delete grant", "KIND and NAME"},
        {"delete grant vpn -f -", "KIND and NAME"},
        {"delete grant vpn --dry-run", "delete does not take --dry-run"},
        {"explain api", "Usage: bastionctl explain FROM TO"},
        {"explain api db 80 --mode strict", "--mode needs -f"},
        {"flows --verdict maybe", "allow|deny|would-deny"},
        {"flows --since yesterday", "'yesterday'"},
        {"flows --since 0", "'0'"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(ctl(cases[i][0]), 2);
        assert_has(ran.err, cases[i][1]);
        assert_string_equal(ran.out, "");
    }
    assert_int_equal(mock->settles, 0);
}

static void each_verb_has_help_with_examples(UNUSED void **state)
{
    static const char *const verbs[] = {
        "status", "workloads",    "apply",  "delete", "get",   "reload",     "check",  "explain",
        "flows",  "connectivity", "advise", "graph",  "label", "quarantine", "metrics"};
    assert_int_equal(ctl("--help"), 0);
    AUTO_FREE char *overview = xstrdup(ran.out);
    for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
        AUTO_FREE char *words = xasprintf("%s --help", verbs[i]);
        AUTO_FREE char *example = xasprintf("\n  bastionctl %s", verbs[i]);
        assert_int_equal(ctl(words), 0);
        assert_has(ran.out, example);
        assert_has(overview, example);
    }
    assert_int_equal(ctl("help flows"), 0);
    assert_has(ran.out, "--follow");
    assert_int_equal(ctl("--version"), 0);
    assert_string_equal(ran.out, "bastionctl " BASTION_VERSION "\n");
}

static void the_option_beats_the_environment(UNUSED void **state)
{
    assert_int_equal(ctl("--run-dir absent status"), 3);
    assert_has(ran.err, "absent/bastiond.sock");
    assert_int_equal(ctl("get --json --run-dir=absent"), 3);
    assert_string_equal(ran.out, "");
    assert_int_equal(ctl("status --wait 1 --run-dir absent"), 3);
}

static void check_needs_no_daemon(UNUSED void **state)
{
    control_free(MOVE(mock->control));
    write_file("policies/in.yaml", DB_POLICY DEPLOYMENT);
    assert_int_equal(ctl("check -f policies"), 0);
    assert_string_equal(ran.out,
                        "Valid: 1 object in 1 file.\nSkipped 1 document of other kinds.\n");
    assert_int_equal(ctl("check -f policies -n guests"), 2);
    assert_has(ran.err, "in.yaml");
}

static void users_text_stays_text(UNUSED void **state)
{
    const char *name = "a\x1b[2J\n\xff\xc2\x9b\xc3\xa9\xf0\x9f\x90\xb3";
    mock_daemon_add(mock, "odd", name, "10.0.0.9")->host_gateway = true;
    const char *shown = "a\\x1b[2J\\x0a\\xff\\xc2\\x9b\xc3\xa9\xf0\x9f\x90\xb3";
    assert_int_equal(ctl("workloads"), 0);
    assert_has(ran.out, shown);
    assert_int_equal(ctl("status"), 0);
    assert_has(ran.out, shown);
    assert_int_equal(ctl("workloads --json"), 0);
    assert_has(ran.out, "\"a\\u001b[2J\\n\\ufffd\\u009b\\u00e9\\ud83d\\udc33\"");

    assert_int_equal(ctl("check -f '\x1b[2J.yaml'"), 2);
    assert_has(ran.err, "\\x1b[2J.yaml");
}

static void wide_characters_keep_columns_in_line(UNUSED void **state)
{
    mock_daemon_add(mock, "wide", "\u6570\u636e\u5e93", "10.0.0.9");
    assert_int_equal(ctl("workloads -n wide"), 0);
    assert_has(ran.out, "NAME    STATE");
    assert_has(ran.out, "\u6570\u636e\u5e93  protected");
}

static void output_that_cannot_be_written_fails(UNUSED void **state)
{
    mock_daemon_refuse(mock, "shop/api", "shop/db", 80);
    static const char *const cases[] = {"status > /dev/full", "--help > /dev/full",
                                        "flows --denied --follow > /dev/full",
                                        "flows --denied --follow >&-"};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(ctl(cases[i]), 2);
        assert_has(ran.err, "standard output");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(bad_usage_is_named_and_never_reaches_the_daemon),
        DAEMON_TEST(each_verb_has_help_with_examples),
        DAEMON_TEST(the_option_beats_the_environment),
        DAEMON_TEST(check_needs_no_daemon),
        DAEMON_TEST(users_text_stays_text),
        DAEMON_TEST(wide_characters_keep_columns_in_line),
        DAEMON_TEST(output_that_cannot_be_written_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
