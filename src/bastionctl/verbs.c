// The one table from which parsing, dispatch and help all work.
#include "bastionctl/command.h"
#include "bastionctl/files.h"
#include "bastionctl/views.h"

static int prepare_delete(struct command *command, struct error *error)
{
    if (command->arguments.count != (command->files.count ? 0 : 2))
        return fail(error, -EINVAL, "delete needs either -f PATH, or KIND and NAME");
    return 0;
}

static int prepare_flows(struct command *command, UNUSED struct error *error)
{
    VEC_PUSH(command->arguments, "denied");
    return 0;
}

const struct verb verbs[] = {
    {
        .name = "status",
        .synopsis = "[--wait SECONDS]",
        .summary = "Show health, and what this kernel can't do",
        .details = "Exits with 0 only if there is no problem and every running workload is dealt "
                   "with.",
        .examples = {{"status", "Is all well?"},
                     {"status --wait 30", "In a script, after starting bastiond or containers"}},
        .options = OPTION_BIT(OPTION_WAIT),
        .print = print_status,
    },
    {
        .name = "workloads",
        .synopsis = "",
        .summary = "List workloads and the policies that select them",
        .examples = {{"workloads -n shop", "What runs in the namespace shop"},
                     {"workloads --json", "With the labels that selectors see"}},
        .table = &workloads_table,
    },
    {
        .name = "apply",
        .synopsis = "-f PATH... [--dry-run]",
        .summary = "Store policy, and return once it is in force",
        .details = "Applies all of the objects or none, and says how many workloads each selects.\n"
                   "An object that names no namespace gets that of -n, else `default`.",
        .examples = {{"apply -f db.yaml", "Enforce the policies in a file"},
                     {"apply -f policies/ --dry-run", "See what a folder would change"}},
        .options = OPTION_BIT(OPTION_FILE) | OPTION_BIT(OPTION_DRY_RUN),
        .required = OPTION_BIT(OPTION_FILE),
        .print = print_changes,
    },
    {
        .name = "delete",
        .synopsis = "-f PATH... | KIND NAME",
        .summary = "Remove objects that apply stored",
        .details = "For an object from the policy folder, remove its file and run `reload`.",
        .examples = {{"delete networkpolicy db -n shop", "Remove one policy"},
                     {"delete -f db.yaml", "Remove what a file names"}},
        .options = OPTION_BIT(OPTION_FILE),
        .max_arguments = 2,
        .prepare = prepare_delete,
        .print = print_changes,
    },
    {
        .name = "get",
        .synopsis = "[KIND [NAME]]",
        .summary = "List the objects in force",
        .details = "Looks in every namespace unless -n names one. --json prints whole objects.",
        .examples = {{"get", "Everything in force, and where it came from"},
                     {"get networkpolicy db -n shop --json", "One policy in full"}},
        .max_arguments = 2,
        .table = &objects_table,
        .json_shows_documents = true,
    },
    {
        .name = "reload",
        .synopsis = "",
        .summary = "Reread the daemon's policy folder",
        .details = "If a file is broken, its last good version stays in force and this fails.",
        .examples = {{"reload", "After editing /etc/bastion/policies"}},
        .print = print_reload,
    },
    {
        .name = "check",
        .synopsis = "-f PATH...",
        .summary = "Validate policy files, with no daemon and no root",
        .examples = {{"check -f policies/", "In CI, before a change is merged"}},
        .options = OPTION_BIT(OPTION_FILE),
        .required = OPTION_BIT(OPTION_FILE),
        .run_locally = files_check,
        .print = print_check,
    },
    {
        .name = "explain",
        .synopsis = "FROM TO PORT[/udp|/sctp]",
        .summary = "Give the verdict on a connection, and the rules behind it",
        .details = "An end is NAME, NAMESPACE/NAME or an address. Exits with 0 if the connection "
                   "is\nallowed, and 1 if it is refused.",
        .examples = {{"explain shop/api shop/db 6379", "May api reach db?"},
                     {"explain web 192.0.2.53 53/udp", "May web ask that DNS server?"}},
        .min_arguments = 3,
        .max_arguments = 3,
        .print = print_explanation,
    },
    {
        .name = "flows",
        .synopsis = "--denied [--follow]",
        .summary = "List what was refused, and what would allow it",
        .details = "Counts are summed over source ports. A row with * sums older records that "
                   "were\nfolded to bound memory. In audit mode the verdict is would-deny.",
        .examples = {{"flows --denied", "What has been blocked?"},
                     {"flows --denied --follow -n shop", "Watch one namespace"}},
        .options = OPTION_BIT(OPTION_DENIED) | OPTION_BIT(OPTION_FOLLOW),
        .required = OPTION_BIT(OPTION_DENIED),
        .prepare = prepare_flows,
        .table = &flows_table,
    },
    {0},
};
