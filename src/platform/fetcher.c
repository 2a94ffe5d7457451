#include "platform/fetcher.h"

#include "base/text.h"
#include "platform/clock.h"

// For the resources that may block, and again for the others, so that neither holds the other up.
#define PARALLEL_FETCHES 12
#define TIMEOUT_MS 60000
#define OVERDUE_MS 2000
#define FIRST_RETRY_MS 50
#define LAST_RETRY_MS 30000
#define REPORTED_FAILURES 5

struct job {
    struct fetch fetch;
    struct fetcher *fetcher;
    struct http_request *request; // NULL unless it is under way
    struct timer timer;           // until it is overdue, or until the next try
    bool wanted;                  // by a request that is yet to be sent
    bool awaited, overdue, malformed;
    char *failure;
    unsigned retry_ms;
};

struct fetcher {
    struct loop *loop;
    struct http *http;
    char *root;
    void (*progressed)(void *context);
    void *context;
    VEC(struct job *) jobs; // oldest first
    struct timer start_timer;
};

static void job_free(struct job *job)
{
    http_cancel(job->request);
    loop_stop_timer(job->fetcher->loop, &job->timer);
    free(job->fetch.id);
    free(job->failure);
    free(job);
}

static void remove_job(struct fetcher *fetcher, struct job *job)
{
    uint32_t kept = 0;
    VEC_EACH(other, fetcher->jobs)
        if (*other != job)
            fetcher->jobs.items[kept++] = *other;
    fetcher->jobs.count = kept;
    job_free(job);
}

static void start_soon(struct fetcher *fetcher)
{
    loop_start_timer(fetcher->loop, &fetcher->start_timer, 0);
}

static void job_object(void *context, const cJSON *object)
{
    struct job *job = context;
    if (!job->fetch.resource->object(job->fetcher->context, &job->fetch, object))
        job->malformed = true;
}

static void retry_later(struct job *job, const char *why)
{
    job->failure = xstrdup(why);
    job->wanted = true;
    job->retry_ms = job->retry_ms ? 2 * job->retry_ms : FIRST_RETRY_MS;
    if (job->retry_ms > LAST_RETRY_MS)
        job->retry_ms = LAST_RETRY_MS;
    loop_start_timer(job->fetcher->loop, &job->timer, job->retry_ms);
}

static void job_finished(void *context, enum http_outcome outcome, const char *why)
{
    struct job *job = context;
    struct fetcher *fetcher = job->fetcher;
    const struct resource *resource = job->fetch.resource;
    job->request = NULL;
    job->overdue = false;
    free(MOVE(job->failure));
    loop_stop_timer(fetcher->loop, &job->timer);

    if (outcome == HTTP_ABSENT && !resource->may_be_absent)
        outcome = HTTP_FAILED;
    if (outcome == HTTP_DONE && job->malformed) {
        outcome = HTTP_PARTIAL;
        why = "an object lacks what it must have";
    }
    if (outcome != HTTP_FAILED && resource->finished)
        resource->finished(fetcher->context, &job->fetch, outcome);

    if (outcome == HTTP_FAILED || outcome == HTTP_PARTIAL)
        retry_later(job, why);
    else if (!job->wanted)
        remove_job(fetcher, job);
    start_soon(fetcher);
    fetcher->progressed(fetcher->context);
}

static void job_timer_expired(void *context)
{
    struct job *job = context;
    job->overdue = job->request;
    start_soon(job->fetcher);
    job->fetcher->progressed(job->fetcher->context);
}

static char *path_of(const struct job *job)
{
    const struct resource *resource = job->fetch.resource;
    return xasprintf("%s%s%s%s", resource->root ? resource->root : job->fetcher->root,
                     resource->before, job->fetch.id, resource->after);
}

static void start(struct job *job)
{
    struct fetcher *fetcher = job->fetcher;
    AUTO_FREE char *path = path_of(job);
    job->wanted = job->malformed = false;
    job->fetch.asked_ns = monotonic_ns();
    job->request = http_get(fetcher->http, path, TIMEOUT_MS,
                            (struct http_handler){job, job_object, job_finished});
    if (job->fetch.resource->may_block)
        loop_start_timer(fetcher->loop, &job->timer, OVERDUE_MS);
}

static void start_some(struct fetcher *fetcher, bool may_block, bool awaited)
{
    unsigned under_way = 0;
    VEC_EACH(job, fetcher->jobs)
        if ((*job)->fetch.resource->may_block == may_block && (*job)->request && !(*job)->overdue)
            under_way++;
    VEC_EACH(item, fetcher->jobs) {
        struct job *job = *item;
        if (under_way >= PARALLEL_FETCHES)
            return;
        if (job->fetch.resource->may_block == may_block && job->awaited == awaited &&
            !job->request && !job->timer.active) {
            start(job);
            under_way++;
        }
    }
}

static void start_waiting(void *context)
{
    // Those that may block go first, to be in before the thing gets busy.
    start_some(context, true, true);
    start_some(context, true, false);
    start_some(context, false, true);
    start_some(context, false, false);
}

struct fetcher *fetcher_new(struct loop *loop, struct http *http, const char *root,
                            void (*progressed)(void *context), void *context)
{
    struct fetcher *fetcher = NEW(struct fetcher);
    *fetcher = (struct fetcher){
        .loop = loop,
        .http = http,
        .root = xstrdup(root),
        .progressed = progressed,
        .context = context,
        .start_timer = {.expired = start_waiting, .context = fetcher},
    };
    return fetcher;
}

void fetcher_free(struct fetcher *fetcher)
{
    if (!fetcher)
        return;
    VEC_EACH(job, fetcher->jobs)
        job_free(*job);
    VEC_FREE(fetcher->jobs);
    loop_stop_timer(fetcher->loop, &fetcher->start_timer);
    free(fetcher->root);
    free(fetcher);
}

static struct job *find(const struct fetcher *fetcher, const struct resource *resource,
                        const char *id)
{
    VEC_EACH(job, fetcher->jobs)
        if ((*job)->fetch.resource == resource && text_equal((*job)->fetch.id, id))
            return *job;
    return NULL;
}

void fetcher_want(struct fetcher *fetcher, const struct resource *resource, const char *id,
                  enum fetch_need need)
{
    struct job *job = find(fetcher, resource, id);
    if (!job) {
        job = NEW(struct job);
        job->fetch = (struct fetch){.resource = resource, .id = xstrdup(id)};
        job->fetcher = fetcher;
        job->timer = (struct timer){.expired = job_timer_expired, .context = job};
        VEC_PUSH(fetcher->jobs, job);
    }
    job->wanted = true;
    job->awaited |= need == FETCH_AWAITED;
    if (!job->request)
        loop_stop_timer(fetcher->loop, &job->timer);
    start_soon(fetcher);
}

void fetcher_retry_now(struct fetcher *fetcher)
{
    VEC_EACH(job, fetcher->jobs)
        if ((*job)->failure)
            fetcher_want(fetcher, (*job)->fetch.resource, (*job)->fetch.id, FETCH_AWAITED);
}

bool fetcher_has(const struct fetcher *fetcher, const struct resource *resource, const char *id)
{
    return find(fetcher, resource, id);
}

bool fetcher_is_busy(const struct fetcher *fetcher)
{
    VEC_EACH(item, fetcher->jobs) {
        const struct job *job = *item;
        bool resting = !job->request && job->timer.active;
        if (job->awaited && !job->overdue && !resting)
            return true;
    }
    return false;
}

void fetcher_report_failures(const struct fetcher *fetcher, const char *server,
                             string_list *problems)
{
    unsigned reported = 0;
    VEC_EACH(job, fetcher->jobs) {
        if (!(*job)->failure || reported++ >= REPORTED_FAILURES)
            continue;
        AUTO_FREE char *path = path_of(*job);
        VEC_PUSH(*problems, xasprintf("cannot read %s from %s: %s", path, server, (*job)->failure));
    }
}
