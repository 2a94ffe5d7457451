#include "bastionctl/files.h"

int files_load(const struct command *command, source_list *sources, struct error *error)
{
    VEC_EACH(path, command->files) {
        int err = sources_load(sources, *path, error);
        if (err)
            return err;
    }
    return 0;
}

enum exit_status files_check(const struct command *command, cJSON *rows, struct error *error)
{
    AUTO(sources_free) source_list sources = {0};
    struct reading reading = {0};
    if (files_load(command, &sources, error) ||
        policy_read(&sources, command->namespace, &reading, error))
        return STATUS_BAD_INPUT;

    cJSON *row = cJSON_CreateObject();
    cJSON_AddNumberToObject(row, "files", sources.count);
    cJSON_AddNumberToObject(row, "objects", reading.objects.count);
    cJSON_AddNumberToObject(row, "skipped", reading.skipped);
    cJSON_AddItemToArray(rows, row);
    object_list_free(&reading.objects);
    return STATUS_YES;
}
