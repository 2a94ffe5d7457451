#include "control/server.h"

#include "base/log.h"

#define ACCEPT_PAUSE_MS 250
// So that a few listings of a full history fit beside each other.
#define REPLY_DISCOUNT 4

static void client_close(struct client *client)
{
    struct server *server = client->server;
    for (uint32_t i = 0; i < server->clients.count; i++)
        if (server->clients.items[i] == client)
            VEC_REMOVE(server->clients, i);
    loop_unwatch(server->loop, &client->watch);
    loop_stop_timer(server->loop, &client->patience);
    close(client->watch.fd);
    request_free(&client->request);
    reply_free(&client->reply);
    free(client);
}

// With no events, a hang-up is still reported.
static void watch_for(struct client *client, uint32_t events)
{
    loop_watch(client->server->loop, &client->watch, client->watch.fd, events);
}

static void renew_patience(struct client *client)
{
    loop_start_timer(client->server->loop, &client->patience, SERVER_PATIENCE_MS);
}

static void rest(struct client *client)
{
    loop_stop_timer(client->server->loop, &client->patience);
    watch_for(client, 0);
}

void client_flush(struct client *client)
{
    watch_for(client, EPOLLOUT);
    if (!client->patience.active)
        renew_patience(client);
}

void client_finish(struct client *client, enum exit_status status, const char *message)
{
    reply_end(&client->reply, status, message);
    request_free(&client->request);
    client->state = CLIENT_ANSWERED;
    client_flush(client);
}

// False if the client is gone.
static bool send_some(struct client *client)
{
    struct reply *reply = &client->reply;
    ssize_t count =
        send(client->watch.fd, reply->out.bytes + reply->sent, reply_unsent(reply), MSG_NOSIGNAL);
    if (count < 0)
        return errno == EAGAIN;
    reply->sent += count;
    renew_patience(client);
    return true;
}

// Says why if the socket takes that at once.
static void client_drop(struct client *client, const char *why)
{
    if (client->state != CLIENT_ANSWERED) {
        client_finish(client, STATUS_NO_DAEMON, why);
        send_some(client);
    }
    client_close(client);
}

static void patience_ended(void *client)
{
    client_drop(client, "bastiond gave up waiting for this client");
}

static size_t buffered(const struct client *client)
{
    return client->request.received + client->reply.out.size / REPLY_DISCOUNT;
}

static struct client *longest_stalled(const struct server *server, size_t least_buffered)
{
    struct client *found = NULL;
    VEC_EACH(each, server->clients) {
        struct client *client = *each;
        if (client->patience.active && buffered(client) >= least_buffered &&
            (!found || client->patience.due_ms < found->patience.due_ms))
            found = client;
    }
    return found;
}

static void limit_memory(struct server *server, const struct client *spared)
{
    size_t total = 0;
    VEC_EACH(client, server->clients)
        total += buffered(*client);
    while (total > SERVER_MAX_BUFFERED) {
        // Whenever the total is over the bound, some client holds more than an even share.
        struct client *victim = longest_stalled(server, SERVER_MAX_BUFFERED / SERVER_MAX_CLIENTS);
        if (!victim || victim == spared)
            return;
        total -= buffered(victim);
        client_drop(victim, "bastiond is busy with other large requests");
    }
}

// Each of these returns whether the connection stays open.
static bool receive(struct client *client)
{
    while (client->state == CLIENT_RECEIVING) {
        struct iovec space = request_space(&client->request);
        ssize_t count = readv(client->watch.fd, &space, 1);
        if (count <= 0)
            return count < 0 && errno == EAGAIN;
        renew_patience(client);

        struct error error;
        if (request_advance(&client->request, count, &error)) {
            client_finish(client, STATUS_BAD_INPUT, error.text);
        } else if (!request_space(&client->request).iov_len) {
            client->state = CLIENT_WAITING;
            rest(client);
            client->server->requested(client->server->context, client);
        }
    }
    return true;
}

static bool transmit(struct client *client)
{
    if (reply_unsent(&client->reply) && !send_some(client))
        return false;
    if (reply_unsent(&client->reply))
        return true;
    reply_free(&client->reply);
    rest(client);
    return client->state != CLIENT_ANSWERED;
}

static void client_ready(void *context, uint32_t events)
{
    struct client *client = context;
    bool stays = client->state == CLIENT_RECEIVING
                     ? receive(client)
                     : !(events & (EPOLLHUP | EPOLLERR)) && transmit(client);
    if (stays)
        limit_memory(client->server, client);
    else
        client_close(client);
}

static void admit(struct server *server, int fd)
{
    struct client *client = NEW(struct client);
    client->server = server;
    client->watch = (struct watch){.ready = client_ready, .context = client, .fd = fd};
    client->patience = (struct timer){.expired = patience_ended, .context = client};
    VEC_PUSH(server->clients, client);
    watch_for(client, EPOLLIN);
    renew_patience(client);

    if (server->clients.count > SERVER_MAX_CLIENTS) {
        struct client *victim = longest_stalled(server, 0);
        client_drop(victim ? victim : client, "bastiond has too many clients");
    }
}

static void resume_accepting(void *context)
{
    struct server *server = context;
    loop_watch(server->loop, &server->watch, server->listener.fd, EPOLLIN);
}

// One a turn, so that a flood of connections gets no more of the loop than any other event.
static void accept_client(void *context, UNUSED uint32_t events)
{
    struct server *server = context;
    int fd = accept4(server->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        admit(server, fd);
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
        // Out of descriptors, say. The socket stays readable, and the loop would spin on it.
        log_warn("cannot accept a client: %s", strerror(errno));
        loop_unwatch(server->loop, &server->watch);
        loop_start_timer(server->loop, &server->resume, ACCEPT_PAUSE_MS);
    }
}

int server_start(struct server *server, const char *run_dir, struct error *error)
{
    int err = listener_open(&server->listener, run_dir, error);
    if (err)
        return err;
    server->watch = (struct watch){.ready = accept_client, .context = server};
    server->resume = (struct timer){.expired = resume_accepting, .context = server};
    resume_accepting(server);
    return 0;
}

void server_stop(struct server *server)
{
    for (uint32_t left = server->clients.count; left; left--) {
        struct client *client = server->clients.items[left - 1];
        // An `apply` that took effect should get to hear so.
        if (client->state == CLIENT_ANSWERED)
            send_some(client);
        client_drop(client, "bastiond is stopping");
    }
    VEC_FREE(server->clients);
    loop_unwatch(server->loop, &server->watch);
    loop_stop_timer(server->loop, &server->resume);
    listener_close(&server->listener);
}
