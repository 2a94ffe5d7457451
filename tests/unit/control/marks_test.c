// `label` and `quarantine`, down to the files that keep them.
#include "unit/control/harness.h"

#include <sys/stat.h>

#define MARKS_PATH "state/marks.json"
#define STORED(marks) "{\"format\": 1, \"serial\": 1, \"marks\": [" marks "]}"
#define API_WITH(rest) "{\"namespace\": \"shop\", \"name\": \"api\", " rest "}"
#define API_MARK API_WITH("\"quarantined\": true, \"labels\": {}")

// `workloads -n shop` lists api first, and db second.
static const char *shop_at(const char *path)
{
    assert_int_equal(ctl("workloads -n shop --json"), 0);
    return json_at(path);
}

static void assert_refused(const char *words, int status, const char *part)
{
    assert_int_equal(ctl(words), status);
    assert_has(ran.err, part);
}

static void restart(void)
{
    struct error error;
    assert_int_equal(mock_daemon_open_marks(mock, &error), 0);
}

static void add_replica(const char *name, const char *address)
{
    mock_daemon_add(mock, "shop", name, address)->service = xstrdup("web");
    restart();
}

// A folder in the place of the draft stops root too.
static void set_writable(const char *file, bool is_writable)
{
    AUTO_FREE char *path = xasprintf("%s/%s.new", mock->folder, file);
    mkdir(mock->state_dir, 0700);
    assert_int_equal(is_writable ? rmdir(path) : mkdir(path, 0700), 0);
}

static void a_label_overrides_the_containers_own_until_it_is_removed(UNUSED void **state)
{
    assert_int_equal(ctl("label api app=other note='a \"b\"=c-' empty="), 0);
    assert_string_equal(ran.out,
                        "shop/api: not quarantined; labelled app=other empty= note=a \"b\"=c-\n");
    restart();
    assert_string_equal(shop_at("0.labels.app"), "\"other\"");
    assert_string_equal(json_at("0.operatorLabels.note"), "\"a \\\"b\\\"=c-\"");
    assert_string_equal(json_at("1.operatorLabels"), "{}");

    assert_int_equal(ctl("label shop/api app- note- empty-"), 0);
    assert_string_equal(shop_at("0.labels"), "{\"app\":\"api\"}");
    assert_int_equal(mock->marks.list.count, 0);
    assert_refused("label shop/api app-", 2, "can only be overridden");
    assert_refused("label shop/api note-", 0, "has no label note");
}

static void a_bad_word_changes_nothing(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"plain", "neither KEY=VALUE nor KEY-"},
        {"=value", "not a label's key"},
        {"'a b=c'", "not a label's key"},
        {"end.=c", "not a label's key"},
        {"$(printf %0254d 0)=c", "not a label's key"},
        {"k=$(printf %0254d 0)", "up to 253 bytes"},
        {"k=$(printf 'a\\033b')", "printable"},
        {"k=$(printf 'a\\377')", "printable"},
        {"good-", "given twice"},
        {"bastion.name=db", "workload's name"},
        {"bastion.namespace-", "workload's namespace"},
        {"bastion.port.http=80", "named ports"},
        {"com.docker.compose.service=db", "workload's service"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *words = xasprintf("label api good=yes %s", cases[i][0]);
        assert_refused(words, 2, cases[i][1]);
        assert_int_equal(mock->marks.list.count, 0);
    }
}

static void a_name_must_be_known_and_in_one_namespace(UNUSED void **state)
{
    mock_daemon_add(mock, "guests", "api", "10.0.0.9");
    assert_refused("quarantine shop/apo", 2, "no workload or service 'shop/apo'");
    assert_refused("quarantine api", 2, "guests/api or shop/api");
    assert_int_equal(ctl("quarantine api -n guests"), 0);
    assert_string_equal(ran.out, "guests/api: quarantined\n");
    assert_string_equal(shop_at("0.quarantined"), "false");
}

static void a_service_stands_for_its_replicas(UNUSED void **state)
{
    add_replica("web-1", "10.0.0.8");
    assert_int_equal(ctl("quarantine web"), 0);
    assert_int_equal(ctl("label web tier=front zone=a"), 0);
    assert_int_equal(ctl("label web-1 tier=canary"), 0);
    add_replica("web-2", "10.0.0.9");
    assert_string_equal(shop_at("2.marks"), "[\"quarantined\",\"tier=canary\",\"zone=a\"]");
    assert_string_equal(json_at("3.marks"), "[\"quarantined\",\"tier=front\",\"zone=a\"]");
    assert_string_equal(json_at("3.state"), "\"protected\"");

    assert_refused("label web-2 zone-", 2, "was set on shop/web;");
    assert_refused("quarantine web-2 --lift", 1, "by the quarantine of shop/web;");
    assert_int_equal(ctl("quarantine web-1"), 0);
    assert_refused("quarantine web --lift", 1, "by the quarantine of shop/web-1;");
    assert_string_equal(shop_at("2.quarantined"), "true");
    assert_string_equal(json_at("3.quarantined"), "false");
}

static void marks_of_a_workload_that_has_gone_are_shown_and_removable(UNUSED void **state)
{
    assert_int_equal(ctl("quarantine db"), 0);
    assert_int_equal(ctl("label db case=17"), 0);
    assert_int_equal(ctl("workloads"), 0);
    assert_has(ran.out, "case=17");
    mock->world.inventory->workloads.items[2]->name[0] = 'x';
    assert_int_equal(ctl("status"), 0);
    assert_has(ran.out, "\n  shop/db (not running): quarantined; labelled case=17\n");

    assert_int_equal(ctl("quarantine db --lift"), 0);
    assert_int_equal(ctl("label db case-"), 0);
    restart();
    assert_int_equal(ctl("status --json"), 0);
    assert_string_equal(json_at("marks"), "[]");
}

static void limits_stop_labels_but_never_a_quarantine(UNUSED void **state)
{
    assert_int_equal(ctl("label api $(seq -f k%g=v 64)"), 0);
    assert_refused("label api more=v", 2, "the limit is 64");
    while (mock->marks.list.count < MAX_MARKED_NAMES) {
        struct mark mark = {xstrdup("z"), xasprintf("%04u", mock->marks.list.count),
                            .quarantined = true};
        VEC_PUSH(mock->marks.list, mark);
    }
    assert_refused("label db k=v", 2, "the limit is 1024");
    assert_int_equal(ctl("label api k1=changed"), 0);
    assert_int_equal(ctl("quarantine db"), 0);
}

static void a_label_that_the_disk_or_kernel_refuses_is_undone(UNUSED void **state)
{
    assert_int_equal(ctl("label api tier=back"), 0);
    set_writable(MARKS_PATH, false);
    assert_refused("label api tier=front", 1, "cannot write");
    set_writable(MARKS_PATH, true);
    mock->refuses_objects = true;
    assert_refused("label api tier=front", 1, "maps are full");
    mock->refuses_objects = false;
    assert_string_equal(shop_at("0.labels.tier"), "\"back\"");
    restart();
    assert_string_equal(shop_at("0.labels.tier"), "\"back\"");
}

static void a_quarantine_that_may_not_hold_fails_but_stays(UNUSED void **state)
{
    mock->unprotected_name = "api";
    assert_refused("quarantine api", 1, "may not be cut off: no filter");
    mock->refuses_objects = true;
    assert_refused("quarantine db", 1, "maps are full");
    mock->refuses_objects = false;
    restart();
    assert_string_equal(shop_at("0.quarantined"), "true");
    assert_string_equal(json_at("1.quarantined"), "true");
}

static void a_quarantine_needs_no_disk(UNUSED void **state)
{
    assert_int_equal(ctl("quarantine db"), 0);
    set_writable(MARKS_PATH, false);
    assert_refused("quarantine api", 0, "won't outlast a reboot");
    assert_refused("quarantine db --lift", 0, "won't outlast a reboot");
    restart();
    assert_string_equal(shop_at("0.quarantined"), "true");
    assert_string_equal(json_at("1.quarantined"), "false");
    assert_int_equal(ctl("status --json"), 0);
    assert_has(json_at("limitations"), "won't outlast a reboot");

    set_writable(MARKS_PATH, true);
    restart();
    assert_null(mock->marks.limitation);
    assert_int_not_equal(access(mock->marks.fallback_path, F_OK), 0);
    restart();
    assert_string_equal(shop_at("0.quarantined"), "true");

    set_writable(MARKS_PATH, false);
    set_writable("run/unsaved-marks.json", false);
    assert_refused("quarantine db", 0, "won't outlast a restart");
    assert_string_equal(shop_at("1.quarantined"), "true");
}

static void a_fallback_that_a_crash_left_behind_is_outdated(UNUSED void **state)
{
    assert_int_equal(ctl("label db k=v"), 0);
    assert_int_equal(ctl("quarantine db"), 0);
    write_file("run/unsaved-marks.json", STORED(API_MARK));
    restart();
    assert_string_equal(shop_at("0.quarantined"), "false");
    assert_string_equal(json_at("1.quarantined"), "true");
}

static void a_damaged_or_newer_file_stops_the_start(UNUSED void **state)
{
    static const char *const damaged[] = {
        "",
        "{\"format\": 1}",
        STORED("{}"),
        STORED(API_MARK "," API_MARK),
        STORED(API_WITH("\"quarantined\": \"yes\", \"labels\": {}")),
        STORED(API_WITH("\"quarantined\": true, \"labels\": {\"k\": 1}")),
        STORED(API_WITH("\"quarantined\": true, \"labels\": {\"bastion.name\": \"db\"}")),
    };
    struct error error;
    mkdir(mock->state_dir, 0700);
    write_file(MARKS_PATH, STORED(API_MARK));
    restart();
    assert_string_equal(shop_at("0.quarantined"), "true");
    for (size_t i = 0; i < ARRAY_SIZE(damaged); i++) {
        write_file(MARKS_PATH, damaged[i]);
        assert_int_equal(mock_daemon_open_marks(mock, &error), -EBADMSG);
        assert_has(error.text, "marks.json is damaged; restore it");
    }
    write_file(MARKS_PATH, "{\"format\": 2}");
    assert_int_not_equal(mock_daemon_open_marks(mock, &error), 0);
    assert_has(error.text, "newer version");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(a_label_overrides_the_containers_own_until_it_is_removed),
        DAEMON_TEST(a_bad_word_changes_nothing),
        DAEMON_TEST(a_name_must_be_known_and_in_one_namespace),
        DAEMON_TEST(a_service_stands_for_its_replicas),
        DAEMON_TEST(marks_of_a_workload_that_has_gone_are_shown_and_removable),
        DAEMON_TEST(limits_stop_labels_but_never_a_quarantine),
        DAEMON_TEST(a_label_that_the_disk_or_kernel_refuses_is_undone),
        DAEMON_TEST(a_quarantine_that_may_not_hold_fails_but_stays),
        DAEMON_TEST(a_quarantine_needs_no_disk),
        DAEMON_TEST(a_fallback_that_a_crash_left_behind_is_outdated),
        DAEMON_TEST(a_damaged_or_newer_file_stops_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
