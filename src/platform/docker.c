#include "platform/docker.h"

#include "base/log.h"
#include "platform/clock.h"
#include "platform/docker_mirror.h"
#include "platform/docker_parse.h"
#include "platform/podman.h"

// A starting engine accepts the connection early and answers when it is ready.
#define GREETING_TIMEOUT_MS 120000
#define FIRST_RETRY_MS 20
#define LAST_RETRY_MS 500

// {"type":["container","network"],"event":["create",...]}. Health checks alone would flood us.
// The last two are Podman's words.
#define EVENT_FILTERS                                                                              \
    "%7B%22type%22:%5B%22container%22,%22network%22%5D,%22event%22:%5B%22create%22,%22start%22,"   \
    "%22die%22,%22rename%22,%22destroy%22,%22connect%22,%22disconnect%22,"                         \
    "%22died%22,%22remove%22%5D%7D"

struct docker {
    struct loop *loop;
    struct http *http;
    char *socket_path;
    void (*changed)(void *context);
    void *context;
    struct docker_state state;

    struct http_request *greeting, *events;
    struct docker_mirror *mirror; // NULL while the engine is away
    unsigned api;                 // 0 until it is agreed
    bool following;               // this connection's listing is complete
    uint64_t look_ns, greeting_ns;
    struct error absence;
    struct timer retry;
    unsigned retry_ms;
};

static void disconnect(struct docker *docker)
{
    http_cancel(MOVE(docker->greeting));
    http_cancel(MOVE(docker->events));
    docker_mirror_free(MOVE(docker->mirror));
    docker->following = false;
}

static void lose_engine(struct docker *docker, const char *why)
{
    if (docker->following)
        log_warn("lost Docker; what is known stays in force");
    disconnect(docker);
    error_set(&docker->absence, "%s", why);
    loop_start_timer(docker->loop, &docker->retry, docker->retry_ms);
    docker->retry_ms = 2 * docker->retry_ms < LAST_RETRY_MS ? 2 * docker->retry_ms : LAST_RETRY_MS;
    docker->changed(docker->context);
}

static void take_event(void *context, const cJSON *event)
{
    struct docker *docker = context;
    docker_mirror_take_event(docker->mirror, event);
}

static void events_ended(void *context, UNUSED enum http_outcome outcome, UNUSED const char *why)
{
    struct docker *docker = context;
    docker->events = NULL;
    lose_engine(docker, "its stream of events ended");
}

static void follow(struct docker *docker)
{
    docker_settings_free(&docker->state.settings);
    docker->state.settings = docker_settings_read(docker->socket_path);
    if (docker->state.is_podman)
        VEC_FREE(docker->state.settings.dns_servers);
    error_set(&docker->absence, "it has not been listed yet");

    AUTO_FREE char *root = xasprintf("/v1.%u", docker->api);
    docker->mirror = docker_mirror_new(docker->loop, docker->http, root, &docker->state,
                                       docker->changed, docker->context);
    // The engine replays from `since`, which closes the gap between the lists and the stream.
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    AUTO_FREE char *path = xasprintf("%s/events?since=%lld.%09ld&filters=%s", root,
                                     (long long)now.tv_sec, now.tv_nsec, EVENT_FILTERS);
    docker->events =
        http_get(docker->http, path, 0, (struct http_handler){docker, take_event, events_ended});
    docker_look(docker);
}

static void take_version(void *context, const cJSON *version)
{
    struct docker *docker = context;
    unsigned newest = 0;
    if (docker_negotiate(version, &newest, &docker->api))
        docker->state.engine_api = newest;
    docker->state.is_podman = podman_is_the_engine(version);
}

static void greeted(void *context, enum http_outcome outcome, const char *why)
{
    struct docker *docker = context;
    docker->greeting = NULL;
    if (outcome == HTTP_DONE && docker->api) {
        follow(docker);
        return;
    }
    docker->state.absent_ns = docker->greeting_ns;
    lose_engine(docker, outcome == HTTP_DONE ? "it names no API version" : why);
}

static void greet(void *context)
{
    struct docker *docker = context;
    loop_stop_timer(docker->loop, &docker->retry);
    docker->api = 0;
    docker->greeting_ns = monotonic_ns();
    docker->greeting = http_get(docker->http, "/version", GREETING_TIMEOUT_MS,
                                (struct http_handler){docker, take_version, greeted});
}

int docker_new(struct docker **docker, struct loop *loop, const char *socket_path,
               void (*changed)(void *context), void *context, struct error *error)
{
    struct http *http = NULL;
    int err = http_new(&http, loop, socket_path, error);
    if (err)
        return err;
    struct docker *made = NEW(struct docker);
    *made = (struct docker){
        .loop = loop,
        .http = http,
        .socket_path = xstrdup(socket_path),
        .changed = changed,
        .context = context,
        .state.settings = docker_settings_read(socket_path),
        .absence = {"it has not answered yet"},
        .retry = {.expired = greet, .context = made},
        .retry_ms = FIRST_RETRY_MS,
    };
    greet(made);
    *docker = made;
    return 0;
}

void docker_free(struct docker *docker)
{
    if (!docker)
        return;
    disconnect(docker);
    loop_stop_timer(docker->loop, &docker->retry);
    http_free(docker->http);
    docker_state_free(&docker->state);
    free(docker->socket_path);
    free(docker);
}

const struct docker_state *docker_state(const struct docker *docker)
{
    return &docker->state;
}

void docker_look(struct docker *docker)
{
    docker->look_ns = monotonic_ns();
    if (docker->mirror)
        docker_mirror_list(docker->mirror);
    else if (!docker->greeting)
        greet(docker);
}

uint64_t docker_look_ns(const struct docker *docker)
{
    return docker->look_ns;
}

void docker_list_networks(struct docker *docker)
{
    if (docker->mirror)
        docker_mirror_list_networks(docker->mirror);
}

void docker_read_endpoints(struct docker *docker, const char *network_id)
{
    if (docker->mirror)
        docker_mirror_read_endpoints(docker->mirror, network_id);
}

void docker_read_container(struct docker *docker, const char *container_id)
{
    if (docker->mirror)
        docker_mirror_read_container(docker->mirror, container_id);
}

bool docker_settle(struct docker *docker)
{
    if (!docker->mirror)
        return !docker->greeting;
    if (fetcher_is_busy(docker_mirror_fetcher(docker->mirror)))
        return false;
    if (!docker->following && docker_mirror_has_lists(docker->mirror)) {
        log_info("following %s at %s, with API 1.%u", docker->state.is_podman ? "Podman" : "Docker",
                 docker->socket_path, docker->api);
        docker->following = docker->state.listed = true;
        docker->retry_ms = FIRST_RETRY_MS;
    }
    return true;
}

void docker_report_problems(const struct docker *docker, string_list *problems)
{
    if (!docker->following)
        VEC_PUSH(*problems, xasprintf("not following Docker at %s: %s", docker->socket_path,
                                      docker->absence.text));
    if (docker->mirror)
        fetcher_report_failures(docker_mirror_fetcher(docker->mirror), "Docker", problems);
}
