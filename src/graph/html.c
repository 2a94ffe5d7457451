#include <assert.h>
#include <sha2.h>

#include "graph/formats.h"
#include "graph/page.h"

static const char *const node_kind_names[] = {
    [NODE_WORKLOAD] = "workload",
    [NODE_GONE] = "gone",
    [NODE_OUTSIDE] = "outside",
    [NODE_SET] = "set",
};

static void add_base64(struct buffer *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = at; i < at + 3; i++)
            bits = bits << 8 | (i < size ? bytes[i] : 0);
        for (size_t i = 0; i < 4; i++)
            buffer_add(out, at + i <= size ? &digits[bits >> (18 - 6 * i) & 63] : "=", 1);
    }
}

static void add_permission(struct buffer *out, const char *directive, const char *source)
{
    SHA2_CTX context;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256Init(&context);
    SHA256Update(&context, (const uint8_t *)source, strlen(source));
    SHA256Final(digest, &context);
    buffer_printf(out, "; %s 'sha256-", directive);
    add_base64(out, digest, sizeof(digest));
    buffer_text(out, "'");
}

// The page may run its own script and use its own style, and nothing else.
static void add_policy(struct buffer *out)
{
    buffer_text(out, "default-src 'none'; base-uri 'none'; form-action 'none'; "
                     "require-trusted-types-for 'script'");
    add_permission(out, "style-src", graph_page_style);
    add_permission(out, "script-src", graph_page_script);
}

static void add_text(struct buffer *out, const char *before, const char *text)
{
    buffer_text(out, before);
    if (text)
        buffer_json_string(out, text);
    else
        buffer_text(out, "null");
}

static void add_number(struct buffer *out, const char *before, uint64_t number)
{
    buffer_text(out, before);
    buffer_number(out, number);
}

static void add_texts(struct buffer *out, const char *before, const string_list *texts)
{
    buffer_text(out, before);
    buffer_text(out, "[");
    VEC_EACH(text, *texts)
        add_text(out, text == texts->items ? "" : ",", *text);
    buffer_text(out, "]");
}

static void add_node(struct buffer *out, const struct graph_node *node)
{
    add_text(out, "\n{\"kind\":", node_kind_names[node->kind]);
    add_text(out, ",\"namespace\":", node->namespace);
    add_text(out, ",\"name\":", node->name);
    add_text(out, ",\"note\":", node->note);
    add_texts(out, ",\"labels\":", &node->labels);
    add_texts(out, ",\"members\":", &node->members);
    add_number(out, ",\"moreMembers\":", node->more_members);
    buffer_text(out, "}");
}

static void add_edge(struct buffer *out, const struct graph_edge *edge)
{
    add_text(out, "\n{\"kind\":", edge_kind_name(edge->kind));
    add_number(out, ",\"from\":", edge->from->number);
    add_number(out, ",\"to\":", edge->to->number);
    buffer_text(out, ",\"ports\":[");
    VEC_EACH(port, edge->ports) {
        add_text(out, port == edge->ports.items ? "[" : ",[", port->name);
        add_number(out, ",", port->connections);
        add_text(out, ",", port->note);
        buffer_text(out, "]");
    }
    add_number(out, "],\"morePorts\":", edge->more_ports);
    buffer_text(out, ",\"rules\":[");
    VEC_EACH(rule, edge->rules)
        add_number(out, rule == edge->rules.items ? "" : ",", *rule);
    buffer_text(out, "]}");
}

static void add_rule(struct buffer *out, const struct graph_rule *rule)
{
    add_text(out, "\n{\"title\":", rule->title);
    add_text(out, ",\"file\":", rule->file);
    add_number(out, ",\"line\":", rule->line);
    buffer_text(out, "}");
}

static char *json_of(const struct graph *graph)
{
    struct buffer out = {0};
    add_text(&out, "{\"caption\":", graph->caption);
    buffer_text(&out, ",\"nodes\":[");
    VEC_EACH(node, graph->nodes) {
        buffer_text(&out, node == graph->nodes.items ? "" : ",");
        add_node(&out, *node);
    }
    buffer_text(&out, "],\"edges\":[");
    VEC_EACH(edge, graph->edges) {
        buffer_text(&out, edge == graph->edges.items ? "" : ",");
        add_edge(&out, *edge);
    }
    buffer_text(&out, "],\"rules\":[");
    VEC_EACH(rule, graph->rules) {
        buffer_text(&out, rule == graph->rules.items ? "" : ",");
        add_rule(&out, rule);
    }
    buffer_text(&out, "]}");
    return buffer_take(&out);
}

// Inside a script element only '<' means anything to HTML, and JSON has it only in strings.
static void add_data(struct buffer *out, const struct graph *graph)
{
    AUTO_FREE char *json = json_of(graph);
    const char *rest = json;
    for (const char *bracket; (bracket = strchr(rest, '<')); rest = bracket + 1) {
        buffer_add(out, rest, bracket - rest);
        buffer_text(out, "\\u003c");
    }
    buffer_text(out, rest);
}

// Copies the template as far as the mark, and returns what follows that.
static const char *add_until(struct buffer *out, const char *template, const char *mark)
{
    const char *found = strstr(template, mark);
    assert(found);
    buffer_add(out, template, found - template);
    return found + strlen(mark);
}

void graph_write_html(struct buffer *out, const struct graph *graph)
{
    const char *rest = add_until(out, graph_page_html, "@POLICY@");
    add_policy(out);
    rest = add_until(out, rest, "@STYLE@");
    buffer_text(out, graph_page_style);
    rest = add_until(out, rest, "@DATA@");
    add_data(out, graph);
    rest = add_until(out, rest, "@SCRIPT@");
    buffer_text(out, graph_page_script);
    buffer_text(out, rest);
}
