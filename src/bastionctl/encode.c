#include "bastionctl/encode.h"

#include <inttypes.h>

struct field {
    enum field_tag tag;
    const char *value;
    size_t size;
};

typedef VEC(struct field) field_list;

static void add_text(field_list *fields, enum field_tag tag, const char *text)
{
    VEC_PUSH(*fields, (struct field){tag, text, strlen(text)});
}

static field_list list_fields(const struct command *command, const source_list *files)
{
    field_list fields = {0};
    add_text(&fields, FIELD_VERB, command->verb->name);
    VEC_EACH(argument, command->arguments)
        add_text(&fields, FIELD_ARGUMENT, *argument);
    for (int id = 0; id < OPTION_COUNT; id++)
        if (command_has(command, id) && option_specs[id].field)
            add_text(&fields, option_specs[id].field, command->values[id] ?: "");
    VEC_EACH(file, *files) {
        add_text(&fields, FIELD_FILE_NAME, file->name);
        VEC_PUSH(fields, (struct field){FIELD_FILE_TEXT, file->text, file->size});
    }
    return fields;
}

static int frame(const field_list *fields, struct encoded_request *request, struct error *error)
{
    size_t size = 0;
    VEC_EACH(field, *fields)
        size += sizeof(struct field_header) + field->size + 1;
    if (size > REQUEST_MAX_SIZE)
        return fail(error, -E2BIG, "the files are too large together: the limit is %u MiB",
                    REQUEST_MAX_MIB);

    struct request_header header = {PROTOCOL_MAGIC, PROTOCOL_VERSION, size};
    request->size = sizeof(header) + size;
    request->bytes = xcalloc(1, request->size);
    char *next = mempcpy(request->bytes, &header, sizeof(header));
    VEC_EACH(field, *fields) {
        struct field_header start = {field->tag, field->size};
        next = mempcpy(next, &start, sizeof(start));
        if (field->size)
            memcpy(next, field->value, field->size);
        next += field->size + 1;
    }
    return 0;
}

int request_encode(const struct command *command, const source_list *files, uint64_t wait_ms,
                   struct encoded_request *request, struct error *error)
{
    field_list fields = list_fields(command, files);
    AUTO_FREE char *wait = xasprintf("%" PRIu64, wait_ms);
    if (wait_ms)
        add_text(&fields, FIELD_WAIT_MS, wait);
    AUTO_FREE char *since = xasprintf("%lu", command->since_seconds);
    if (command->since_seconds)
        add_text(&fields, FIELD_SINCE, since);
    int err = frame(&fields, request, error);
    VEC_FREE(fields);
    return err;
}
