#include "platform/engine_memory.h"

#include "base/draft.h"
#include "base/log.h"
#include "base/text.h"
#include "platform/cgroup_tree.h"
#include "platform/json.h"
#include "platform/small_file.h"

#define FORMAT 1

static struct engine_memory parse(const cJSON *object)
{
    struct engine_memory memory = {0};
    const cJSON *item = NULL, *parent = json_member(object, "cgroupParent");
    cJSON_ArrayForEach(item, json_member(object, "bridges"))
        VEC_PUSH(memory.bridges, xstrdup(json_string(item)));
    cJSON_ArrayForEach(item, json_member(object, "innerSubnets")) {
        struct cidr subnet;
        if (cidr_parse(json_string(item), &subnet))
            VEC_PUSH(memory.inner_subnets, subnet);
    }
    memory.cgroup_parent = cgroup_clean_path(json_text(parent, "path"));
    memory.holds_only_containers = json_flag(parent, "holdsOnlyContainers");
    return memory;
}

static char *print(const struct engine_memory *memory)
{
    cJSON *object = must_allocate(cJSON_CreateObject());
    cJSON_AddNumberToObject(object, "format", FORMAT);
    cJSON *bridges = cJSON_AddArrayToObject(object, "bridges");
    VEC_EACH(name, memory->bridges)
        cJSON_AddItemToArray(bridges, cJSON_CreateString(*name));
    cJSON *subnets = cJSON_AddArrayToObject(object, "innerSubnets");
    VEC_EACH(subnet, memory->inner_subnets)
        cJSON_AddItemToArray(subnets, cJSON_CreateString(cidr_text(subnet).text));
    if (memory->cgroup_parent) {
        cJSON *parent = cJSON_AddObjectToObject(object, "cgroupParent");
        cJSON_AddStringToObject(parent, "path", memory->cgroup_parent);
        cJSON_AddBoolToObject(parent, "holdsOnlyContainers", memory->holds_only_containers);
    }
    AUTO_FREE char *line = must_allocate(cJSON_PrintUnformatted(object));
    cJSON_Delete(object);
    return xasprintf("%s\n", line);
}

struct engine_memory memory_file_open(struct memory_file *file, const char *state_dir)
{
    *file = (struct memory_file){.path = xasprintf("%s/" ENGINE_MEMORY_FILE, state_dir)};
    cJSON *object = small_file_json(file->path);
    double format = cJSON_GetNumberValue(json_member(object, "format"));
    file->is_newer = format > FORMAT;
    if (file->is_newer)
        log_warn("%s is from a newer Bastion, so it is neither read nor written", file->path);
    struct engine_memory memory = parse(format == FORMAT ? object : NULL);
    cJSON_Delete(object);
    file->text = print(&memory);
    return memory;
}

void memory_file_save(struct memory_file *file, const struct engine_memory *memory)
{
    AUTO_FREE char *text = print(memory);
    if (file->is_newer || text_equal(text, file->text))
        return;
    struct draft draft;
    struct error error;
    if (draft_write(&draft, file->path, text, &error) || draft_commit(&draft, &error))
        log_info("%s; the next start will have to wait for the engine", error.text);
    draft_discard(&draft);
    free(file->text);
    file->text = MOVE(text);
}

void memory_file_remove(struct memory_file *file)
{
    if (!file->is_newer)
        unlink(file->path);
}

void memory_file_close(struct memory_file *file)
{
    free(MOVE(file->path));
    free(MOVE(file->text));
}

void engine_memory_free(struct engine_memory *memory)
{
    string_list_free(&memory->bridges);
    VEC_FREE(memory->inner_subnets);
    free(MOVE(memory->cgroup_parent));
}
