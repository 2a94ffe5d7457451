// The control socket: serves bastionctl's verbs from the daemon's state.
#pragma once

#include "base/loop.h"
#include "model/world.h"
#include "observe/history.h"
#include "observe/measures.h"
#include "store/mark_store.h"

struct control;
struct store;

// What the verbs need of the daemon.
struct control_backend {
    void *context;
    const struct world *world;
    struct store *const *store; // opened after the socket, whose lock guards the state too
    struct mark_store *marks;
    // Brings `world` and the kernel up to date with the platform's events so far.
    void (*settle)(void *context);
    // See platform_catch_up.
    uint64_t (*catch_up)(void *context);
    bool (*caught_up)(void *context, uint64_t ticket);
    // Appends what makes the daemon unhealthy, and what this kernel can't do.
    void (*health)(void *context, string_list *problems, string_list *limitations);
    // Why the kernel does not hold this workload to policy, or NULL.
    const char *(*unprotected)(void *context, const struct workload *workload);
    // Includes all that the kernel has counted so far.
    const struct history *(*history)(void *context);
    struct measures (*measure)(void *context);
    // "tc" or "xdp".
    const char *(*datapath)(void *context);
};

// Fails if another daemon serves `run_dir`.
int control_new(struct control **control, struct loop *loop, const char *run_dir,
                struct control_backend backend, struct error *error);
void control_free(struct control *control);
// Called after each reconcile, so that waiting clients get their answer.
void control_state_changed(struct control *control);
// For clients that follow flows. `seen` holds the counts since the last call for that record.
void control_flow_seen(struct control *control, const struct flow_record *seen);
