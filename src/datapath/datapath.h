// Puts the world in force in the kernel, and keeps it there when the daemon ends.
#pragma once

#include "datapath/gate.h"
#include "datapath/netns.h"
#include "datapath/tally_reader.h"
#include "model/world.h"
#include "observe/measures.h"

struct datapath;

// How much the daemon knows, and so how much it may change.
enum knowledge {
    KNOWS_NO_OWNERS,   // what is in force stays, and new links are closed
    KNOWS_SOME_POLICY, // a file is broken: new links stay closed, and so does inherited state
    KNOWS_ALL,
};

// Which hook takes the shortcut.
enum forwarding {
    FORWARDING_AUTO,
    FORWARDING_TC,
    FORWARDING_XDP,
    FORWARDING_COUNT,
};

struct datapath_config {
    const char *pin_dir;
    enum mode mode;
    enum forwarding forwarding;
    struct netns_opener opener;
    struct tally_sink sink;
    struct alarm alarm; // someone has changed what was attached
};

const char *forwarding_name(enum forwarding forwarding);

int datapath_new(struct datapath **datapath, struct loop *loop,
                 const struct datapath_config *config, struct error *error);
void datapath_free(struct datapath *datapath);

// After a failure, call it again with a world that worked.
int datapath_enforce(struct datapath *datapath, const struct world *world, enum knowledge knowledge,
                     struct error *error);
// Someone may have removed a program from this link; 0 stands for any.
void datapath_doubt(struct datapath *datapath, unsigned ifindex);
// Looks now at the hooks of whose change no event tells.
void datapath_patrol(struct datapath *datapath);
// With `from_flows`, also what the open flows have counted since the kernel last swept them.
void datapath_drain_tallies(struct datapath *datapath, bool from_flows);

// Why the kernel does not hold the workload to policy, or NULL.
const char *datapath_unprotected(const struct datapath *datapath, const struct workload *workload);
void datapath_problems(const struct datapath *datapath, const struct world *world,
                       string_list *problems, string_list *limitations);
// The one in use, and so never FORWARDING_AUTO.
enum forwarding datapath_forwarding(const struct datapath *datapath);
// Neither of these walks a map. The caller frees the list.
uint64_t datapath_flow_count(const struct datapath *datapath);
map_fill_list datapath_map_fill(const struct datapath *datapath);
// Whether trying again may help.
bool datapath_has_failures(const struct datapath *datapath);

// Removes all that any daemon attached or pinned. The inventory only leads to the namespaces.
int datapath_remove(const char *pin_dir, const struct inventory *inventory,
                    struct netns_opener opener, struct error *error);
