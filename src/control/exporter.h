// Serves GET and HEAD of /metrics. Anyone may connect, so it never blocks, and it bounds its
// clients, their requests, their time and its own.
#pragma once

#include <netinet/in.h>

#include "base/buffer.h"
#include "base/loop.h"
#include "base/vec.h"

// A newcomer takes the place of the oldest.
#define EXPORTER_MAX_CLIENTS 32
#define EXPORTER_MAX_REQUEST 8192
// For the whole of a connection.
#define EXPORTER_PATIENCE_MS 5000

struct listen_address {
    const char *text; // as it was given; NULL for none
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
};

// ADDRESS:PORT, [IPV6]:PORT, localhost:PORT or :PORT. It borrows the text.
bool listen_address_parse(const char *text, struct listen_address *address);

// A zeroed one may be stopped.
struct exporter {
    // The owner sets these five.
    struct loop *loop;
    struct listen_address address;
    void *context;
    void (*write_page)(void *context, struct buffer *page);
    void (*recovered)(void *context); // `failure` has gone

    char *failure; // why it is not listening yet, or NULL

    int fd;
    bool is_listening;
    struct watch watch;
    struct timer retry;
    VEC(struct scraper *) scrapers; // oldest first
    struct buffer page;
    uint64_t page_expires_ms;
};

// Any user could take the port, and must not keep the daemon down with it. So this can't fail: it
// logs why it is not listening, and keeps trying.
void exporter_start(struct exporter *exporter);
void exporter_stop(struct exporter *exporter);
