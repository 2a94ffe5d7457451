// A workload as the history knows it: by name, with its replicas as one, and also after it has
// gone.
#pragma once

#include "model/inventory.h"

// Rows that nobody answered, or that were refused, are cheap to make. So each party has a bound on
// those that it makes, and another on those that outsiders make to it.
struct noise_account {
    VEC(uint32_t) rows;
    uint32_t recent_rows, recent_since; // to tell a scan
};

struct party {
    // Its namespace, name, labels and named ports, as last seen. It has no links.
    struct workload *last_seen;
    char *title; // namespace/name
    char *json_title, *printable_title;
    int title_width;

    // For the history alone.
    uint32_t rows, refreshed, number;
    uint32_t own_rows; // that it has made, or outsiders to it
    struct noise_account sent, received;
};

// The caller frees it.
char *party_title_of(const struct workload *workload);

struct party *party_new(const struct workload *workload);
void party_refresh(struct party *party, const struct workload *workload);
void party_free(void *pointer);
// About what it takes in memory, which is more than on disk.
size_t party_cost(const struct party *party);
