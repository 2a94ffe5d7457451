// The listening socket, and the lock that makes this daemon its only owner.
#pragma once

#include <sys/un.h>

#include "base/error.h"

struct listener {
    int fd, lock_fd;
    struct sockaddr_un address;
};

// Fails with -EADDRINUSE if another daemon holds the lock.
int listener_open(struct listener *listener, const char *run_dir, struct error *error);
void listener_close(struct listener *listener);
