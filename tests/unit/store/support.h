// A store in the working directory, with its folders `policies` and `var/state`.
#pragma once

#include "store/store.h"
#include "unit/base/scratch.h"

#define APPLIED_PATH "var/state/applied.json"
#define LAST_GOOD_PATH "var/state/last-good.json"

// Five lines. It is summed up as "NAME=APP ".
#define POLICY(name, app)                                                                          \
    "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: " name "}\n"          \
    "spec: {podSelector: {matchLabels: {app: " app "}}}\n---\n"
#define BROKEN "kind: [\n"

// Stands in for the daemon and the kernel.
struct rig {
    struct store *store;
    struct error error;
    char enforced[256];
    enum store_change changes[4]; // of the last apply
    bool refuse;
    void (*while_enforcing)(void);
};

#define AUTO_RIG AUTO(rig_close) struct rig

void rig_close(struct rig *rig);
// Both end an earlier run first, as a restart does.
int rig_try_open(struct rig *rig);
void rig_open(struct rig *rig);
int rig_apply(struct rig *rig, const char *text, bool dry_run);
int rig_delete(struct rig *rig, const char *name);
int rig_reload(struct rig *rig);

// In the store and in the enforcer alike.
void assert_in_force(const struct rig *rig, const char *summary);
// That there is one problem, which holds `part`; or none, for NULL.
void assert_problem(const struct rig *rig, const char *part);
