// bastiond's command line.
#pragma once

#include "control/exporter.h"
#include "datapath/datapath.h"

struct options {
    const char *docker_socket, *policy_dir, *state_dir, *run_dir, *pin_dir;
    enum mode mode;
    enum forwarding forwarding;
    int ready_fd; // -1 for none
    unsigned long history_size;
    bool stores_history;
    struct listen_address metrics;
    bool cleanup, probe;
};

// Exits after --help and --version, and with 2 on bad usage.
struct options options_parse(int argc, char **argv);
