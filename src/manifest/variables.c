#include "manifest/variables.h"

#include <ctype.h>

#include "base/buffer.h"
#include "policy/bounds.h"

// Variables that repeat each other could double in size at every step.
#define MAX_EXPANDED_SIZE 65536

struct expansion {
    const struct variables *variables;
    const struct origin *origin;
    unsigned line;
    const char *whole, *at;
};

const char *variables_get(const struct variables *variables, const char *name)
{
    return getenv(name) ?: table_get(&variables->from_file, name, strlen(name));
}

void variables_set(struct variables *variables, const char *name, const char *value)
{
    table_put_copy(&variables->from_file, name, strlen(name), value, strlen(value) + 1);
}

void variables_free(struct variables *variables)
{
    table_clear(&variables->from_file, free);
}

static char *take_name(struct expansion *expansion)
{
    const char *start = expansion->at;
    if (!isdigit((unsigned char)*start))
        while (isalnum((unsigned char)*expansion->at) || *expansion->at == '_')
            expansion->at++;
    return xstrndup(start, expansion->at - start);
}

// Here and below, `out` is NULL within a default that is not used.
static void add_value(const struct expansion *expansion, const char *name, struct buffer *out)
{
    if (!out)
        return;
    const char *value = variables_get(expansion->variables, name);
    if (value)
        buffer_text(out, value);
    else
        VEC_PUSH(*expansion->variables->warnings,
                 xasprintf("%s:%u: the variable %.80s is not set, so it is empty",
                           expansion->origin->file, expansion->line, name));
}

static int fail_malformed(const struct expansion *expansion)
{
    return fail_at(expansion->origin, expansion->line,
                   "\"%.80s\" has a malformed variable; write ${NAME}, ${NAME:-default}, or $$ "
                   "for a dollar sign",
                   expansion->whole);
}

static int expand(struct expansion *expansion, unsigned depth, struct buffer *out);

// What follows the name in ${NAME:-default}, ${NAME:+other}, ${NAME:?why} and those without colon.
static int expand_choice(struct expansion *expansion, const char *name, unsigned depth,
                         struct buffer *out)
{
    const char *value = variables_get(expansion->variables, name);
    bool needs_text = *expansion->at == ':', is_set = value && (*value || !needs_text);
    expansion->at += needs_text;
    char sign = *expansion->at;
    if (!sign || !strchr("-+?", sign))
        return fail_malformed(expansion);
    const char *word = ++expansion->at;
    bool uses_word = sign == '+' ? is_set : sign == '-' && !is_set;
    int err = expand(expansion, depth + 1, uses_word ? out : NULL);
    if (err || !out)
        return err;
    if (sign == '?' && !is_set)
        return fail_at(expansion->origin, expansion->line, "the variable %.80s needs a value%s%.*s",
                       name, expansion->at > word ? ": " : "", (int)(expansion->at - word), word);
    if (sign != '+' && is_set)
        buffer_text(out, value);
    return 0;
}

static int expand_braces(struct expansion *expansion, unsigned depth, struct buffer *out)
{
    AUTO_FREE char *name = take_name(expansion);
    if (!*name || depth == POLICY_MAX_DEPTH)
        return fail_malformed(expansion);
    int err = 0;
    if (*expansion->at == '}')
        add_value(expansion, name, out);
    else
        err = expand_choice(expansion, name, depth, out);
    if (err || *expansion->at != '}')
        return err ? err : fail_malformed(expansion);
    expansion->at++;
    return 0;
}

static int expand_dollar(struct expansion *expansion, unsigned depth, struct buffer *out)
{
    if (*expansion->at == '{') {
        expansion->at++;
        return expand_braces(expansion, depth, out);
    }
    AUTO_FREE char *name = take_name(expansion);
    if (*name) {
        add_value(expansion, name, out);
        return 0;
    }
    expansion->at += *expansion->at == '$';
    if (out)
        buffer_text(out, "$");
    return 0;
}

// Goes to the end of the text, or of the braces that it is in.
static int expand(struct expansion *expansion, unsigned depth, struct buffer *out)
{
    int err = 0;
    while (!err && *expansion->at && !(depth && *expansion->at == '}')) {
        char next = *expansion->at++;
        if (next == '$')
            err = expand_dollar(expansion, depth, out);
        else if (out)
            buffer_add(out, &next, 1);
        if (!err && out && out->size > MAX_EXPANDED_SIZE)
            err = fail_at(expansion->origin, expansion->line,
                          "too long: the limit for a value is %d bytes", MAX_EXPANDED_SIZE);
    }
    return err;
}

int variables_expand(const struct variables *variables, const struct origin *origin, unsigned line,
                     const char *text, char **result)
{
    AUTO(buffer_free) struct buffer out = {0};
    int err = expand(&(struct expansion){variables, origin, line, text, text}, 0, &out);
    if (!err)
        *result = buffer_take(&out);
    return err;
}
