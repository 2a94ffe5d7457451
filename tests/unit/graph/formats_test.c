#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cjson/cJSON.h>
#include <cmocka.h>

#include "graph/formats.h"

#define HOSTILE "</script>\"\\N&amp;#1;\n\xff"
#define DATA_START "type=\"application/json\">"

static struct graph graph;
static char *text;

static int forget(UNUSED void **state)
{
    graph_free(&graph);
    free(MOVE(text));
    return 0;
}

static void write_as(void (*format)(struct buffer *, const struct graph *))
{
    struct buffer out = {0};
    format(&out, &graph);
    free(text);
    text = buffer_take(&out);
}

static void expect_part(const char *part)
{
    if (!strstr(text, part))
        assert_string_equal(text, part);
}

static void add_shop(void)
{
    const struct graph_node *api = graph_add_node(&graph, NODE_WORKLOAD, "shop", "api", "");
    const struct graph_node *client = graph_add_node(&graph, NODE_OUTSIDE, NULL, "192.0.2.1", "");
    const struct graph_node *job = graph_add_node(&graph, NODE_GONE, "jobs", "backup", "");
    const struct graph_node *db = graph_add_node(&graph, NODE_WORKLOAD, "shop", "db", "");
    graph_add_port(&graph, graph_edge(&graph, client, api, EDGE_LEGITIMATE), "TCP/80", 1, "");
    graph_add_port(&graph, graph_edge(&graph, api, db, EDGE_MISSING), "TCP/5432", 1, "");
    graph_add_port(&graph, graph_edge(&graph, job, db, EDGE_EXCESS), "all ports", 0, "");
}

static void add_hostile(void)
{
    struct graph_node *node = graph_add_node(&graph, NODE_WORKLOAD, HOSTILE, HOSTILE, HOSTILE);
    struct graph_edge *edge = graph_edge(&graph, node, node, EDGE_EXCESS);
    graph_add_member(node, HOSTILE);
    graph_add_port(&graph, edge, HOSTILE, 0, "");
    graph_cite_rule(edge, graph_add_rule(&graph, HOSTILE, HOSTILE, 7));
}

static void dot_groups_by_namespace_and_styles_each_kind(UNUSED void **state)
{
    add_shop();
    write_as(graph_write_dot);
    expect_part("label=\"shop\";\n    n0 [label=\"api\"];\n    n3 [label=\"db\"];\n  }\n");
    expect_part("\n  n1 [label=\"192.0.2.1\", shape=ellipse];\n");
    expect_part("n1 -> n0 [label=\"TCP/80\"];");
    expect_part("n0 -> n3 [label=\"missing: TCP/5432\", style=dashed");
    expect_part("n2 -> n3 [label=\"excess: all ports\", style=dotted");
}

static void mermaid_groups_by_namespace_and_styles_each_kind(UNUSED void **state)
{
    add_shop();
    write_as(graph_write_mermaid);
    assert_string_equal(text, "flowchart LR\n"
                              "  n1([\"192.0.2.1\"])\n"
                              "  subgraph g2[\"jobs\"]\n"
                              "    n2[\"backup\"]\n"
                              "    style n2 stroke-dasharray:4 3\n"
                              "  end\n"
                              "  subgraph g0[\"shop\"]\n"
                              "    n0[\"api\"]\n"
                              "    n3[\"db\"]\n"
                              "  end\n"
                              "  n1 -->|\"TCP/80\"| n0\n"
                              "  n0 ==x|\"missing: TCP/5432\"| n3\n"
                              "  linkStyle 1 stroke:#cf222e\n"
                              "  n2 -.-o|\"excess: all ports\"| n3\n"
                              "  linkStyle 2 stroke:#a86400,stroke-width:2px\n");
}

static void dot_escapes_users_text(UNUSED void **state)
{
#define IN_DOT "</script>\\\"\\\\N&amp;amp;#1;\\\\x0a\\\\xff\""
    add_hostile();
    write_as(graph_write_dot);
    expect_part("    label=\"" IN_DOT ";\n    n0 [label=\"" IN_DOT "];\n");
    expect_part("[label=\"excess: " IN_DOT ", ");
}

static void mermaid_escapes_users_text(UNUSED void **state)
{
#define IN_MERMAID "#60;/script#62;#34;#92;N#38;amp#59;#35;1#59;#92;x0a#92;xff\""
    add_hostile();
    graph_add_node(&graph, NODE_WORKLOAD, "", "direction TB", "");
    write_as(graph_write_mermaid);
    expect_part("subgraph g0[\"" IN_MERMAID "]\n    n0[\"" IN_MERMAID "]\n");
    expect_part("|\"excess: " IN_MERMAID "| n0");
    expect_part("subgraph g1[\"#32;\"]\n    n1[\"direction#32;TB\"]");
}

static void html_holds_users_text_only_as_json_without_markup(UNUSED void **state)
{
    add_hostile();
    write_as(graph_write_html);
    const char *start = strstr(text, DATA_START), *end = NULL;
    assert_non_null(start);
    start += strlen(DATA_START);
    cJSON *data = cJSON_ParseWithOpts(start, &end, false);
    assert_ptr_equal(strchr(start, '<'), end);
    const cJSON *rule = cJSON_GetArrayItem(cJSON_GetObjectItem(data, "rules"), 0);
    assert_string_equal(cJSON_GetStringValue(cJSON_GetObjectItem(rule, "file")),
                        "</script>\"\\N&amp;#1;\\x0a\\xff");
    cJSON_Delete(data);
}

static void an_edge_sums_its_ports_and_counts_those_beyond_its_list(UNUSED void **state)
{
    const struct graph_node *node = graph_add_node(&graph, NODE_WORKLOAD, "shop", "api", "");
    for (int i = 0; i < 200; i++) {
        AUTO_FREE char *name = xasprintf("TCP/%d", 1 + i % 100);
        graph_add_port(&graph, graph_edge(&graph, node, node, EDGE_LEGITIMATE), name, 5, "");
    }
    assert_int_equal(graph.edges.count, 1);
    assert_int_equal(graph.edges.items[0]->ports.count, GRAPH_MOST_LISTED);
    assert_int_equal(graph.edges.items[0]->ports.items[0].connections, 10);
    write_as(graph_write_dot);
    expect_part("\"TCP/1, TCP/2, TCP/3 and 97 more\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(dot_groups_by_namespace_and_styles_each_kind, forget),
        cmocka_unit_test_teardown(mermaid_groups_by_namespace_and_styles_each_kind, forget),
        cmocka_unit_test_teardown(dot_escapes_users_text, forget),
        cmocka_unit_test_teardown(mermaid_escapes_users_text, forget),
        cmocka_unit_test_teardown(html_holds_users_text_only_as_json_without_markup, forget),
        cmocka_unit_test_teardown(an_edge_sums_its_ports_and_counts_those_beyond_its_list, forget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
