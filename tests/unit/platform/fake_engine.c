#include "unit/platform/fake_engine.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "unit/platform/scene.h"

struct route {
    char *path, *body;
    unsigned requests;
};

struct client {
    struct fake_engine *engine;
    struct watch watch;
    int fd;
};

struct fake_engine {
    struct loop *loop;
    struct watch listener;
    struct sockaddr_un address;
    VEC(struct route) routes;
    VEC(struct client *) clients;
    int events_fd;
};

static struct route *find_route(const struct fake_engine *engine, const char *path)
{
    VEC_EACH(route, engine->routes)
        if (text_equal(route->path, path))
            return route;
    return NULL;
}

static void say(int fd, const char *text)
{
    AUTO_FREE char *bytes = with_double_quotes(text);
    assert_int_equal(send(fd, bytes, strlen(bytes), MSG_NOSIGNAL), strlen(bytes));
}

static void dismiss(struct client *client)
{
    struct fake_engine *engine = client->engine;
    uint32_t index = 0;
    while (engine->clients.items[index] != client)
        index++;
    VEC_REMOVE(engine->clients, index);
    close(client->fd);
    free(client);
}

static void serve(void *context, UNUSED uint32_t events)
{
    struct client *client = context;
    struct fake_engine *engine = client->engine;
    char request[1024] = "", path[256];
    loop_unwatch(engine->loop, &client->watch);
    if (read(client->fd, request, sizeof(request) - 1) <= 0)
        return;
    require(sscanf(request, "GET %255[^? ]", path) == 1);
    struct route *route = find_route(engine, path);
    if (route)
        route->requests++;
    if (strstr(path, "/events")) {
        engine->events_fd = client->fd;
        say(client->fd, "HTTP/1.0 200 OK\r\n\r\n");
    } else if (!route || route->body) {
        AUTO_FREE char *answer = xasprintf("HTTP/1.0 %s\r\n\r\n%s", route ? "200 OK" : "404 No",
                                           route ? route->body : "");
        say(client->fd, answer);
        dismiss(client);
    }
}

static void admit(void *context, UNUSED uint32_t events)
{
    struct fake_engine *engine = context;
    struct client *client = NEW(struct client);
    *client = (struct client){engine, {.ready = serve, .context = client}};
    client->fd = accept4(engine->listener.fd, NULL, NULL, SOCK_CLOEXEC);
    loop_watch(engine->loop, &client->watch, client->fd, EPOLLIN);
    VEC_PUSH(engine->clients, client);
}

struct fake_engine *fake_engine_start(struct loop *loop, const char *socket_path)
{
    struct fake_engine *engine = NEW(struct fake_engine);
    *engine =
        (struct fake_engine){loop, {.ready = admit, .context = engine}, {AF_UNIX}, .events_fd = -1};
    snprintf(engine->address.sun_path, sizeof(engine->address.sun_path), "%s", socket_path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(fd >= 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&engine->address, sizeof(engine->address)), 0);
    assert_int_equal(listen(fd, SOMAXCONN), 0);
    loop_watch(loop, &engine->listener, fd, EPOLLIN);
    return engine;
}

void fake_engine_stop(struct fake_engine *engine)
{
    if (!engine)
        return;
    VEC_EACH(client, engine->clients) {
        loop_unwatch(engine->loop, &(*client)->watch);
        close_fd(&(*client)->fd);
        free(*client);
    }
    VEC_EACH(route, engine->routes) {
        free(route->path);
        free(route->body);
    }
    VEC_FREE(engine->clients);
    VEC_FREE(engine->routes);
    loop_unwatch(engine->loop, &engine->listener);
    close(engine->listener.fd);
    unlink(engine->address.sun_path);
    free(engine);
}

void fake_engine_answer(struct fake_engine *engine, const char *path, const char *body)
{
    if (!find_route(engine, path))
        VEC_PUSH(engine->routes, (struct route){.path = xstrdup(path)});
    struct route *route = find_route(engine, path);
    require(route);
    free(route->body);
    route->body = body ? xstrdup(body) : NULL;
}

void fake_engine_forget(struct fake_engine *engine, const char *path)
{
    struct route *route = find_route(engine, path);
    require(route);
    free(route->path);
    free(route->body);
    VEC_REMOVE(engine->routes, route - engine->routes.items);
}

void fake_engine_send_event(struct fake_engine *engine, const char *event)
{
    say(engine->events_fd, event);
}

unsigned fake_engine_requests(const struct fake_engine *engine, const char *path)
{
    const struct route *route = find_route(engine, path);
    return route ? route->requests : 0;
}
