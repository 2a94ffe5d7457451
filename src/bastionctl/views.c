#include "bastionctl/views.h"

#include <stdio.h>

#include "base/mem.h"
#include "base/text.h"

#define MAX_CUTS_SHOWN 200

const struct table_layout workloads_table = {
    .if_empty = "No workloads.",
    .columns = {{"NAMESPACE", "namespace"},
                {"NAME", "name"},
                {"STATE", "state"},
                {"ADDRESSES", "addresses"},
                {"POLICIES", "policies"},
                {"CLUSTER-POLICIES", "clusterPolicies", .optional = true},
                {"GRANTS", "grants", .optional = true},
                {"MARKS", "marks", .optional = true},
                {"REASON", "reason", .optional = true}},
};

const struct table_layout objects_table = {
    .if_empty = "No objects.",
    .columns = {{"KIND", "kind"},
                {"NAMESPACE", "namespace"},
                {"NAME", "name"},
                {"SELECTS", "selects"},
                {"SOURCE", "source"}},
};

static const cJSON *member(const cJSON *row, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(row, key);
}

static const char *string_of(const cJSON *value)
{
    return cJSON_IsString(value) ? value->valuestring : "";
}

static const char *text_at(const cJSON *row, const char *key)
{
    return string_of(member(row, key));
}

static int number_at(const cJSON *row, const char *key)
{
    const cJSON *value = member(row, key);
    return cJSON_IsNumber(value) ? value->valueint : 0;
}

static const char *plural(int count)
{
    return count == 1 ? "" : "s";
}

static void print_items(const cJSON *list)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, list)
        print_line("  %s", string_of(item));
}

static void print_section(const char *heading, const cJSON *list)
{
    if (cJSON_GetArraySize(list))
        printf("\n%s:\n", heading);
    print_items(list);
}

static char *describe_mark(const cJSON *mark)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s/%s", text_at(mark, "namespace"), text_at(mark, "name"));
    const cJSON *label = NULL, *running = member(mark, "running"), *labels = member(mark, "labels");
    int count = cJSON_GetArraySize(running);
    if (!count)
        buffer_text(&text, " (not running)");
    else if (count > 1 || !text_equal(string_of(running->child), text_at(mark, "name")))
        buffer_printf(&text, " (%d replica%s)", count, plural(count));
    buffer_text(&text,
                cJSON_IsTrue(member(mark, "quarantined")) ? ": quarantined" : ": not quarantined");
    if (cJSON_GetArraySize(labels))
        buffer_text(&text, "; labelled");
    cJSON_ArrayForEach(label, labels)
        buffer_printf(&text, " %s=%s", label->string, string_of(label));
    return buffer_take(&text);
}

void print_mark(const cJSON *mark)
{
    AUTO_FREE char *text = describe_mark(mark);
    print_line("%s", text);
}

static void print_marks(const cJSON *marks)
{
    const cJSON *mark = NULL;
    if (cJSON_GetArraySize(marks))
        printf("\nLabelled or quarantined by an operator:\n");
    cJSON_ArrayForEach(mark, marks) {
        AUTO_FREE char *text = describe_mark(mark);
        print_line("  %s", text);
    }
}

void print_status(const cJSON *status)
{
    print_line("State:      %s", cJSON_IsTrue(member(status, "ready")) ? "ready" : "not ready");
    print_line("Mode:       %s", text_at(status, "mode"));
    print_line("Datapath:   %s", text_at(status, "datapath"));
    print_line("Workloads:  %d", number_at(status, "workloads"));
    print_line("Objects:    %d", number_at(status, "objects"));
    print_line("Version:    %s", text_at(status, "version"));
    print_section("Problems", member(status, "problems"));
    print_section("Limitations", member(status, "limitations"));
    print_section("May reach the host, since they were started with host-gateway",
                  member(status, "hostGateway"));
    print_marks(member(status, "marks"));
}

static char *describe_selection(const cJSON *entry)
{
    if (!member(entry, "selects"))
        return xstrdup("");
    int count = number_at(entry, "selects");
    const char *hint = text_at(entry, "hint");
    return xasprintf(": selects %d workload%s%s%s", count, plural(count), *hint ? "; " : "", hint);
}

static void print_skipped(const cJSON *report)
{
    int count = number_at(report, "skipped");
    if (count)
        print_line("Skipped %d document%s of other kinds.", count, plural(count));
}

static void print_cut(const cJSON *cut)
{
    int port = number_at(cut, "port");
    AUTO_FREE char *number = port ? xasprintf("/%d", port) : xstrdup("");
    print_line("  %s -> %s %s%s, last seen %s: %s", text_at(cut, "from"), text_at(cut, "to"),
               text_at(cut, "protocol"), number, text_at(cut, "lastSeen"), text_at(cut, "hint"));
}

static void print_cuts(const cJSON *cuts)
{
    int count = cJSON_GetArraySize(cuts);
    for (int i = 0; i < count && i < MAX_CUTS_SHOWN; i++)
        print_cut(cJSON_GetArrayItem(cuts, i));
    if (count > MAX_CUTS_SHOWN)
        print_line("  and %d more; --json lists all", count - MAX_CUTS_SHOWN);
}

static void print_rehearsal(const cJSON *report)
{
    const cJSON *cuts = member(report, "cuts");
    int count = cJSON_GetArraySize(cuts), in_use = number_at(report, "flowsInUse");
    if (!in_use)
        print_line("No flow in use has been recorded, so there is nothing to rehearse it on.");
    else if (!count)
        print_line("It would cut none of the %d recorded flow%s in use.", in_use, plural(in_use));
    else
        print_line("It would cut %d of the %d recorded flow%s in use:", count, in_use,
                   plural(in_use));
    print_cuts(cuts);
    const cJSON *one_way = member(report, "cutsOneWay");
    if (cJSON_GetArraySize(one_way))
        printf("\nIt would cut this UDP, which got no answer, but may be one-way:\n");
    print_cuts(one_way);
    print_section("These have reached outside addresses, and could no longer ask their DNS servers",
                  member(report, "losesDns"));
}

void print_changes(const cJSON *report)
{
    bool dry_run = cJSON_IsTrue(member(report, "dryRun"));
    const cJSON *entry = NULL, *entries = member(report, "objects");
    cJSON_ArrayForEach(entry, entries) {
        const char *namespace = text_at(entry, "namespace");
        AUTO_FREE char *selection = describe_selection(entry);
        print_line("%s %s%s%s %s%s%s", text_at(entry, "kind"), namespace, *namespace ? "/" : "",
                   text_at(entry, "name"), dry_run ? "would be " : "", text_at(entry, "change"),
                   selection);
    }
    print_skipped(report);
    if (dry_run)
        print_rehearsal(report);
}

void print_reload(const cJSON *report)
{
    int count = number_at(report, "objects");
    print_line("Reloaded: %d object%s in force.", count, plural(count));
}

void print_check(const cJSON *report)
{
    int objects = number_at(report, "objects"), files = number_at(report, "files");
    print_line("Valid: %d object%s in %d file%s.", objects, plural(objects), files, plural(files));
    print_skipped(report);
}

void print_explanation(const cJSON *explanation)
{
    print_line("%s: %s -> %s %s/%d", text_at(explanation, "verdict"), text_at(explanation, "from"),
               text_at(explanation, "to"), text_at(explanation, "protocol"),
               number_at(explanation, "port"));
    print_items(member(explanation, "reasons"));
}
