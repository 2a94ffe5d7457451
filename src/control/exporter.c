#include "control/exporter.h"

#include <arpa/inet.h>

#include "base/log.h"
#include "base/text.h"
#include "control/http_answer.h"

#define RETRY_MS 1000
// A page is used again for this many times as long as it took, which bounds a flood's share.
#define PAGE_LIFE_FACTOR 10

struct scraper {
    struct exporter *exporter;
    struct watch watch;
    struct timer patience;
    struct buffer answer;
    size_t received, sent;
    char request[EXPORTER_MAX_REQUEST];
};

static void set_v4(struct listen_address *address, in_addr_t host, in_port_t port)
{
    address->v4 = (struct sockaddr_in){AF_INET, port, {htonl(host)}};
}

bool listen_address_parse(const char *text, struct listen_address *address)
{
    const char *colon = strrchr(text, ':');
    unsigned long port = 0;
    if (!colon || !text_to_number(colon + 1, UINT16_MAX, &port) || !port)
        return false;
    AUTO_FREE char *host = xstrndup(text, colon - text);
    *address = (struct listen_address){text, .v6 = {AF_INET6, htons(port)}};
    if (!*host)
        return true;
    if (*host == '[' && text_ends_with(host, "]")) {
        host[strlen(host) - 1] = '\0';
        return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
    }
    set_v4(address, INADDR_LOOPBACK, htons(port));
    return text_equal(host, "localhost") || inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
}

static void scraper_close(void *context)
{
    AUTO_FREE struct scraper *scraper = context;
    struct exporter *exporter = scraper->exporter;
    uint32_t kept = 0;
    VEC_EACH(each, exporter->scrapers)
        if (*each != scraper)
            exporter->scrapers.items[kept++] = *each;
    exporter->scrapers.count = kept;
    loop_unwatch(exporter->loop, &scraper->watch);
    loop_stop_timer(exporter->loop, &scraper->patience);
    close(scraper->watch.fd);
    buffer_free(&scraper->answer);
}

static const struct buffer *current_page(void *context)
{
    struct exporter *exporter = context;
    uint64_t start = monotonic_ms();
    if (start >= exporter->page_expires_ms) {
        exporter->page.size = 0;
        exporter->write_page(exporter->context, &exporter->page);
        exporter->page_expires_ms = start + PAGE_LIFE_FACTOR * (monotonic_ms() - start);
    }
    return &exporter->page;
}

// Each of these three returns whether the connection stays open.
static bool receive(struct scraper *scraper)
{
    ssize_t count = read(scraper->watch.fd, scraper->request + scraper->received,
                         EXPORTER_MAX_REQUEST - scraper->received);
    if (count <= 0)
        return count < 0 && errno == EAGAIN;
    scraper->received += count;
    if (http_answer(scraper->request, scraper->received, EXPORTER_MAX_REQUEST,
                    (struct page_source){scraper->exporter, current_page}, &scraper->answer))
        loop_watch(scraper->exporter->loop, &scraper->watch, scraper->watch.fd, EPOLLOUT);
    return true;
}

static bool transmit(struct scraper *scraper)
{
    ssize_t count = send(scraper->watch.fd, scraper->answer.bytes + scraper->sent,
                         scraper->answer.size - scraper->sent, MSG_NOSIGNAL);
    if (count < 0)
        return errno == EAGAIN;
    scraper->sent += count;
    if (scraper->sent < scraper->answer.size)
        return true;
    loop_watch(scraper->exporter->loop, &scraper->watch, scraper->watch.fd, EPOLLIN);
    return !shutdown(scraper->watch.fd, SHUT_WR);
}

// To close with bytes unread would reset the connection, and the answer might be lost with it.
static bool await_close(struct scraper *scraper)
{
    ssize_t count = read(scraper->watch.fd, scraper->request, EXPORTER_MAX_REQUEST);
    if (count <= 0)
        return count < 0 && errno == EAGAIN;
    scraper->received += count;
    return scraper->received < 4UL * EXPORTER_MAX_REQUEST;
}

static void scraper_ready(void *context, UNUSED uint32_t events)
{
    struct scraper *scraper = context;
    bool stays = !scraper->answer.size                  ? receive(scraper)
                 : scraper->sent < scraper->answer.size ? transmit(scraper)
                                                        : await_close(scraper);
    if (!stays)
        scraper_close(scraper);
}

static void admit(struct exporter *exporter, int fd)
{
    if (exporter->scrapers.count == EXPORTER_MAX_CLIENTS)
        scraper_close(exporter->scrapers.items[0]);
    struct scraper *scraper = NEW(struct scraper);
    scraper->exporter = exporter;
    scraper->watch = (struct watch){scraper_ready, scraper};
    scraper->patience = (struct timer){scraper_close, scraper};
    VEC_PUSH(exporter->scrapers, scraper);
    loop_watch(exporter->loop, &scraper->watch, fd, EPOLLIN);
    loop_start_timer(exporter->loop, &scraper->patience, EXPORTER_PATIENCE_MS);
}

// One a turn, so that a flood of connections gets no more of the loop than any other event.
static void accept_scraper(void *context, UNUSED uint32_t events)
{
    struct exporter *exporter = context;
    int fd = accept4(exporter->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        admit(exporter, fd);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        // The socket stays readable, and the loop would spin on it.
        loop_unwatch(exporter->loop, &exporter->watch);
        loop_start_timer(exporter->loop, &exporter->retry, RETRY_MS);
    }
}

static int listen_at(const struct listen_address *address, struct error *error)
{
    const int on = 1, off = 0;
    bool is_v6 = address->any.sa_family == AF_INET6;
    AUTO_CLOSE int fd =
        socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
        (is_v6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off))) ||
        bind(fd, &address->any, is_v6 ? sizeof(address->v6) : sizeof(address->v4)) ||
        listen(fd, 4 * EXPORTER_MAX_CLIENTS))
        return fail_errno(error, "can't listen on --metrics %s", address->text);
    return MOVE_FD(fd);
}

static void try_to_listen(struct exporter *exporter)
{
    struct listen_address *address = &exporter->address;
    struct error error;
    exporter->fd = listen_at(address, &error);
    // :PORT, on a kernel without IPv6.
    if (exporter->fd == -EAFNOSUPPORT && *address->text == ':') {
        set_v4(address, INADDR_ANY, address->v6.sin6_port);
        exporter->fd = listen_at(address, &error);
    }
    exporter->is_listening = exporter->fd >= 0;
    if (exporter->is_listening) {
        log_info("serving http://%s/metrics", address->text);
    } else if (!exporter->failure) {
        exporter->failure = xasprintf("%s; it keeps trying", error.text);
        log_error("%s", exporter->failure);
    }
}

static void resume(void *context)
{
    struct exporter *exporter = context;
    if (!exporter->is_listening)
        try_to_listen(exporter);
    if (!exporter->is_listening) {
        loop_start_timer(exporter->loop, &exporter->retry, RETRY_MS);
        return;
    }
    loop_watch(exporter->loop, &exporter->watch, exporter->fd, EPOLLIN);
    AUTO_FREE char *failure = MOVE(exporter->failure);
    if (failure)
        exporter->recovered(exporter->context);
}

void exporter_start(struct exporter *exporter)
{
    exporter->watch = (struct watch){accept_scraper, exporter};
    exporter->retry = (struct timer){resume, exporter};
    resume(exporter);
}

void exporter_stop(struct exporter *exporter)
{
    if (!exporter->loop)
        return;
    for (uint32_t left = exporter->scrapers.count; left; left--)
        scraper_close(exporter->scrapers.items[left - 1]);
    VEC_FREE(exporter->scrapers);
    loop_unwatch(exporter->loop, &exporter->watch);
    loop_stop_timer(exporter->loop, &exporter->retry);
    if (exporter->is_listening)
        close(exporter->fd);
    buffer_free(&exporter->page);
    free(exporter->failure);
    *exporter = (struct exporter){0};
}
