// The real control server and store, in a temporary folder, over a hand-made world.
#pragma once

#include "control/control.h"
#include "observe/recorder.h"
#include "store/store.h"

typedef VEC(char) byte_list;

struct mock_daemon {
    char *folder, *run_dir, *policy_dir, *state_dir;
    struct loop *loop;
    struct world world;
    struct store *store;
    struct mark_store marks;
    struct history history;
    struct control *control; // NULL while it is not listening

    // What the backend says.
    const char *problem, *limitation;
    const char *unprotected_name; // of a workload that the kernel does not hold
    bool refuses_objects, engine_hangs;
    struct recorder recorder; // only its totals
    struct durations reconciles;
    uint64_t tickets_given, settles;
};

// It runs shop/api, shop/db and guests/guest, each with its name as the label `app`.
struct mock_daemon *mock_daemon_new(void);
void mock_daemon_free(struct mock_daemon *daemon);
// Reads the stored marks anew, as a restart does.
int mock_daemon_open_marks(struct mock_daemon *daemon, struct error *error);
int mock_daemon_listen(struct mock_daemon *daemon, struct control **control, struct error *error);
struct workload *mock_daemon_add(struct mock_daemon *daemon, const char *namespace,
                                 const char *name, const char *address);
// Records one TCP connection, and tells followers. An end is namespace/name or an address.
void mock_daemon_see(struct mock_daemon *daemon, const char *from, const char *to, uint16_t port,
                     enum refusal_reason reason, bool is_answered);
// The same for one that policy refuses.
void mock_daemon_refuse(struct mock_daemon *daemon, const char *from, const char *to,
                        uint16_t port);

// Runs the loop once, for at most a few milliseconds.
void mock_daemon_turn(struct mock_daemon *daemon);
// A non-blocking connection, which the daemon has yet to accept.
int mock_daemon_connect(const struct mock_daemon *daemon);
// Runs the daemon until it has taken all, or has hung up.
void mock_daemon_send(struct mock_daemon *daemon, int fd, const void *bytes, size_t size);
