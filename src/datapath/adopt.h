// Gives the connections that are older than the programs a flow each, so that policy judges them
// by their real client.
#pragma once

#include "datapath/netns.h"
#include "datapath/older_sockets.h"
#include "datapath/rules.h"

struct adoption {
    const struct rules *rules;
    const struct netns_opener *opener;
    const struct inventory *inventory;
    const struct older_sockets *older;
    bool keep_host; // exempts connections to the host from the `host` guard
};

// The last look also logs what the user should know.
void adopt_connections(const struct adoption *adoption, const struct link *link, bool is_last_look);
