#include "advise/yaml_writer.h"

#include <strings.h>

#include "base/ip.h"
#include "base/text.h"

#define INDENT 2
#define LOWER_CASE ('a' - 'A')

static void add_escaped(struct buffer *out, const char *text, const char *special)
{
    while (*text) {
        unsigned code =
            (unsigned char)*text <= '~' ? (unsigned char)*text++ : text_next_character(&text);
        if (code > 0xffff)
            buffer_printf(out, "\\U%08x", code);
        else if (code < ' ' || code > '~')
            buffer_printf(out, "\\u%04x", code);
        else if (strchr(special, (int)code))
            buffer_add(out, (char[]){'\\', (char)code}, 2);
        else
            buffer_add(out, (char[]){(char)code}, 1);
    }
}

void yaml_add_comment(struct buffer *out, const char *text)
{
    buffer_text(out, *text ? "# " : "#");
    add_escaped(out, text, "");
    buffer_text(out, "\n");
}

static bool is_letter(char byte)
{
    return (byte | LOWER_CASE) >= 'a' && (byte | LOWER_CASE) <= 'z';
}

// Whether every YAML reader takes it for a string as it stands.
static bool is_plain(const char *text)
{
    static const char *const typed[] = {"y",   "n",    "yes",   "no",  "on",
                                        "off", "true", "false", "null"};
    for (const char *at = text; *at; at++)
        if (!is_letter(*at) && (*at < '-' || *at > '9') && *at != '_') // also - . / and digits
            return false;
    for (size_t i = 0; i < ARRAY_SIZE(typed); i++)
        if ((*text | LOWER_CASE) == *typed[i] && strcasecmp(text, typed[i]) == 0)
            return false;
    return is_letter(*text) || cidr_parse(text, &(struct cidr){0});
}

static void add_string(struct buffer *out, const char *text)
{
    if (is_plain(text)) {
        buffer_text(out, text);
        return;
    }
    buffer_text(out, "\"");
    add_escaped(out, text, "\"\\");
    buffer_text(out, "\"");
}

// Also takes a mapping or a list that is empty.
static void add_scalar(struct buffer *out, const cJSON *value)
{
    if (cJSON_IsString(value))
        add_string(out, value->valuestring);
    else if (cJSON_IsNumber(value))
        buffer_number(out, value->valueint);
    else if (cJSON_IsBool(value))
        buffer_text(out, cJSON_IsTrue(value) ? "true" : "false");
    else
        buffer_text(out, cJSON_IsArray(value) ? "[]" : "{}");
}

static void end_line(struct buffer *out, const char *comment)
{
    buffer_text(out, comment ? "  " : "\n");
    if (comment)
        yaml_add_comment(out, comment);
}

// The first line has its indentation already.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the objects that this module builds
static void add_members(struct buffer *out, const cJSON *parent, int indent)
{
    const char *comment = NULL;
    int margin = 0;
    for (const cJSON *member = parent->child; member; member = member->next) {
        if (member->string && text_equal(member->string, YAML_COMMENT)) {
            comment = member->valuestring;
            continue;
        }
        buffer_spaces(out, margin);
        margin = indent;
        if (member->string)
            add_string(out, member->string);
        buffer_text(out, member->string ? ":" : "-");
        if (!member->child) {
            buffer_text(out, " ");
            add_scalar(out, member);
            end_line(out, MOVE(comment));
            continue;
        }
        if (member->string)
            end_line(out, MOVE(comment));
        buffer_spaces(out, member->string ? indent + INDENT : 1);
        add_members(out, member, indent + INDENT);
    }
}

void yaml_add_mapping(struct buffer *out, const cJSON *mapping)
{
    add_members(out, mapping, 0);
}
