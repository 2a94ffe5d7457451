// Takes the place of yaml.c in a build without libyaml. It gets what the JSON parser left.
#include <ctype.h>

#include "policy/fields.h"
#include "policy/syntax.h"

int yaml_parse_stream(struct tree *tree, struct cursor cursor, UNUSED struct document_sink sink)
{
    for (; cursor.at < cursor.end && isspace((unsigned char)*cursor.at); cursor.at++)
        cursor.line += *cursor.at == '\n';
    if (cursor.at == cursor.end)
        return 0;

    // This moves the cursor to the line of the mistake.
    struct node ignored;
    if (*cursor.at == '{')
        json_parse_value(tree, &cursor, &ignored);
    return fail_at(&tree->origin, cursor.line,
                   "not a JSON object, and this build reads no YAML (BASTION_YAML=OFF)");
}
