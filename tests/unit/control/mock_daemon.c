#include "unit/control/mock_daemon.h"

#include <assert.h>
#include <ftw.h>
#include <linux/if_ether.h>
#include <sys/stat.h>

#include "base/text.h"
#include "bastion/protocol.h"

#define HISTORY_SIZE (16U << 20)
#define SEEN_AT 86400

static void settle(void *context)
{
    struct mock_daemon *daemon = context;
    daemon->settles++;
    control_state_changed(daemon->control);
}

static uint64_t catch_up(void *context)
{
    return ++((struct mock_daemon *)context)->tickets_given;
}

static bool caught_up(void *context, UNUSED uint64_t ticket)
{
    return !((struct mock_daemon *)context)->engine_hangs;
}

static void health(void *context, string_list *problems, string_list *limitations)
{
    const struct mock_daemon *daemon = context;
    if (daemon->problem)
        VEC_PUSH(*problems, xstrdup(daemon->problem));
    if (daemon->limitation)
        VEC_PUSH(*limitations, xstrdup(daemon->limitation));
}

static const char *unprotected(void *context, const struct workload *workload)
{
    const char *name = ((struct mock_daemon *)context)->unprotected_name;
    return name && text_equal(name, workload->name) ? "no filter" : NULL;
}

static const char *datapath(UNUSED void *context)
{
    return "tc";
}

static const struct history *history(void *context)
{
    return &((struct mock_daemon *)context)->history;
}

static int enforce(void *context, const object_list *objects, struct error *error)
{
    struct mock_daemon *daemon = context;
    if (daemon->refuses_objects)
        return fail(error, -ENOSPC, "the kernel's maps are full");
    world_set_objects(&daemon->world, objects);
    return 0;
}

static struct measures measure(void *context)
{
    struct mock_daemon *daemon = context;
    struct measures measures = {&daemon->recorder, &daemon->reconciles};
    VEC_PUSH(measures.maps,
             (struct map_fill){"links", daemon->world.inventory->links.count, MAX_SLOTS});
    return measures;
}

// As with a fresh snapshot, each workload starts from its own label.
static int enforce_marks(void *context, struct error *error)
{
    struct mock_daemon *daemon = context;
    VEC_EACH(workload, daemon->world.inventory->workloads) {
        labels_free(&(*workload)->labels);
        labels_set(&(*workload)->labels, "app", (*workload)->name);
    }
    marks_apply(&daemon->marks.list, daemon->world.inventory);
    return daemon->refuses_objects ? fail(error, -ENOSPC, "the kernel's maps are full") : 0;
}

int mock_daemon_open_marks(struct mock_daemon *daemon, struct error *error)
{
    mark_store_close(&daemon->marks);
    return mark_store_open(&daemon->marks, daemon->state_dir, daemon->run_dir,
                           (struct mark_enforcer){daemon, enforce_marks}, error)
               ?: enforce_marks(daemon, error);
}

int mock_daemon_listen(struct mock_daemon *daemon, struct control **control, struct error *error)
{
    struct control_backend backend = {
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
        .datapath = datapath,
    };
    return control_new(control, daemon->loop, daemon->run_dir, backend, error);
}

static int compare_workloads(const void *left, const void *right)
{
    const struct workload *a = *(const void *const *)left, *b = *(const void *const *)right;
    int order = strcmp(a->namespace, b->namespace);
    return order ? order : strcmp(a->name, b->name);
}

struct workload *mock_daemon_add(struct mock_daemon *daemon, const char *namespace,
                                 const char *name, const char *address)
{
    struct inventory *inventory = MOVE(daemon->world.inventory);
    struct workload *workload = NEW(struct workload);
    workload->id = xstrdup(address);
    workload->namespace = xstrdup(namespace);
    workload->name = xstrdup(name);
    labels_set(&workload->labels, "app", name);

    struct link *link = NEW(struct link);
    *link = (struct link){.ifindex = 10 + inventory->links.count, .workload = workload};
    struct ip ip;
    bool parsed = ip_parse(address, &ip);
    assert(parsed);
    VEC_PUSH(link->addresses, ip);
    VEC_PUSH(workload->links, link);
    VEC_PUSH(inventory->links, link);
    VEC_PUSH(inventory->workloads, workload);
    VEC_SORT(inventory->workloads, compare_workloads);
    world_set_inventory(&daemon->world, inventory);
    return workload;
}

struct mock_daemon *mock_daemon_new(void)
{
    struct mock_daemon *daemon = NEW(struct mock_daemon);
    daemon->folder = must_allocate(mkdtemp(xstrdup("/tmp/bastion-control-XXXXXX")));
    daemon->run_dir = xasprintf("%s/run", daemon->folder);
    daemon->policy_dir = xasprintf("%s/policies", daemon->folder);
    daemon->state_dir = xasprintf("%s/state", daemon->folder);
    history_init(&daemon->history, HISTORY_SIZE, SEEN_AT);
    daemon->world = (struct world){.mode = MODE_STANDARD, .inventory = NEW(struct inventory)};
    daemon->world.inventory->listed = true;
    mock_daemon_add(daemon, "shop", "api", "10.0.0.2");
    mock_daemon_add(daemon, "shop", "db", "10.0.0.3");
    mock_daemon_add(daemon, "guests", "guest", "10.0.0.4");

    struct error error;
    struct store_enforcer enforcer = {.context = daemon, .enforce = enforce};
    bool failed =
        mkdir(daemon->policy_dir, 0700) || loop_new(&daemon->loop, &error) ||
        store_open(&daemon->store, daemon->policy_dir, daemon->state_dir, enforcer, &error) ||
        mock_daemon_open_marks(daemon, &error) ||
        mock_daemon_listen(daemon, &daemon->control, &error);
    assert(!failed);
    return daemon;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *position)
{
    return remove(path);
}

void mock_daemon_free(struct mock_daemon *daemon)
{
    control_free(daemon->control);
    store_free(daemon->store);
    mark_store_close(&daemon->marks);
    history_free(&daemon->history);
    world_free(&daemon->world);
    loop_free(daemon->loop);
    nftw(daemon->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(daemon->folder);
    free(daemon->run_dir);
    free(daemon->policy_dir);
    free(daemon->state_dir);
    free(daemon);
}

// A workload that does not run has no labels.
static struct flow_peer peer_named(struct mock_daemon *daemon, const char *text)
{
    struct flow_peer peer = {0};
    if (ip_parse(text, &peer.address))
        return peer;
    AUTO_FREE char *namespace = xstrdup(text);
    struct workload gone = {.namespace = namespace, .name = strrchr(namespace, '/') + 1};
    gone.name[-1] = '\0';
    const struct workload *workload = &gone;
    VEC_EACH(each, daemon->world.inventory->workloads)
        if (text_equal((*each)->namespace, namespace) && text_equal((*each)->name, gone.name))
            workload = *each;
    return (struct flow_peer){history_party(&daemon->history, workload, SEEN_AT)};
}

void mock_daemon_see(struct mock_daemon *daemon, const char *from, const char *to, uint16_t port,
                     enum refusal_reason reason, bool is_answered)
{
    struct flow_record seen = {
        .name = {peer_named(daemon, from), peer_named(daemon, to), ETH_P_IP, port, IPPROTO_TCP,
                 reason, reason != ALLOWED && daemon->world.mode != MODE_AUDIT},
        .counts = {1, is_answered, 1, 60},
        .first_seen = SEEN_AT,
        .last_seen = SEEN_AT,
    };
    control_flow_seen(daemon->control, &seen);
    history_add(&daemon->history, &seen);
}

void mock_daemon_refuse(struct mock_daemon *daemon, const char *from, const char *to, uint16_t port)
{
    mock_daemon_see(daemon, from, to, port, REFUSED_INGRESS, false);
}

static void wake(UNUSED void *context)
{
}

void mock_daemon_turn(struct mock_daemon *daemon)
{
    struct timer bound = {.expired = wake};
    loop_start_timer(daemon->loop, &bound, 2);
    loop_turn(daemon->loop);
    loop_stop_timer(daemon->loop, &bound);
}

int mock_daemon_connect(const struct mock_daemon *daemon)
{
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool connected = fd >= 0 && control_address(daemon->run_dir, &address) &&
                     connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
    assert(connected);
    return fd;
}

void mock_daemon_send(struct mock_daemon *daemon, int fd, const void *bytes, size_t size)
{
    for (size_t sent = 0; sent < size;) {
        ssize_t count = send(fd, (const char *)bytes + sent, size - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN)
            return;
        sent += count > 0 ? count : 0;
        mock_daemon_turn(daemon);
    }
}
