// Any bytes are either refused with a message that names the file, or give objects that survive
// being stored.
#include <assert.h>

#include "base/text.h"
#include "policy/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_stored_form(const struct object *object)
{
    struct object *restored = NULL;
    struct error error;
    int err = policy_restore(object->document, object->file, object->line, &restored, &error);
    assert(!err && policy_same_content(object, restored));
    object_unref(restored);
    cJSON_Delete(policy_object_json(object));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source_file file = {"fuzz.yaml", (char *)data, size};
    struct reading reading = {0};
    struct error error = {0};
    if (policy_read(&(source_list){&file, 1, 1}, NULL, &reading, &error))
        assert(text_after(error.text, "fuzz.yaml:"));
    VEC_EACH(object, reading.objects)
        check_stored_form(*object);
    object_list_free(&reading.objects);
    return 0;
}
