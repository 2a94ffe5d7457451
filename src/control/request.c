#include "control/request.h"

#include "base/text.h"

static int malformed(struct error *error, const char *why)
{
    return fail(error, -EBADMSG, "malformed request: %s", why);
}

static bool awaits_file_text(const struct request *request)
{
    return request->files.count && !request->files.items[request->files.count - 1].text;
}

static int take_field(struct request *request, struct field_header field, char *value,
                      struct error *error)
{
    if (awaits_file_text(request) != (field.tag == FIELD_FILE_TEXT))
        return malformed(error, "a file's name and text must come together");
    if (field.tag != FIELD_FILE_TEXT && strlen(value) != field.size)
        return malformed(error, "a NUL in a text field");

    switch (field.tag) {
    case FIELD_VERB:
        request->verb = value;
        return 0;
    case FIELD_ARGUMENT:
        if (request->argument_count == REQUEST_MAX_ARGUMENTS)
            return malformed(error, "too many arguments");
        request->arguments[request->argument_count++] = value;
        return 0;
    case FIELD_NAMESPACE:
        request->namespace = value;
        return 0;
    case FIELD_FILE_NAME:
        if (request->files.count == REQUEST_MAX_FILES)
            return fail(error, -E2BIG, "too many files: the limit is %u", REQUEST_MAX_FILES);
        VEC_PUSH(request->files, (struct source_file){.name = value});
        return 0;
    case FIELD_FILE_TEXT:
        request->files.items[request->files.count - 1].text = value;
        request->files.items[request->files.count - 1].size = field.size;
        return 0;
    case FIELD_WAIT_MS:
        if (!text_to_number(value, REQUEST_MAX_WAIT_SECONDS * 1000UL, &request->wait_ms))
            return malformed(error, "a bad time to wait");
        return 0;
    case FIELD_DRY_RUN:
        request->dry_run = true;
        return 0;
    case FIELD_FOLLOW:
        request->follow = true;
        return 0;
    case FIELD_SINCE:
        if (!text_to_number(value, REQUEST_MAX_SINCE_SECONDS, &request->since_seconds))
            return malformed(error, "a bad age");
        return 0;
    case FIELD_VERDICT:
        request->verdict = value;
        return 0;
    case FIELD_FORMAT:
        request->format = value;
        return 0;
    case FIELD_JSON:
        request->json = true;
        return 0;
    case FIELD_DENIED:
        request->denied = true;
        return 0;
    case FIELD_GENERATE:
        request->generate = true;
        return 0;
    case FIELD_EXTERNAL:
        request->external = true;
        return 0;
    case FIELD_LIFT:
        request->lift = true;
        return 0;
    default:
        return fail(error, -EBADMSG, "unknown field %u in the request: is bastiond out of date?",
                    field.tag);
    }
}

static int take_fields(struct request *request, struct error *error)
{
    char *next = request->body;
    for (size_t left = request->header.size; left;) {
        struct field_header field;
        if (left < sizeof(field))
            return malformed(error, "a field is cut short");
        memcpy(&field, next, sizeof(field));
        char *value = next + sizeof(field);
        left -= sizeof(field);
        if (field.size >= left || value[field.size] != '\0')
            return malformed(error, "a field is cut short");

        int err = take_field(request, field, value, error);
        if (err)
            return err;
        next = value + field.size + 1;
        left -= field.size + 1;
    }
    if (awaits_file_text(request))
        return malformed(error, "a file has no text");
    return request->verb ? 0 : malformed(error, "no verb");
}

static int take_header(struct request *request, struct error *error)
{
    if (request->header.version != PROTOCOL_VERSION)
        return fail(error, -EPROTONOSUPPORT,
                    "the client speaks protocol version %u, and bastiond " BASTION_VERSION
                    " speaks %u: use the bastionctl that came with it, or restart it",
                    request->header.version, PROTOCOL_VERSION);
    if (request->header.size > REQUEST_MAX_SIZE)
        return fail(error, -E2BIG, "the request is too large: the limit is %u MiB",
                    REQUEST_MAX_MIB);
    request->body = xcalloc(1, request->header.size);
    return 0;
}

struct iovec request_space(struct request *request)
{
    if (!request->body)
        return (struct iovec){(char *)&request->header + request->received,
                              sizeof(request->header) - request->received};
    size_t filled = request->received - sizeof(request->header);
    return (struct iovec){request->body + filled, request->header.size - filled};
}

// Garbage is refused at its first byte, not when a whole header of it has come.
static bool may_be_ours(const struct request *request)
{
    const uint32_t magic = PROTOCOL_MAGIC;
    size_t known = request->received < sizeof(magic) ? request->received : sizeof(magic);
    return memcmp(&request->header.magic, &magic, known) == 0;
}

int request_advance(struct request *request, size_t count, struct error *error)
{
    request->received += count;
    if (!may_be_ours(request))
        return malformed(error, "this socket speaks only bastionctl's protocol");
    if (request->received < sizeof(request->header))
        return 0;
    if (!request->body) {
        int err = take_header(request, error);
        if (err)
            return err;
    }
    return request_space(request).iov_len ? 0 : take_fields(request, error);
}

void request_free(struct request *request)
{
    VEC_FREE(request->files);
    free(request->body);
    *request = (struct request){0};
}
