// The one table from which parsing, dispatch and help all work.
#include "bastionctl/command.h"
#include "bastionctl/files.h"
#include "bastionctl/offline.h"
#include "bastionctl/views.h"

static int prepare_delete(struct command *command, struct error *error)
{
    if (command->arguments.count != (command->files.count ? 0 : 2))
        return fail(error, -EINVAL, "delete needs either -f PATH, or KIND and NAME");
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
                   "An object that names no namespace gets that of -n, else `default`.\n"
                   "--dry-run stores nothing, and lists the recorded flows that it would cut.",
        .examples = {{"apply -f db.yaml", "Enforce the policies in a file"},
                     {"apply -f policies/ --dry-run", "See what a folder would change and cut"}},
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
        .synopsis = "FROM TO PORT[/udp|/sctp] [-f PATH...] [--mode standard|strict]",
        .summary = "Give the verdict on a connection, and the rules behind it",
        .details = "An end is NAME, NAMESPACE/NAME or an address. Exits with 0 if the connection "
                   "is\nallowed, and 1 if it is refused. With -f it reads workloads and policy "
                   "from\nthe files, needs no daemon, and takes a Service (NAME.svc) as TO.",
        .examples = {{"explain shop/api shop/db 6379", "May api reach db?"},
                     {"explain web 192.0.2.53 53/udp", "May web ask that DNS server?"},
                     {"explain web db.svc 5432 -f manifests/", "In CI, by way of a Service"}},
        .options = OPTION_BIT(OPTION_FILE) | OPTION_BIT(OPTION_MODE),
        .min_arguments = 3,
        .max_arguments = 3,
        .prepare = offline_check_usage,
        .run_locally = offline_explain,
        .print = print_explanation,
    },
    {
        .name = "connectivity",
        .synopsis = "[--external] [-f PATH...] [--mode standard|strict]",
        .summary = "List who can reach whom, as policy has it",
        .details = "Replicas count as one workload. With -f it reads workloads and policy from\n"
                   "Kubernetes manifests and Compose files, and needs no daemon and no root.",
        .examples = {{"connectivity -n shop", "To and from one namespace on this host"},
                     {"connectivity --external", "Who can reach the internet, too?"},
                     {"connectivity -f compose.yaml -f policies/", "In CI, before anything runs"}},
        .options = OPTION_BIT(OPTION_FILE) | OPTION_BIT(OPTION_EXTERNAL) | OPTION_BIT(OPTION_MODE),
        .prepare = offline_check_usage,
        .run_locally = offline_connectivity,
    },
    {
        .name = "flows",
        .synopsis = "[WORKLOAD|ADDRESS] [--denied] [--verdict VERDICT] [--since AGE] [--follow]",
        .summary = "List what was seen, and what would allow each refusal",
        .details =
            "Counts are summed over source ports, and over the replicas of a service. A row "
            "with *\nsums many, as of a scan. In audit mode a refusal's verdict is would-deny.",
        .examples = {{"flows --denied", "What has been blocked?"},
                     {"flows shop/db --since 1h", "Who has used db in the last hour?"},
                     {"flows --follow -n shop", "Watch one namespace"}},
        .options = OPTION_BIT(OPTION_DENIED) | OPTION_BIT(OPTION_VERDICT) |
                   OPTION_BIT(OPTION_SINCE) | OPTION_BIT(OPTION_FOLLOW),
        .max_arguments = 1,
    },
    {
        .name = "advise",
        .synopsis = "[--generate]",
        .summary = "Compare the recorded flows with policy, or write policy from them",
        .details =
            "Lists the flows that policy allows or lacks, and the rules that nothing has used.\n"
            "--generate prints least-privilege policy for the flows in use, and applies nothing.",
        .options = OPTION_BIT(OPTION_GENERATE),
        .examples = {{"advise", "What is missing, and what is in excess?"},
                     {"advise --generate -n shop >shop.yaml", "Write policy for one namespace"}},
    },
    {
        .name = "graph",
        .synopsis = "--format dot|mermaid|html",
        .summary = "Draw the recorded flows and policy",
        .options = OPTION_BIT(OPTION_FORMAT),
        .required = OPTION_BIT(OPTION_FORMAT),
        .examples = {{"graph --format html >graph.html", "A page that needs no network"},
                     {"graph --format dot -n shop | dot -Tsvg >shop.svg", "One namespace"}},
    },
    {
        .name = "label",
        .synopsis = "WORKLOAD KEY=VALUE|KEY-...",
        .summary = "Set or remove an operator's label",
        .details =
            "Returns once it is in force. The label follows the name through restarts and\n"
            "re-creation, and overrides the container's own. A service's name stands for all\n"
            "its replicas. `status` lists what is set.",
        .min_arguments = 2,
        .max_arguments = REQUEST_MAX_ARGUMENTS,
        .examples = {{"label shop/api debug=true", "Let a policy for debug=true select api"},
                     {"label shop/api debug-", "Take that back"}},
        .print = print_mark,
    },
    {
        .name = "quarantine",
        .synopsis = "WORKLOAD [--lift]",
        .summary = "Cut a workload off at once, open connections too",
        .details =
            "Holds in every mode and over any Grant, and follows the name through restarts and\n"
            "re-creation. A service's name stands for all its replicas. `status` lists what is\n"
            "quarantined.",
        .options = OPTION_BIT(OPTION_LIFT),
        .min_arguments = 1,
        .max_arguments = 1,
        .examples = {{"quarantine shop/api", "It may be compromised"},
                     {"quarantine shop/api --lift", "Policy decides again"}},
        .print = print_mark,
    },
    {
        .name = "metrics",
        .synopsis = "",
        .summary = "Print metrics for Prometheus",
        .details = "`bastiond --metrics ADDRESS:PORT` serves the same text over HTTP.",
        .examples = {{"metrics", "For the node exporter's textfile collector"}},
    },
    {0},
};
