// Any bytes are either refused with a message that names the file, or give objects that survive
// being stored. Read as manifests, a Compose file or its `.env`, they give a world that can be
// asked.
#include <assert.h>

#include "base/text.h"
#include "manifest/env_file.h"
#include "manifest/manifests.h"
#include "query/connectivity_report.h"

// A few bytes can ask for thousands of replicas, whose pairs would only slow the search.
#define MAX_ASKED_WORKLOADS 50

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

static void check_manifests(const source_list *sources)
{
    AUTO(manifests_free) struct manifests manifests = {0};
    struct error error = {0};
    if (manifests_read(&manifests, sources, NULL, &error)) {
        assert(text_after(error.text, "fuzz.yaml:"));
        return;
    }
    if (manifests.world.inventory->workloads.count > MAX_ASKED_WORKLOADS)
        return;
    AUTO(buffer_free) struct buffer out = {0};
    struct connectivity_options options = {.json = true, .external = true};
    connectivity_report(&manifests.world, &options, &out);
    cJSON *rows = cJSON_ParseWithLength(out.bytes, out.size);
    assert(cJSON_IsArray(rows));
    cJSON_Delete(rows);
}

static void check_env_file(const struct source_file *file)
{
    AUTO(string_list_free) string_list warnings = {0};
    AUTO(variables_free) struct variables variables = {.warnings = &warnings};
    AUTO_FREE char *text = xstrndup(file->text, file->size);
    struct error error = {0};
    if (env_file_parse(&variables, &(struct origin){".env", &error}, text))
        assert(text_after(error.text, ".env:"));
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
    check_manifests(&(source_list){&file, 1, 1});
    check_env_file(&file);
    return 0;
}
