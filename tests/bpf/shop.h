// The scene of the example tests: `api` and `web` may reach the port DB_PORT of `db`, and no other.
#pragma once

#include "bpf/rig.h"

#define DB_PORT 5432
#define CLOSED_PORT 22

enum role {
    API,
    WEB,
    DB,
    GUEST,
    ROLE_COUNT,
};

extern struct pod shop[ROLE_COUNT];

// cmocka's fixture for one test: new pods, and no refusals yet.
int shop_open(void **state);
// After a change to `shop`.
void shop_commit(void);
// With a port that no earlier call has given.
struct party shop_client(enum role role, enum family family);

#define shop_test(test) cmocka_unit_test_setup(test, shop_open)
