#include "bastiond/options.h"

#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "observe/history.h"

#define EXIT_USAGE 2
#define MIB (1UL << 20)
#define DOCKER_SOCKET "/var/run/docker.sock"
#define PODMAN_SOCKET "/run/podman/podman.sock"

static const char help[] =
    "Usage: bastiond [OPTION...]\n"
    "Enforces network policy between the containers of this host. Enforcement goes on when\n"
    "the daemon ends; only --cleanup lifts it.\n"
    "\n"
    "  --mode audit|standard|strict  audit only records; strict closes what no policy selects\n"
    "                                (default: standard)\n"
    "  --docker-socket PATH          (default: DOCKER_HOST, else /var/run/docker.sock, or\n"
    "                                Podman's if only that is there)\n"
    "  --policy-dir DIR              policy files (default: /etc/bastion/policies)\n"
    "  --state-dir DIR               what `bastionctl apply` stored (default: /var/lib/bastion)\n"
    "  --history SIZE|off            the bound on recorded flows; off keeps 1M of them, in memory\n"
    "                                alone (default: 16M)\n"
    "  --run-dir DIR                 the control socket (default: /run/bastion)\n"
    "  --pin-dir DIR                 the BPF maps (default: /sys/fs/bpf/bastion)\n"
    "  --platform docker             the container platform\n"
    "  --datapath auto|tc|xdp        the hooks that forward packets; auto takes XDP while a\n"
    "                                host-network container could capture (default: auto)\n"
    "  --metrics ADDRESS:PORT        serve /metrics for Prometheus there, such as 127.0.0.1:9464,\n"
    "                                [::1]:9464, or :9464 for every address (default: off)\n"
    "  --ready-fd N                  write READY=1 there once new containers are closed\n"
    "  --probe                       list what this kernel can do, then exit\n"
    "  --cleanup                     remove all that Bastion attached, then exit\n"
    "  --help, --version\n"
    "\n"
    "Examples:\n"
    "  bastiond --mode audit    see what would be refused, with `bastionctl flows --denied`\n"
    "  bastiond --cleanup       leave the host as it was found\n";

static const struct option known[] = {
    {"docker-socket", required_argument, NULL, 'd'},
    {"policy-dir", required_argument, NULL, 'p'},
    {"state-dir", required_argument, NULL, 's'},
    {"history", required_argument, NULL, 'H'},
    {"run-dir", required_argument, NULL, 'r'},
    {"pin-dir", required_argument, NULL, 'b'},
    {"mode", required_argument, NULL, 'm'},
    {"platform", required_argument, NULL, 'P'},
    {"datapath", required_argument, NULL, 'D'},
    {"metrics", required_argument, NULL, 'M'},
    {"ready-fd", required_argument, NULL, 'R'},
    {"probe", no_argument, NULL, 'k'},
    {"cleanup", no_argument, NULL, 'c'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

[[noreturn]] static void refuse(const char *what, const char *word)
{
    log_error("%s '%s'; see 'bastiond --help'", what, word);
    exit(EXIT_USAGE);
}

[[noreturn]] static void print_and_exit(const char *text)
{
    exit(fputs(text, stdout) < 0 || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
}

static enum mode parse_mode(const char *name)
{
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        if (text_equal(name, mode_name(mode)))
            return mode;
    refuse("--mode is audit, standard or strict, not", name);
}

static enum forwarding parse_forwarding(const char *name)
{
    for (enum forwarding way = 0; way < FORWARDING_COUNT; way++)
        if (text_equal(name, forwarding_name(way)))
            return way;
    refuse("--datapath is auto, tc or xdp, not", name);
}

static int parse_descriptor(const char *text)
{
    unsigned long fd = 0;
    if (!text_to_number(text, INT_MAX, &fd) || fcntl((int)fd, F_GETFD) < 0)
        refuse("--ready-fd takes the number of an open descriptor, not", text);
    return (int)fd;
}

static void parse_history(struct options *options, const char *text)
{
    static const unsigned long factors[] = {1UL << 10, 1UL << 10, MIB, MIB << 10};
    options->stores_history = !text_equal(text, "off");
    options->history_size = MIB;
    if (options->stores_history &&
        (!text_to_amount(text, "kKMG", factors, MIB << 10, &options->history_size) ||
         options->history_size < HISTORY_LEAST_SIZE))
        refuse("--history is off, or a size from 64K to 1G, not", text);
}

static const char *default_docker_socket(void)
{
    const char *host = getenv("DOCKER_HOST");
    const char *path = host ? text_after(host, "unix://") : NULL;
    if (path && *path)
        return path;
    return access(DOCKER_SOCKET, F_OK) && !access(PODMAN_SOCKET, F_OK) ? PODMAN_SOCKET
                                                                       : DOCKER_SOCKET;
}

static void take(struct options *options, int letter, const char *value, const char *word)
{
    switch (letter) {
    case 'd':
        options->docker_socket = text_after(value, "unix://") ?: value;
        break;
    case 'p':
        options->policy_dir = value;
        break;
    case 's':
        options->state_dir = value;
        break;
    case 'H':
        parse_history(options, value);
        break;
    case 'r':
        options->run_dir = value;
        break;
    case 'b':
        options->pin_dir = value;
        break;
    case 'm':
        options->mode = parse_mode(value);
        break;
    case 'P':
        if (!text_equal(value, "docker"))
            refuse("--platform can only be docker, not", value);
        break;
    case 'D':
        options->forwarding = parse_forwarding(value);
        break;
    case 'M':
        options->metrics = (struct listen_address){0};
        if (!text_equal(value, "off") && !listen_address_parse(value, &options->metrics))
            refuse("--metrics is off, ADDRESS:PORT, [IPV6]:PORT or :PORT, not", value);
        break;
    case 'R':
        options->ready_fd = parse_descriptor(value);
        break;
    case 'k':
        options->probe = true;
        break;
    case 'c':
        options->cleanup = true;
        break;
    case 'h':
        print_and_exit(help);
    case 'V':
        print_and_exit("bastiond " BASTION_VERSION "\n");
    case ':':
        refuse("a value must follow", word);
    default:
        refuse("unknown option", word);
    }
}

struct options options_parse(int argc, char **argv)
{
    struct options options = {
        default_docker_socket(), "/etc/bastion/policies",  "/var/lib/bastion",
        "/run/bastion",          "/sys/fs/bpf/bastion",    MODE_STANDARD,
        .ready_fd = -1,          .history_size = 16 * MIB, .stores_history = true};
    for (int at = optind, letter; (letter = getopt_long(argc, argv, "+:h", known, NULL)) != -1;
         at = optind) {
        if (optarg && !*optarg)
            refuse("an empty value follows", argv[at]);
        take(&options, letter, optarg ? optarg : "", argv[at]);
    }
    if (optind < argc)
        refuse("unexpected argument", argv[optind]);
    return options;
}
