#include "manifest/env_file.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/text.h"
#include "policy/sources.h"
#include "policy/syntax.h"

#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void skip_blanks(struct cursor *cursor)
{
    cursor->at += strspn(cursor->at, BLANKS);
}

// It may span lines. Returns whether the quote is closed.
static bool take_quoted(struct cursor *cursor, struct buffer *value)
{
    char quote = *cursor->at++;
    for (; *cursor->at && *cursor->at != quote; cursor->at++) {
        if (*cursor->at == '\\' &&
            (cursor->at[1] == quote || (quote == '"' && cursor->at[1] == '\\')))
            cursor->at++;
        cursor->line += *cursor->at == '\n';
        buffer_add(value, cursor->at, 1);
    }
    return *cursor->at;
}

// Up to the end of the line, or a comment that follows a blank.
static void take_bare(struct cursor *cursor, struct buffer *value)
{
    const char *start = cursor->at, *end = start;
    for (const char *at = start; *at && *at != '\n'; at++) {
        if (*at == '#' && isblank((unsigned char)at[-1]))
            break;
        if (!strchr(BLANKS, *at))
            end = at + 1;
    }
    buffer_add(value, start, end - start);
}

static int take_value(struct variables *variables, const struct origin *origin,
                      struct cursor *cursor, const char *name)
{
    AUTO(buffer_free) struct buffer written = {0};
    unsigned line = cursor->line;
    char first = *cursor->at;
    if (first != '"' && first != '\'')
        take_bare(cursor, &written);
    else if (!take_quoted(cursor, &written))
        return fail_at(origin, line, "the value of %.80s has no closing quote", name);
    AUTO_FREE char *text = buffer_take(&written);
    AUTO_FREE char *expanded = NULL;
    int err = first == '\'' ? 0 : variables_expand(variables, origin, line, text, &expanded);
    if (!err)
        variables_set(variables, name, expanded ?: text);
    return err;
}

static int take_line(struct variables *variables, const struct origin *origin,
                     struct cursor *cursor)
{
    skip_blanks(cursor);
    cursor->at = text_after(cursor->at, "export ") ?: cursor->at;
    skip_blanks(cursor);
    AUTO_FREE char *name = xstrndup(cursor->at, strcspn(cursor->at, BLANKS "\n=:#"));
    cursor->at += strlen(name);
    skip_blanks(cursor);
    // A name by itself leaves the variable to the environment.
    if (strchr("\n#", *cursor->at))
        return 0;
    if (!*name || !strchr("=:", *cursor->at))
        return fail_at(origin, cursor->line, "expected NAME=VALUE");
    cursor->at++;
    skip_blanks(cursor);
    return take_value(variables, origin, cursor, name);
}

int env_file_parse(struct variables *variables, const struct origin *origin, const char *text)
{
    struct cursor cursor = {.at = text_after(text, BYTE_ORDER_MARK) ?: text, .line = 1};
    for (; *cursor.at; cursor.line++) {
        int err = take_line(variables, origin, &cursor);
        if (err)
            return err;
        cursor.at = strchrnul(cursor.at, '\n');
        cursor.at += *cursor.at == '\n';
    }
    return 0;
}

int env_file_load(struct variables *variables, const char *folder, struct error *error)
{
    AUTO_FREE char *path = xasprintf("%s/.env", folder);
    struct stat status;
    // Python projects often have a folder of this name.
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return 0;
    AUTO(sources_free) source_list sources = {0};
    int err = sources_add_file(&sources, path, error);
    if (err)
        return err;
    const struct origin origin = {path, error};
    if (strlen(sources.items[0].text) != sources.items[0].size)
        return fail_at(&origin, 1, "not text in UTF-8");
    return env_file_parse(variables, &origin, sources.items[0].text);
}
