#include "support.h"

void reading_free(struct reading *reading)
{
    object_list_free(&reading->objects);
}

void release_object(struct object **object)
{
    object_unref(*object);
}

int read_bytes(const char *text, size_t size, struct reading *reading, struct error *error)
{
    // An exact copy, so that a sanitizer sees any read beyond the end.
    AUTO(sources_free) source_list sources = {0};
    VEC_PUSH(sources, (struct source_file){xstrdup("p.yaml"), xmemdup(text, size), size});
    return policy_read(&sources, NULL, reading, error);
}

struct reading must_read(const char *text)
{
    struct reading reading = {0};
    struct error error = {0};
    assert_ok(read_bytes(text, strlen(text), &reading, &error), &error);
    assert_string_equal(error.text, "");
    return reading;
}

struct object *must_read_one(const char *text)
{
    AUTO_READING reading = must_read(text);
    require(reading.objects.count == 1);
    return object_ref(reading.objects.items[0]);
}

void assert_refused(const char *text, const char *message)
{
    AUTO_READING reading = {0};
    struct error error = {"accepted"};
    int err = read_bytes(text, strlen(text), &reading, &error);
    assert_holds(error.text, message);
    assert_true(err < 0);
    assert_int_equal(reading.objects.count, 0);
}

void assert_all_refused(const char *head, const struct refusal_case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *text = xasprintf("%s%s", head, cases[i].text);
        assert_refused(text, cases[i].message);
    }
}
