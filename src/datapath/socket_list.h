// The TCP and UDP sockets of the calling thread's network namespace.
#pragma once

#include "base/ip.h"
#include "model/ports.h"

enum socket_role {
    ROLE_UNCLEAR,
    ROLE_CLIENT,
    ROLE_SERVER,
};

struct socket_info {
    struct ip local, remote;
    uint16_t local_port, remote_port;
    uint8_t protocol;
    bool is_v6_only;
    uint64_t cookie;
    uint64_t cgroup; // in which it was made, or 0
    enum socket_role role;
};

enum socket_choice {
    ALL_SOCKETS,
    LISTENING_SOCKETS, // and the UDP ones that are not connected; far quicker on a busy host
};

int list_sockets(enum socket_choice choice,
                 void (*each)(void *context, const struct socket_info *socket), void *context);
// Goes by the listeners where the socket's own counters do not tell.
bool is_server_socket(const struct socket_info *socket, const port_set *listening);
