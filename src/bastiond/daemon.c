#include "bastiond/daemon.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>

#include "base/log.h"
#include "bastiond/service.h"
#include "control/control.h"
#include "control/metrics.h"
#include "datapath/datapath.h"
#include "observe/recorder.h"
#include "platform/platform.h"
#include "store/store.h"

#define RETRY_MS 1000
// Past this many flows, a scrape leaves their latest counts to the kernel's next sweep.
#define MAX_FLOWS_READ_BY_A_SCRAPE 4096

// Events only mark work. One reconcile then makes the kernel match the world.
struct daemon {
    struct loop *loop;
    struct world world;
    struct platform *platform;
    struct store *store;
    struct mark_store marks;
    struct datapath *datapath;
    struct control_backend backend;
    struct control *control;
    struct exporter exporter;
    struct recorder recorder;
    struct timer reconcile_timer;
    struct watch signals;
    struct service service;
    uint64_t first_look; // the platform's ticket
    bool knows_owners, is_dirty, is_stopping;
    char *failure; // of the last reconcile
    struct durations reconciles;
    uint64_t failed_reconciles;
};

static enum knowledge knowledge(struct daemon *daemon)
{
    // Links are bound some steps after the first listing, and must not be closed in between.
    if (daemon->world.inventory->listed && !daemon->first_look)
        daemon->first_look = platform_catch_up(daemon->platform);
    if (!daemon->knows_owners && daemon->first_look)
        daemon->knows_owners = platform_caught_up(daemon->platform, daemon->first_look);
    if (!daemon->knows_owners)
        return KNOWS_NO_OWNERS;
    return store_is_complete(daemon->store) ? KNOWS_ALL : KNOWS_SOME_POLICY;
}

static int enforce(struct daemon *daemon, struct error *error)
{
    double start = monotonic_seconds();
    int code = datapath_enforce(daemon->datapath, &daemon->world, knowledge(daemon), error);
    durations_add(&daemon->reconciles, monotonic_seconds() - start);
    daemon->failed_reconciles += code != 0;
    if (code && !daemon->failure)
        log_error("%s", error->text);
    free(daemon->failure);
    daemon->failure = code ? xstrdup(error->text) : NULL;
    if (!daemon->is_dirty && (code || datapath_has_failures(daemon->datapath)))
        loop_start_timer(daemon->loop, &daemon->reconcile_timer, RETRY_MS);
    return code;
}

static int enforce_fresh_inventory(struct daemon *daemon, struct error *error)
{
    loop_stop_timer(daemon->loop, &daemon->reconcile_timer);
    daemon->is_dirty = false;
    // Counts name links, which may be about to go.
    if (daemon->knows_owners)
        datapath_drain_tallies(daemon->datapath, false);
    struct inventory *inventory = platform_inventory(daemon->platform);
    marks_apply(&daemon->marks.list, inventory);
    world_set_inventory(&daemon->world, inventory);
    int code = enforce(daemon, error);
    control_state_changed(daemon->control);
    return code;
}

static void reconcile(void *daemon)
{
    struct error error;
    enforce_fresh_inventory(daemon, &error);
}

static int enforce_marks(void *context, struct error *error)
{
    struct daemon *daemon = context;
    int code = enforce_fresh_inventory(daemon, error);
    return code || daemon->knows_owners
               ? code
               : fail(error, -EAGAIN, "the engine's containers have not been listed yet");
}

static void settle(void *context)
{
    struct daemon *daemon = context;
    if (daemon->is_dirty)
        reconcile(daemon);
}

static void mark_dirty(void *context)
{
    struct daemon *daemon = context;
    daemon->is_dirty = true;
    loop_start_timer(daemon->loop, &daemon->reconcile_timer, 0);
}

static void filters_removed(void *context, unsigned ifindex)
{
    struct daemon *daemon = context;
    datapath_doubt(daemon->datapath, ifindex);
    mark_dirty(daemon);
}

static int enforce_objects(void *context, const object_list *objects, struct error *error)
{
    struct daemon *daemon = context;
    object_list earlier = {0};
    VEC_EACH(object, daemon->world.objects)
        VEC_PUSH(earlier, object_ref(*object));
    world_set_objects(&daemon->world, objects);
    int code = enforce(daemon, error);
    if (code) {
        struct error second;
        world_set_objects(&daemon->world, &earlier);
        enforce(daemon, &second);
    }
    object_list_free(&earlier);
    return code;
}

static void tell_followers(void *control, const struct flow_record *seen)
{
    control_flow_seen(control, seen);
}

static void counted(void *context, const struct tally_key *key, const struct tally *counts)
{
    struct daemon *daemon = context;
    recorder_take(&daemon->recorder, key, counts, time(NULL),
                  (struct flow_listener){daemon->control, tell_followers});
}

static void recalled(void *context, const struct tally_key *key, const struct tally *counts)
{
    recorder_recall(&((struct daemon *)context)->recorder, key, counts, time(NULL));
}

static int open_netns(void *context, const struct link *link, int netns_id)
{
    return platform_open_netns(((struct daemon *)context)->platform, link, netns_id);
}

static uint64_t catch_up(void *context)
{
    struct daemon *daemon = context;
    datapath_patrol(daemon->datapath);
    return platform_catch_up(daemon->platform);
}

static bool caught_up(void *context, uint64_t ticket)
{
    const struct daemon *daemon = context;
    return platform_caught_up(daemon->platform, ticket) &&
           (daemon->knows_owners || !daemon->first_look);
}

static void health(void *context, string_list *problems, string_list *limitations)
{
    struct daemon *daemon = context;
    if (daemon->failure)
        VEC_PUSH(*problems, xstrdup(daemon->failure));
    if (!daemon->knows_owners && !daemon->world.inventory->problems.count)
        VEC_PUSH(*problems, xstrdup("the containers have not been listed yet"));
    if (daemon->exporter.failure)
        VEC_PUSH(*problems, xstrdup(daemon->exporter.failure));
    datapath_problems(daemon->datapath, &daemon->world, problems, limitations);
    history_file_wind(&daemon->recorder.file);
    if (daemon->recorder.file.limitation)
        VEC_PUSH(*limitations, xstrdup(daemon->recorder.file.limitation));
}

static const char *forwarding(void *context)
{
    return forwarding_name(datapath_forwarding(((struct daemon *)context)->datapath));
}

static const char *unprotected(void *context, const struct workload *workload)
{
    return datapath_unprotected(((struct daemon *)context)->datapath, workload);
}

static const struct history *history(void *context)
{
    struct daemon *daemon = context;
    if (daemon->knows_owners)
        datapath_drain_tallies(daemon->datapath, true);
    history_file_wind(&daemon->recorder.file);
    return &daemon->recorder.history;
}

static struct measures measure(void *context)
{
    struct daemon *daemon = context;
    if (daemon->knows_owners)
        datapath_drain_tallies(daemon->datapath,
                               datapath_flow_count(daemon->datapath) <= MAX_FLOWS_READ_BY_A_SCRAPE);
    return (struct measures){&daemon->recorder, &daemon->reconciles, daemon->failed_reconciles,
                             datapath_map_fill(daemon->datapath)};
}

static void write_metrics(void *context, struct buffer *page)
{
    metrics_write(&((struct daemon *)context)->backend, page);
}

static void start_exporter(struct daemon *daemon, struct listen_address address)
{
    daemon->exporter = (struct exporter){daemon->loop, address, daemon, write_metrics, mark_dirty};
    exporter_start(&daemon->exporter);
}

static void log_store_problems(const struct daemon *daemon)
{
    string_list problems = {0};
    store_problems(daemon->store, &problems);
    VEC_EACH(problem, problems)
        log_error("%s", *problem);
    string_list_free(&problems);
}

static void on_signal(void *context, UNUSED uint32_t events)
{
    struct daemon *daemon = context;
    struct signalfd_siginfo signal;
    struct error error;
    if (read(daemon->signals.fd, &signal, sizeof(signal)) != sizeof(signal))
        return;
    if (signal.ssi_signo != SIGHUP) {
        daemon->is_stopping = true;
        return;
    }
    if (store_reload(daemon->store, &error))
        log_error("%s", error.text);
    else
        log_info("reread the policy folder");
    mark_dirty(daemon);
}

static int open_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

static int start(struct daemon *daemon, const struct options *options, struct error *error)
{
    // The control socket's lock comes first, so that a second daemon touches nothing.
    daemon->backend = (struct control_backend){
        .context = daemon,
        .world = &daemon->world,
        .store = &daemon->store,
        .marks = &daemon->marks,
        .settle = settle,
        .catch_up = catch_up,
        .caught_up = caught_up,
        .health = health,
        .unprotected = unprotected,
        .history = history,
        .measure = measure,
        .datapath = forwarding,
    };
    struct datapath_config config = {options->pin_dir,
                                     options->mode,
                                     options->forwarding,
                                     {daemon, open_netns},
                                     {daemon, counted, recalled},
                                     {daemon, mark_dirty}};
    int code =
        control_new(&daemon->control, daemon->loop, options->run_dir, daemon->backend, error);
    if (!code)
        code = mark_store_open(&daemon->marks, options->state_dir, options->run_dir,
                               (struct mark_enforcer){daemon, enforce_marks}, error);
    if (!code)
        code = store_open(&daemon->store, options->policy_dir, options->state_dir,
                          (struct store_enforcer){daemon, enforce_objects}, error);
    if (!code)
        code = datapath_new(&daemon->datapath, daemon->loop, &config, error);
    if (!code)
        code = platform_new(&daemon->platform, daemon->loop,
                            (struct platform_paths){options->docker_socket, options->state_dir},
                            (struct platform_listener){daemon, mark_dirty, filters_removed}, error);
    if (code)
        return code;
    recorder_open(&daemon->recorder, daemon->loop, &daemon->world,
                  options->stores_history ? options->state_dir : NULL, options->history_size);
    world_set_objects(&daemon->world, store_objects(daemon->store));
    log_info("bastiond " BASTION_VERSION " runs in %s mode, with %u policy objects",
             mode_name(options->mode), daemon->world.objects.count);
    log_store_problems(daemon);
    reconcile(daemon);
    if (options->metrics.text)
        start_exporter(daemon, options->metrics);
    service_ready(&daemon->service, daemon->loop, options->ready_fd);
    return 0;
}

// At boot the engine starts all the same, and its containers must not run without their policy.
static void fail_closed(struct daemon *daemon, const struct options *options, int code)
{
    bool is_alone = daemon->control && code != -EBUSY;
    if (is_alone && options->mode != MODE_AUDIT && platform_has_traces(options->state_dir) &&
        gate_leave_closed(daemon->loop))
        log_warn("new containers stay closed until it starts; 'bastiond --cleanup' opens them");
}

int daemon_run(const struct options *options, struct error *error)
{
    AUTO_CLOSE int signals = open_signals();
    if (signals < 0)
        return fail_errno(error, "can't watch for signals");
    struct daemon daemon = {.world.mode = options->mode,
                            .reconcile_timer = {reconcile, &daemon},
                            .signals = {on_signal, &daemon}};
    int code = loop_new(&daemon.loop, error);
    if (code)
        return code;
    loop_watch(daemon.loop, &daemon.signals, signals, EPOLLIN);
    code = start(&daemon, options, error);
    while (!code && !daemon.is_stopping)
        loop_turn(daemon.loop);
    if (code)
        fail_closed(&daemon, options, code);
    else
        log_info("stopping; enforcement stays in place");

    service_stop(&daemon.service);
    if (!code)
        history(&daemon);
    exporter_stop(&daemon.exporter);
    control_free(daemon.control);
    platform_free(daemon.platform);
    datapath_free(daemon.datapath);
    store_free(daemon.store);
    mark_store_close(&daemon.marks);
    recorder_close(&daemon.recorder);
    world_free(&daemon.world);
    free(daemon.failure);
    loop_free(daemon.loop);
    return code;
}
