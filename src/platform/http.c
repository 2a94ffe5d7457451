#include "platform/http.h"

#include <curl/curl.h>

#include "base/mem.h"

#define KEPT_CONNECTIONS 8L
// Of an answer that ends. Its objects are bounded one by one.
#define ANSWER_LIMIT (256 << 20)
#define STATUS_OK 200
#define STATUS_NOT_FOUND 404

struct http {
    struct loop *loop;
    CURLM *multi;
    char *socket_path;
    struct timer timer;
};

struct http_request {
    struct http *http;
    CURL *easy;
    struct http_handler handler;
    struct json_stream stream;
    bool endless;
    size_t received;
};

struct connection {
    struct http *http;
    struct watch watch;
};

static long status_of(const struct http_request *request)
{
    long status = 0;
    curl_easy_getinfo(request->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static enum http_outcome judge(const struct http_request *request, CURLcode code, struct error *why)
{
    long status = status_of(request);
    if (status && status != STATUS_OK) {
        error_set(why, "HTTP status %ld", status);
        return status == STATUS_NOT_FOUND ? HTTP_ABSENT : HTTP_FAILED;
    }
    if (code == CURLE_COULDNT_CONNECT)
        return fail(why, HTTP_FAILED, "cannot connect");
    if (code != CURLE_OK && code != CURLE_WRITE_ERROR)
        return fail(why, HTTP_FAILED, "%s", curl_easy_strerror(code));
    if (code != CURLE_OK || !json_stream_is_complete(&request->stream))
        return fail(why, HTTP_FAILED, "the answer is not JSON, or is cut short or too long");
    if (request->stream.skipped)
        return fail(why, HTTP_PARTIAL, "an object is malformed or larger than %d KiB",
                    JSON_OBJECT_LIMIT >> 10);
    return HTTP_DONE;
}

static void finish(CURL *easy, CURLcode code)
{
    char *attached = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &attached);
    struct http_request *request = (struct http_request *)attached;
    struct error why = {""};
    enum http_outcome outcome = judge(request, code, &why);
    struct http_handler handler = request->handler;
    http_cancel(request);
    handler.finished(handler.context, outcome, why.text);
}

static void advance(struct http *http, curl_socket_t fd, int events)
{
    int count = 0;
    curl_multi_socket_action(http->multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(http->multi, &count));)
        if (message->msg == CURLMSG_DONE)
            finish(message->easy_handle, message->data.result);
}

static void connection_ready(void *context, uint32_t events)
{
    struct connection *connection = context;
    advance(connection->http, connection->watch.fd,
            (events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
                (events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
                (events & EPOLLERR ? CURL_CSELECT_ERR : 0));
}

static void timer_expired(void *context)
{
    advance(context, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(UNUSED CURL *easy, curl_socket_t fd, int what, void *context, void *known)
{
    struct http *http = context;
    struct connection *connection = known;
    if (what == CURL_POLL_REMOVE) {
        if (connection)
            loop_unwatch(http->loop, &connection->watch);
        free(connection);
        return 0;
    }
    if (!connection) {
        connection = NEW(struct connection);
        connection->http = http;
        connection->watch = (struct watch){.ready = connection_ready, .context = connection};
        curl_multi_assign(http->multi, fd, connection);
    }
    loop_watch(http->loop, &connection->watch, fd,
               (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0));
    return 0;
}

static int set_timer(UNUSED CURLM *multi, long delay_ms, void *context)
{
    struct http *http = context;
    if (delay_ms < 0)
        loop_stop_timer(http->loop, &http->timer);
    else
        loop_start_timer(http->loop, &http->timer, delay_ms);
    return 0;
}

int http_new(struct http **http, struct loop *loop, const char *socket_path, struct error *error)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK)
        return fail(error, -EIO, "cannot start libcurl: %s", curl_easy_strerror(code));
    struct http *made = NEW(struct http);
    made->loop = loop;
    made->multi = must_allocate(curl_multi_init());
    made->socket_path = xstrdup(socket_path);
    made->timer = (struct timer){.expired = timer_expired, .context = made};
    curl_multi_setopt(made->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(made->multi, CURLMOPT_SOCKETDATA, made);
    curl_multi_setopt(made->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(made->multi, CURLMOPT_TIMERDATA, made);
    curl_multi_setopt(made->multi, CURLMOPT_MAXCONNECTS, KEPT_CONNECTIONS);
    *http = made;
    return 0;
}

void http_free(struct http *http)
{
    if (!http)
        return;
    curl_multi_cleanup(http->multi);
    curl_global_cleanup();
    loop_stop_timer(http->loop, &http->timer);
    free(http->socket_path);
    free(http);
}

// Taking fewer bytes than were given ends the transfer.
static size_t receive(char *bytes, UNUSED size_t one, size_t count, void *context)
{
    struct http_request *request = context;
    request->received += count;
    if (!request->endless && request->received > ANSWER_LIMIT)
        return 0;
    if (status_of(request) != STATUS_OK)
        return count;
    return json_stream_feed(&request->stream, bytes, count) ? count : 0;
}

struct http_request *http_get(struct http *http, const char *path, long timeout_ms,
                              struct http_handler handler)
{
    CURL *easy = must_allocate(curl_easy_init());
    struct http_request *request = NEW(struct http_request);
    *request = (struct http_request){
        .http = http,
        .easy = easy,
        .handler = handler,
        .stream = {.each = handler.object, .context = handler.context},
        .endless = timeout_ms == 0,
    };
    AUTO_FREE char *url = xasprintf("http://localhost%s", path);
    // Without the socket's path, the request would go to a TCP port.
    if (curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, http->socket_path) == CURLE_OK)
        curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "bastiond/" BASTION_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, request);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, request);
    // It fails only for lack of memory, or if called from a handler's `object`.
    if (curl_multi_add_handle(http->multi, easy) != CURLM_OK)
        abort();
    return request;
}

void http_cancel(struct http_request *request)
{
    if (!request)
        return;
    curl_multi_remove_handle(request->http->multi, request->easy);
    curl_easy_cleanup(request->easy);
    json_stream_free(&request->stream);
    free(request);
}
