// The framing of requests, with seeded random ones that arrive in random pieces.
#include "unit/control/harness.h"

#include "control/request.h"

#define ROUNDS 2000

static unsigned short seed[3] = {1, 2, 3};

static size_t below(size_t bound)
{
    return (size_t)nrand48(seed) % bound;
}

enum outcome {
    WHOLE,
    UNFINISHED,
    REFUSED,
};

static struct error error;

static enum outcome feed(struct request *request, const byte_list *wire, size_t largest_piece)
{
    for (size_t at = 0; at < wire->count && request_space(request).iov_len;) {
        struct iovec space = request_space(request);
        size_t count = 1 + below(largest_piece);
        count = count < space.iov_len ? count : space.iov_len;
        count = count < wire->count - at ? count : wire->count - at;
        memcpy(space.iov_base, wire->items + at, count);
        at += count;
        if (request_advance(request, count, &error))
            return REFUSED;
    }
    return request_space(request).iov_len ? UNFINISHED : WHOLE;
}

struct sample {
    char texts[4][64];
    size_t sizes[4];
    unsigned file_count, argument_count;
    bool dry_run, has_namespace;
};

static byte_list make_sample(struct sample *sample)
{
    *sample = (struct sample){0};
    sample->file_count = below(ARRAY_SIZE(sample->texts) + 1);
    sample->argument_count = below(REQUEST_MAX_ARGUMENTS + 1);
    sample->dry_run = below(2);
    sample->has_namespace = below(2);

    byte_list wire = {0};
    wire_add_text(&wire, FIELD_VERB, "apply");
    for (unsigned i = 0; i < sample->argument_count; i++)
        wire_add_text(&wire, FIELD_ARGUMENT, &"abc"[i % 3]);
    for (unsigned i = 0; i < sample->file_count; i++) {
        sample->sizes[i] = below(sizeof(sample->texts[i]));
        for (size_t at = 0; at < sample->sizes[i]; at++)
            sample->texts[i][at] = (char)(below(2) * below(256));
        wire_add_text(&wire, FIELD_FILE_NAME, &"wxyz"[i]);
        wire_add(&wire, FIELD_FILE_TEXT, sample->texts[i], sample->sizes[i]);
    }
    if (sample->dry_run)
        wire_add_text(&wire, FIELD_DRY_RUN, "");
    if (sample->has_namespace)
        wire_add_text(&wire, FIELD_NAMESPACE, "shop");
    return wire;
}

static void any_split_gives_what_was_sent(UNUSED void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct sample sample;
        byte_list wire = make_sample(&sample);
        AUTO(request_free) struct request request = {0};
        assert_int_equal(feed(&request, &wire, 1 + below(100)), WHOLE);
        VEC_FREE(wire);

        assert_string_equal(request.verb, "apply");
        assert_int_equal(request.dry_run, sample.dry_run);
        assert_int_equal(request.namespace != NULL, sample.has_namespace);
        assert_int_equal(request.argument_count, sample.argument_count);
        for (unsigned i = 0; i < sample.argument_count; i++)
            assert_string_equal(request.arguments[i], &"abc"[i % 3]);
        assert_int_equal(request.files.count, sample.file_count);
        for (unsigned i = 0; i < request.files.count; i++) {
            assert_string_equal(request.files.items[i].name, &"wxyz"[i]);
            assert_int_equal(request.files.items[i].size, sample.sizes[i]);
            assert_memory_equal(request.files.items[i].text, sample.texts[i], sample.sizes[i]);
        }
    }
}

// Or an `apply` whose sender died could lose its last file, or its --dry-run.
static void no_prefix_passes_for_a_request(UNUSED void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct sample sample;
        byte_list wire = make_sample(&sample);
        wire.count = below(wire.count);
        AUTO(request_free) struct request request = {0};
        assert_int_equal(feed(&request, &wire, 100), UNFINISHED);
        VEC_FREE(wire);
    }
}

static void damage_has_one_outcome_however_it_arrives(UNUSED void **state)
{
    unsigned outcomes[REFUSED + 1] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        struct sample sample;
        byte_list wire = make_sample(&sample);
        size_t at = below(wire.count);
        wire.items[at] = (char)below(256);
        AUTO(request_free) struct request bytewise = {0}, at_once = {0};
        enum outcome outcome = feed(&bytewise, &wire, 1);
        assert_int_equal(feed(&at_once, &wire, 100000), outcome);
        VEC_FREE(wire);

        outcomes[outcome]++;
        if (outcome == WHOLE)
            VEC_EACH(file, at_once.files)
                assert_true(file->text + file->size < at_once.body + at_once.header.size);
    }
    assert_true(outcomes[WHOLE] && outcomes[UNFINISHED] && outcomes[REFUSED]);
}

static void assert_refused(byte_list *wire, const char *why)
{
    AUTO(request_free) struct request request = {0};
    assert_int_equal(feed(&request, wire, 4096), REFUSED);
    assert_has(error.text, why);
    VEC_FREE(*wire);
}

static void fields_that_make_no_sense_are_refused(UNUSED void **state)
{
    static const struct {
        uint32_t tag, repeats;
        const char *value;
        size_t size;
        const char *why;
    } cases[] = {
        {99, 1, "", 0, "unknown field 99"},
        {FIELD_FILE_NAME, 1, "a", 1, "no text"},
        {FIELD_FILE_NAME, 2, "a", 1, "together"},
        {FIELD_FILE_TEXT, 1, "a", 1, "together"},
        {FIELD_NAMESPACE, 1, "a\0b", 3, "NUL"},
        {FIELD_WAIT_MS, 1, "-1", 2, "time"},
        {FIELD_ARGUMENT, REQUEST_MAX_ARGUMENTS + 1, "a", 1, "too many"},
        {FIELD_DRY_RUN, 1, "", 0, "no verb"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        byte_list wire = {0};
        for (uint32_t n = 0; n < cases[i].repeats; n++)
            wire_add(&wire, cases[i].tag, cases[i].value, cases[i].size);
        assert_refused(&wire, cases[i].why);
    }
}

static void a_bad_header_is_refused_without_its_body(UNUSED void **state)
{
    static const struct {
        struct request_header header;
        uint32_t sent;
        const char *why;
    } cases[] = {
        {{~PROTOCOL_MAGIC}, 1, "protocol"},
        {{PROTOCOL_MAGIC, PROTOCOL_VERSION + 1, 100}, sizeof(struct request_header), "version 2"},
        {{PROTOCOL_MAGIC, PROTOCOL_VERSION, REQUEST_MAX_SIZE + 1},
         sizeof(struct request_header),
         "too large"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        byte_list wire = {xmemdup(&cases[i].header, cases[i].sent), cases[i].sent};
        assert_refused(&wire, cases[i].why);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_split_gives_what_was_sent),
        cmocka_unit_test(no_prefix_passes_for_a_request),
        cmocka_unit_test(damage_has_one_outcome_however_it_arrives),
        cmocka_unit_test(fields_that_make_no_sense_are_refused),
        cmocka_unit_test(a_bad_header_is_refused_without_its_body),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
