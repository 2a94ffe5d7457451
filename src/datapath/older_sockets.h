// Tells the programs of the sockets that host-network containers made before their parent cgroup
// was hooked: which listen, and which of the connected ones are clients.
#pragma once

#include "datapath/mirror.h"

struct older_sockets {
    struct mirror mirror;
    struct table ports; // by protocol << 16 | port, the ifindex of the link that had it
};

void older_sockets_open(struct older_sockets *older, const struct kernel *kernel);
void older_sockets_close(struct older_sockets *older);

// Lists the sockets of every host link afresh.
int older_sockets_list(struct older_sockets *older, const struct inventory *inventory);
// Forgets the listeners that have closed, and all that belongs to a link that is gone.
void older_sockets_prune(struct older_sockets *older, const struct inventory *inventory);
// As of the last listing; 0 if none had it.
unsigned older_sockets_holder(const struct older_sockets *older, uint8_t protocol, uint16_t port);
