// Moves requests and replies without ever blocking, and bounds what clients can tie up.
#pragma once

#include "base/loop.h"
#include "control/listener.h"
#include "control/reply.h"
#include "control/request.h"

// Past either bound, the client that has kept the daemon waiting longest is dropped.
#define SERVER_MAX_CLIENTS 128
#define SERVER_MAX_BUFFERED (REQUEST_MAX_SIZE + (8U << 20))
// How long a client may leave its request unfinished, or its reply unread.
#define SERVER_PATIENCE_MS 5000

enum client_state {
    CLIENT_RECEIVING,
    CLIENT_WAITING,   // for its answer
    CLIENT_FOLLOWING, // its reply has no end
    CLIENT_ANSWERED,  // it is closed once its reply is sent
};

struct client {
    struct server *server;
    struct watch watch;
    struct timer patience; // active while it is the client's turn
    enum client_state state;
    struct request request;
    struct reply reply;

    // For the owner of the server, while the client waits.
    const struct verb *verb;
    uint64_t asked_ms;
    bool has_ticket;
    uint64_t ticket;
    size_t first_size; // of a follower's reply
};

struct server {
    // The owner sets these three.
    struct loop *loop;
    void (*requested)(void *context, struct client *client);
    void *context;

    struct listener listener;
    struct watch watch;
    struct timer resume;
    VEC(struct client *) clients;
};

int server_start(struct server *server, const char *run_dir, struct error *error);
void server_stop(struct server *server);

// Sending happens in a later turn of the loop, so neither of these changes `server->clients`.
void client_flush(struct client *client);
void client_finish(struct client *client, enum exit_status status, const char *message);
