#include "bastionctl/offline.h"

#include "base/log.h"
#include "base/text.h"
#include "bastionctl/files.h"
#include "bastionctl/output.h"
#include "manifest/manifests.h"
#include "query/connectivity_report.h"
#include "query/explanation.h"

#define MAX_WARNINGS 10U

int offline_check_usage(struct command *command, struct error *error)
{
    if (command_has(command, OPTION_MODE) && !command->files.count)
        return fail(error, -EINVAL, "--mode needs -f; the daemon answers in its own mode");
    return 0;
}

static int load(const struct command *command, struct manifests *manifests, struct error *error)
{
    AUTO(sources_free) source_list sources = {0};
    int err = files_load(command, &sources, error);
    err = err ? err : manifests_read(manifests, &sources, command->namespace, error);
    if (err)
        return err;
    // Or a check in CI would pass for want of anything to check.
    if (!manifests->world.inventory->workloads.count)
        return fail(error, -ENOENT,
                    "these files describe no workload; add manifests or a Compose file with -f");
    const string_list *warnings = &manifests->warnings;
    for (uint32_t i = 0; i < warnings->count && i < MAX_WARNINGS; i++)
        log_warn("%s", warnings->items[i]);
    if (warnings->count > MAX_WARNINGS)
        log_warn("and %u more", warnings->count - MAX_WARNINGS);
    const char *mode = command->values[OPTION_MODE];
    if (mode && text_equal(mode, mode_name(MODE_STRICT)))
        manifests->world.mode = MODE_STRICT;
    return 0;
}

enum exit_status offline_explain(const struct command *command, cJSON *rows, struct error *error)
{
    AUTO(manifests_free) struct manifests manifests = {0};
    if (load(command, &manifests, error))
        return STATUS_BAD_INPUT;
    struct query_scope scope = {&manifests.world, &manifests.services, command->namespace};
    cJSON *row = NULL;
    enum exit_status status = explanation_make(&scope, command->arguments.items, &row, error);
    if (row)
        cJSON_AddItemToArray(rows, row);
    return status;
}

static bool has_workload_in(const struct world *world, const char *namespace)
{
    VEC_EACH(workload, world->inventory->workloads)
        if (text_equal((*workload)->namespace, namespace))
            return true;
    return false;
}

enum exit_status offline_connectivity(const struct command *command, UNUSED cJSON *rows,
                                      struct error *error)
{
    AUTO(manifests_free) struct manifests manifests = {0};
    if (load(command, &manifests, error))
        return STATUS_BAD_INPUT;
    if (command->namespace && !has_workload_in(&manifests.world, command->namespace))
        return fail(error, STATUS_BAD_INPUT, "these files have no workload in the namespace '%s'",
                    command->namespace);
    struct connectivity_options options = {command->namespace, command_has(command, OPTION_JSON),
                                           command_has(command, OPTION_EXTERNAL), print_buffer};
    AUTO(buffer_free) struct buffer rest = {0};
    connectivity_report(&manifests.world, &options, &rest);
    print_buffer(&rest);
    return STATUS_YES;
}
