#include "bpf/rig.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <sched.h>

#include "datapath/pins.h"
#include "datapath/tally_reader.h"
#include "netlink/netlink.h"
#include "policy/reader.h"

#define LOOPBACK_IFINDEX 1
#define FAR_END_OFFSET 100

struct rig rig;

static char *pin_dir;
static struct loop *loop;
static struct bpf_object *relay;
static int relay_program;

static void add_veth(struct netlink *netlink, int ifindex)
{
    struct nlmsghdr *request = netlink_begin(netlink, RTM_NEWLINK, NLM_F_CREATE);
    struct ifinfomsg *near = mnl_nlmsg_put_extra_header(request, sizeof(*near));
    near->ifi_index = ifindex;
    struct nlattr *info = mnl_attr_nest_start(request, IFLA_LINKINFO);
    mnl_attr_put_strz(request, IFLA_INFO_KIND, "veth");
    struct nlattr *data = mnl_attr_nest_start(request, IFLA_INFO_DATA);
    const struct ifinfomsg far = {.ifi_index = ifindex + FAR_END_OFFSET};
    mnl_attr_put(request, VETH_INFO_PEER, sizeof(far), &far);
    mnl_attr_nest_end(request, data);
    mnl_attr_nest_end(request, info);
    assert_int_equal(netlink_exchange(netlink, NULL, NULL), 0);
}

// A test run must name a link that exists.
static void make_links(void)
{
    struct netlink *netlink = NULL;
    struct error error;
    assert_ok(netlink_open(&netlink, NETLINK_ROUTE, 0, &error), &error);
    struct ifinfomsg *loopback =
        mnl_nlmsg_put_extra_header(netlink_begin(netlink, RTM_SETLINK, 0), sizeof(*loopback));
    *loopback = (struct ifinfomsg){
        .ifi_index = LOOPBACK_IFINDEX, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    assert_int_equal(netlink_exchange(netlink, NULL, NULL), 0);
    for (int link = 0; link < MAX_PODS; link++)
        add_veth(netlink, BRIDGE_IFINDEX + 1 + link);
    netlink_close(netlink);
}

static void start(void)
{
    struct error error;
    assert_ok(kernel_open(&rig.kernel, pin_dir, &error), &error);
    rules_open(&rig.rules, &rig.kernel);
    int programs = bpf_object__find_map_fd_by_name(relay, "programs");
    for (uint32_t i = 0; i <= PROGRAM_HOST_L3; i++)
        assert_int_equal(bpf_map_update_elem(programs, &i, &rig.kernel.programs[i], BPF_ANY), 0);
}

static void stop(void)
{
    rules_close(&rig.rules);
    kernel_close(&rig.kernel);
}

int rig_open(UNUSED void **state)
{
    if (!getenv("LAB")) {
        print_error("run this as root, under tests/lab/sandbox\n");
        exit(EXIT_FAILURE);
    }
    assert_int_equal(unshare(CLONE_NEWNET), 0);
    struct error error;
    assert_ok(loop_new(&loop, &error), &error);
    make_links();
    relay = bpf_object__open(RELAY_OBJECT);
    require(relay);
    assert_int_equal(bpf_object__load(relay), 0);
    relay_program = bpf_program__fd(bpf_object__find_program_by_name(relay, "relay"));
    pin_dir = xasprintf("/sys/fs/bpf/test-%d", getpid());
    rig.world.mode = MODE_STANDARD;
    start();
    return 0;
}

int rig_close(UNUSED void **state)
{
    struct error error;
    stop();
    world_free(&rig.world);
    bpf_object__close(relay);
    loop_free(loop);
    AUTO_FREE char *pins = MOVE(pin_dir);
    return pins_remove_all(pins, &error);
}

void rig_restart(void)
{
    stop();
    start();
    assert_true(rig.kernel.inherited);
}

void read_objects(const char *text, object_list *objects)
{
    source_list sources = {0};
    VEC_PUSH(sources, (struct source_file){xstrdup("test"), xstrdup(text), strlen(text)});
    struct reading reading = {0};
    struct error error;
    if (policy_read(&sources, NULL, &reading, &error))
        fail_msg("%s, in %s", error.text, text);
    VEC_EACH(object, reading.objects)
        VEC_PUSH(*objects, *object);
    VEC_FREE(reading.objects);
    sources_free(&sources);
}

void rig_commit(const struct pod *pods, size_t count, const object_list *objects)
{
    world_set_inventory(&rig.world, pods_inventory(pods, count));
    world_set_objects(&rig.world, objects);
    struct plan plan = {0};
    struct error error;
    assert_ok(rules_commit(&rig.rules, &rig.world, true, &plan, &error), &error);
    plan_free(&plan);
}

void rig_enforce(const struct pod *pods, size_t count, const char *policy)
{
    object_list objects = {0};
    read_objects(policy, &objects);
    rig_commit(pods, count, &objects);
    object_list_free(&objects);
}

static int run(enum program program, unsigned ifindex, unsigned way_in, uint32_t *stamp,
               struct frame *frame)
{
    struct __sk_buff skb = {
        .mark = *stamp, .ifindex = ifindex, .ingress_ifindex = way_in, .cb = {program}};
    LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame->bytes, .data_size_in = frame->size,
                .data_out = frame->bytes, .data_size_out = sizeof(frame->bytes), .ctx_in = &skb,
                .ctx_size_in = sizeof(skb), .ctx_out = &skb, .ctx_size_out = sizeof(skb));
    int code = bpf_prog_test_run_opts(relay_program, &options);
    // Newer kernels refuse to run a program on less than an IP header.
    if (code == -EINVAL && frame->size < AT_V6_PAYLOAD)
        return TC_ACT_SHOT;
    assert_int_equal(code, 0);
    *stamp = skb.mark;
    frame->size = options.data_size_out;
    int action = (int)options.retval;
    assert_true(action == TC_ACT_UNSPEC || action == TC_ACT_SHOT || action == TC_ACT_REDIRECT);
    return action;
}

int rig_send(struct party from, struct frame *frame)
{
    return run(PROGRAM_SEND, from.ifindex, from.ifindex, &(uint32_t){0}, frame);
}

enum fate rig_carry(struct party from, struct party to, struct frame frame)
{
    uint32_t stamp = 0;
    unsigned way_in = from.ifindex ? from.ifindex : BRIDGE_IFINDEX;
    int action = TC_ACT_UNSPEC;
    if (from.ifindex)
        action = run(PROGRAM_SEND, from.ifindex, way_in, &stamp, &frame);
    if (to.ifindex && action == TC_ACT_UNSPEC)
        action = run(PROGRAM_RECEIVE, to.ifindex, way_in, &stamp, &frame);
    if (action == TC_ACT_SHOT)
        return DROPPED;
    return action == TC_ACT_REDIRECT ? REDIRECTED : BRIDGED;
}

bool rig_connect(struct party client, struct party server, uint8_t protocol)
{
    if (rig_carry(client, server, frame_opening(client, server, protocol)) == DROPPED)
        return false;
    assert_int_not_equal(rig_carry(server, client, frame_answer(client, server, protocol)),
                         DROPPED);
    if (protocol == IPPROTO_TCP)
        assert_int_not_equal(rig_carry(client, server, frame_tcp(client, server, TH_ACK)), DROPPED);
    return true;
}

static bool count_entry(void *count, UNUSED const void *key)
{
    ++*(size_t *)count;
    return true;
}

size_t count_entries(const struct kernel_map *map)
{
    size_t count = 0;
    kernel_map_filter(map, count_entry, &count);
    return count;
}

static void keep_refusal(void *list, const struct tally_key *key, const struct tally *count)
{
    VEC_PUSH(*(refusal_list *)list, (struct refusal){*key, *count});
}

refusal_list rig_take_tallies(void)
{
    refusal_list list = {0};
    struct tally_reader reader = {
        .kernel = &rig.kernel, .loop = loop, .sink = {.context = &list, .counted = keep_refusal}};
    tally_reader_drain_flows(&reader);
    return list;
}

refusal_list rig_take_refusals(void)
{
    refusal_list list = rig_take_tallies();
    for (uint32_t i = list.count; i--;)
        if (list.items[i].key.reason == ALLOWED)
            VEC_REMOVE(list, i);
    return list;
}

enum refusal_reason rig_take_reason(void)
{
    refusal_list list = rig_take_refusals();
    // The reader empties the map twice, and a real socket may send again in between.
    VEC_EACH(refusal, list)
        assert_memory_equal(&refusal->key, &list.items[0].key, sizeof(refusal->key));
    enum refusal_reason reason = list.count ? list.items[0].key.reason : ALLOWED;
    VEC_FREE(list);
    return reason;
}

uint64_t test_seed(void)
{
    const char *text = getenv("BASTION_SEED");
    unsigned long seed = 1;
    assert_true(!text || text_to_number(text, UINT32_MAX, &seed));
    print_message("BASTION_SEED=%lu\n", seed);
    return seed;
}
