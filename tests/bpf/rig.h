// The real programs and compiler, in a network namespace of their own, fed by BPF_PROG_TEST_RUN.
#pragma once

#include <linux/pkt_cls.h>

#include "bpf/pods.h"
#include "datapath/rules.h"
#include "unit/base/unit.h"

struct rig {
    struct kernel kernel;
    struct rules rules;
    struct world world;
};

// One for each test program, since loading is slow under emulation.
extern struct rig rig;

// cmocka's group fixtures.
int rig_open(void **state);
int rig_close(void **state);
// As a new daemon would, takes over the pinned maps.
void rig_restart(void);

// Appends the objects of a YAML or JSON text.
void read_objects(const char *text, object_list *objects);
void rig_commit(const struct pod *pods, size_t count, const object_list *objects);
void rig_enforce(const struct pod *pods, size_t count, const char *policy);

// Runs only the sender's hook, which may rewrite the frame. Returns its TC_ACT_*.
int rig_send(struct party from, struct frame *frame);

enum fate {
    DROPPED,
    BRIDGED,    // it passed each workload's hook on its way
    REDIRECTED, // the sender's hook delivered or answered it
};

enum fate rig_carry(struct party from, struct party to, struct frame frame);
// Carries the first packet and, if that passes, the rest of the handshake, which then must too.
bool rig_connect(struct party client, struct party server, uint8_t protocol);

size_t count_entries(const struct kernel_map *map);

struct refusal {
    struct tally_key key;
    struct tally count;
};
typedef VEC(struct refusal) refusal_list;

// Empties the map with the daemon's own reader.
refusal_list rig_take_tallies(void);
// The same, without what was allowed.
refusal_list rig_take_refusals(void);
// The same, where at most one is expected: its reason, or ALLOWED.
enum refusal_reason rig_take_reason(void);

// BASTION_SEED, or a fixed one. It is printed, so that a failure can be repeated.
uint64_t test_seed(void);
