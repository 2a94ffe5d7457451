#include "bastionctl/output.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "base/vec.h"

#define COLUMN_GAP 2
// A longer cell pushes the rest of its own row aside, and leaves the other rows as they are.
#define MAX_COLUMN_WIDTH 60

void print_line(const char *format, ...)
{
    AUTO_FREE char *line = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    AUTO_FREE char *printable = text_printable(must_allocate(length < 0 ? NULL : line));
    printf("%s\n", printable);
}

void print_buffer(const struct buffer *text)
{
    if (text->size)
        (void)fwrite(text->bytes, 1, text->size, stdout);
}

void print_json(const cJSON *value)
{
    AUTO_FREE char *json = must_allocate(cJSON_Print(value));
    AUTO(buffer_free) struct buffer ascii = {0};
    buffer_ascii_json(&ascii, json);
    buffer_text(&ascii, "\n");
    print_buffer(&ascii);
}

static char *join_strings(const cJSON *array)
{
    size_t size = 1;
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, array)
        size += cJSON_IsString(item) ? strlen(item->valuestring) + 1 : 0;
    char *joined = xcalloc(size, 1), *end = joined;
    cJSON_ArrayForEach(item, array)
        if (cJSON_IsString(item))
            end = stpcpy(stpcpy(end, end == joined ? "" : ","), item->valuestring);
    return joined;
}

// The title if `row` is NULL. Empty if the row has no such value.
static char *cell_text(const struct column *column, const cJSON *row)
{
    if (!row)
        return xstrdup(column->title);
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(row, column->key);
    if (cJSON_IsNumber(value))
        return xasprintf("%.0f", value->valuedouble);
    if (cJSON_IsString(value))
        return text_printable(value->valuestring);
    AUTO_FREE char *joined = join_strings(value);
    return text_printable(joined);
}

// A column of width 0 is left out.
static void print_row(const struct column *columns, const int *widths, const cJSON *row)
{
    int padding = 0;
    for (size_t i = 0; columns[i].title; i++) {
        if (!widths[i])
            continue;
        AUTO_FREE char *text = cell_text(&columns[i], row);
        const char *shown = *text ? text : "-";
        printf("%*s%s", padding, "", shown);
        int spare = widths[i] - text_width(shown);
        padding = (spare > 0 ? spare : 0) + COLUMN_GAP;
    }
    putchar('\n');
}

static int column_width(const struct column *column, const cJSON *rows)
{
    int widest = 0, title_width = text_width(column->title);
    const cJSON *row = NULL;
    cJSON_ArrayForEach(row, rows) {
        AUTO_FREE char *text = cell_text(column, row);
        int width = text_width(text);
        widest = width > widest ? width : widest;
    }
    if (!widest && column->optional)
        return 0;
    widest = widest > title_width ? widest : title_width;
    return widest < MAX_COLUMN_WIDTH ? widest : MAX_COLUMN_WIDTH;
}

void print_table(const struct table_layout *layout, const cJSON *rows)
{
    if (!rows->child) {
        print_line("%s", layout->if_empty);
        return;
    }
    int widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; layout->columns[i].title; i++)
        widths[i] = column_width(&layout->columns[i], rows);
    print_row(layout->columns, widths, NULL);
    const cJSON *row = NULL;
    cJSON_ArrayForEach(row, rows)
        print_row(layout->columns, widths, row);
}

int output_flush(struct error *error)
{
    if (fflush(stdout) || ferror(stdout))
        return fail_errno(error, "cannot write to standard output");
    return 0;
}
