// Decides when each request is answered, and by which verb.
#include "control/control.h"

#include "base/text.h"
#include "control/server.h"
#include "control/verbs.h"

// Clients that wait or follow may stay for long, so they get only a part of the places.
#define MAX_LINGERING (SERVER_MAX_CLIENTS / 2)
#define MAX_FOLLOWER_BACKLOG (4U << 20)
// An answer that takes this long has used much memory, which goes back once it is surely sent.
#define LARGE_ANSWER_MS 10
#define TIDY_DELAY_MS 2000
#define NEVER UINT64_MAX

struct verb {
    const char *name;
    enum exit_status (*run)(struct call *call);
    unsigned catch_up_ms; // how long it waits for a fresh look at the engine
    bool hurries;         // it takes that look only if a container seems to be missing
    bool may_wait, may_follow;
};

static const struct verb verbs[] = {
    {"status", verb_status, .catch_up_ms = 3000, .may_wait = true},
    {"workloads", verb_workloads, .catch_up_ms = 3000},
    {"explain", verb_explain, .catch_up_ms = 3000},
    {"apply", verb_apply, .catch_up_ms = 500, .hurries = true},
    {"delete", verb_delete},
    {"get", verb_get},
    {"reload", verb_reload},
    {"flows", verb_flows, .may_follow = true},
    {"connectivity", verb_connectivity, .catch_up_ms = 3000},
    {"advise", verb_advise, .catch_up_ms = 500, .hurries = true},
    {"graph", verb_graph, .catch_up_ms = 500, .hurries = true},
    {"metrics", verb_metrics},
    {"label", verb_label, .catch_up_ms = 500},
    {"quarantine", verb_quarantine, .catch_up_ms = 500},
};

struct control {
    struct control_backend backend;
    struct server server;
    struct timer changed, deadline, tidy;
};

// Returns when to try again at the latest, or NEVER once it has answered.
static uint64_t try_to_answer(struct control *control, struct client *client)
{
    const struct control_backend *backend = &control->backend;
    struct call call = {
        .backend = backend,
        .request = &client->request,
        .reply = &client->reply,
        .caught_up = !client->has_ticket || backend->caught_up(backend->context, client->ticket),
    };
    uint64_t catch_up_deadline = client->asked_ms + client->verb->catch_up_ms;
    if (!call.caught_up && monotonic_ms() < catch_up_deadline)
        return catch_up_deadline;

    uint64_t start_ms = monotonic_ms();
    enum exit_status status = client->verb->run(&call);
    if (monotonic_ms() - start_ms >= LARGE_ANSWER_MS)
        loop_start_timer(control->server.loop, &control->tidy, TIDY_DELAY_MS);
    uint64_t wait_deadline = client->asked_ms + client->request.wait_ms;
    if (status == STATUS_NO && monotonic_ms() < wait_deadline) {
        reply_free(&client->reply);
        return wait_deadline;
    }

    if (status == STATUS_YES && client->request.follow) {
        client->state = CLIENT_FOLLOWING;
        client->first_size = reply_unsent(&client->reply);
        client_flush(client);
    } else {
        client_finish(client, status, status == STATUS_YES ? "" : call.error.text);
    }
    return NEVER;
}

static void serve_waiting(void *context)
{
    struct control *control = context;
    struct loop *loop = control->server.loop;
    control->backend.settle(control->backend.context);
    // What settling changed is seen below. Coming back for it could go on for ever.
    loop_stop_timer(loop, &control->changed);

    uint64_t soonest = NEVER;
    VEC_EACH(client, control->server.clients) {
        uint64_t due = (*client)->state == CLIENT_WAITING ? try_to_answer(control, *client) : NEVER;
        if (due < soonest)
            soonest = due;
    }

    uint64_t now = monotonic_ms();
    if (soonest == NEVER)
        loop_stop_timer(loop, &control->deadline);
    else
        loop_start_timer(loop, &control->deadline, soonest > now ? soonest - now : 0);
}

// A container's link appears well before `docker run` returns, so the lack of an owner shows it.
static bool container_seems_missing(const struct control_backend *backend)
{
    backend->settle(backend->context);
    VEC_EACH(link, backend->world->inventory->links)
        if (!(*link)->workload)
            return true;
    return !backend->world->inventory->listed;
}

static const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
        if (text_equal(verbs[i].name, name))
            return &verbs[i];
    return NULL;
}

static bool lingers(const struct client *client)
{
    return client->request.wait_ms || client->request.follow;
}

static size_t lingering_count(const struct server *server)
{
    size_t count = 0;
    VEC_EACH(client, server->clients)
        count += lingers(*client);
    return count;
}

static void take_request(void *context, struct client *client)
{
    struct control *control = context;
    const struct request *request = &client->request;
    const struct verb *verb = find_verb(request->verb);
    if (!verb || (request->wait_ms && !verb->may_wait) || (request->follow && !verb->may_follow)) {
        client_finish(client, STATUS_BAD_INPUT,
                      "bastiond " BASTION_VERSION " does not know this request");
        return;
    }
    if (lingers(client) && lingering_count(&control->server) > MAX_LINGERING) {
        client_finish(client, STATUS_NO_DAEMON, "too many clients are waiting or following");
        return;
    }

    client->verb = verb;
    client->asked_ms = monotonic_ms();
    client->has_ticket =
        verb->catch_up_ms && (!verb->hurries || container_seems_missing(&control->backend));
    if (client->has_ticket)
        client->ticket = control->backend.catch_up(control->backend.context);
    serve_waiting(control);
}

static void tidy(UNUSED void *context)
{
    return_free_memory();
}

int control_new(struct control **control, struct loop *loop, const char *run_dir,
                struct control_backend backend, struct error *error)
{
    AUTO_FREE struct control *made = NEW(struct control);
    made->backend = backend;
    made->server = (struct server){.loop = loop, .requested = take_request, .context = made};
    made->changed = (struct timer){.expired = serve_waiting, .context = made};
    made->deadline = made->changed;
    made->tidy = (struct timer){.expired = tidy};
    int err = server_start(&made->server, run_dir, error);
    if (err)
        return err;
    *control = MOVE(made);
    return 0;
}

void control_free(struct control *control)
{
    if (!control)
        return;
    loop_stop_timer(control->server.loop, &control->changed);
    loop_stop_timer(control->server.loop, &control->deadline);
    loop_stop_timer(control->server.loop, &control->tidy);
    server_stop(&control->server);
    free(control);
}

// Only marks work, since a verb's own call to the backend may be what brought us here.
void control_state_changed(struct control *control)
{
    VEC_EACH(client, control->server.clients) {
        if ((*client)->state == CLIENT_WAITING) {
            loop_start_timer(control->server.loop, &control->changed, 0);
            return;
        }
    }
}

void control_flow_seen(struct control *control, const struct flow_record *seen)
{
    VEC_EACH(each, control->server.clients) {
        struct client *client = *each;
        if (client->state != CLIENT_FOLLOWING)
            continue;
        if (reply_unsent(&client->reply) > client->first_size + MAX_FOLLOWER_BACKLOG) {
            client_finish(client, STATUS_NO, "flows came faster than this client read them");
        } else {
            flows_follow(&client->reply, &client->request, control->backend.world->inventory, seen);
            client_flush(client);
        }
    }
}
