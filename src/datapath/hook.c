#include "datapath/hook.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include "base/text.h"
#include "netlink/netlink.h"

#define PROGRAM_PREFIX "bastion_"

// Headers from before Linux 6.6 lack these.
#define ATTACH_TCX_INGRESS 46
#define ATTACH_TCX_EGRESS 47
#define ATTACH_BEFORE (1U << 3)
#define MAX_TCX_PROGRAMS 64

#define FILTER_PRIORITY 1
#define FILTER_HANDLE 0xba50

static enum bpf_attach_type tcx_type(struct hook hook)
{
    return (enum bpf_attach_type)(hook.is_egress ? ATTACH_TCX_EGRESS : ATTACH_TCX_INGRESS);
}

bool hook_uses_tcx(void)
{
    static enum {
        UNKNOWN,
        ABSENT,
        PRESENT
    } answer;
    uint32_t count = 0;
    const int loopback = 1;
    if (answer == UNKNOWN)
        answer = bpf_prog_query(loopback, tcx_type((struct hook){0}), 0, NULL, NULL, &count)
                     ? ABSENT
                     : PRESENT;
    return answer == PRESENT;
}

bool program_is_ours(unsigned id)
{
    AUTO_CLOSE int program = bpf_prog_get_fd_by_id(id);
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof(info);
    return program >= 0 && !bpf_obj_get_info_by_fd(program, &info, &size) &&
           text_after(info.name, PROGRAM_PREFIX);
}

static int tcx_query(struct hook hook, unsigned expected_id, struct hook_state *state)
{
    uint32_t ids[MAX_TCX_PROGRAMS], count = MAX_TCX_PROGRAMS;
    int code = bpf_prog_query((int)hook.ifindex, tcx_type(hook), 0, NULL, ids, &count);
    // Some kernels say so of a hook that was never used.
    if (code)
        return code == -ENOENT ? 0 : code;
    for (uint32_t i = 0; i < count; i++) {
        if (ids[i] == expected_id || program_is_ours(ids[i]))
            state->program_id = ids[i];
        else
            state->has_company = true;
    }
    return 0;
}

static struct bpf_tc_hook clsact(struct hook hook)
{
    return (struct bpf_tc_hook){.sz = sizeof(struct bpf_tc_hook),
                                .ifindex = (int)hook.ifindex,
                                .attach_point = hook.is_egress ? BPF_TC_EGRESS : BPF_TC_INGRESS};
}

static struct bpf_tc_opts our_filter(struct hook hook)
{
    return (struct bpf_tc_opts){.sz = sizeof(struct bpf_tc_opts),
                                .handle = FILTER_HANDLE + hook.is_egress,
                                .priority = FILTER_PRIORITY};
}

int hook_query(struct hook hook, unsigned expected_id, struct hook_state *state)
{
    *state = (struct hook_state){0};
    if (hook_uses_tcx())
        return tcx_query(hook, expected_id, state);
    struct bpf_tc_hook place = clsact(hook);
    struct bpf_tc_opts filter = our_filter(hook);
    int code = bpf_tc_query(&place, &filter);
    state->program_id = code ? 0 : filter.prog_id;
    return code == -ENODEV ? code : 0;
}

static int clsact_attach(struct hook hook, int program)
{
    struct bpf_tc_hook place = clsact(hook);
    int code = bpf_tc_hook_create(&place);
    if (code && code != -EEXIST)
        return code;
    struct bpf_tc_opts filter = our_filter(hook);
    filter.prog_fd = program;
    filter.flags = BPF_TC_F_REPLACE;
    code = bpf_tc_attach(&place, &filter);
    if (code || !hook.is_egress)
        return code;
    // An `ingress` qdisc takes an egress filter too, and runs it on the wrong side.
    place.attach_point = BPF_TC_INGRESS;
    filter = our_filter(hook);
    return bpf_tc_detach(&place, &filter) == 0 ? -EBUSY : 0;
}

int hook_attach(struct hook hook, int program)
{
    if (!hook_uses_tcx())
        return clsact_attach(hook, program);
    struct hook_state state;
    int code = hook_query(hook, 0, &state);
    if (code)
        return code;
    AUTO_CLOSE int earlier = state.program_id ? bpf_prog_get_fd_by_id(state.program_id) : -1;
    LIBBPF_OPTS(bpf_prog_attach_opts, options, .flags = earlier < 0 ? ATTACH_BEFORE : BPF_F_REPLACE,
                .replace_prog_fd = earlier < 0 ? 0 : earlier);
    return bpf_prog_attach_opts(program, (int)hook.ifindex, tcx_type(hook), &options);
}

static int count_filter(UNUSED const struct nlmsghdr *message, void *count)
{
    ++*(unsigned *)count;
    return MNL_CB_OK;
}

static bool clsact_is_unused(unsigned ifindex)
{
    struct netlink *netlink = NULL;
    struct error error;
    unsigned count = 0;
    int code = netlink_open(&netlink, NETLINK_ROUTE, 0, &error);
    for (int side = TC_H_MIN_INGRESS; side <= (int)TC_H_MIN_EGRESS && !code; side++) {
        struct nlmsghdr *request = netlink_begin(netlink, RTM_GETTFILTER, NLM_F_DUMP);
        struct tcmsg *place = mnl_nlmsg_put_extra_header(request, sizeof(*place));
        place->tcm_ifindex = (int)ifindex;
        place->tcm_parent = TC_H_MAKE(TC_H_CLSACT, side);
        code = netlink_exchange(netlink, count_filter, &count);
    }
    netlink_close(netlink);
    return !code && !count;
}

int hook_detach(struct hook hook)
{
    struct hook_state state;
    int code = hook_query(hook, 0, &state);
    if (code || !state.program_id)
        return code;
    if (hook_uses_tcx()) {
        AUTO_CLOSE int program = bpf_prog_get_fd_by_id(state.program_id);
        return program < 0 ? program : bpf_prog_detach2(program, (int)hook.ifindex, tcx_type(hook));
    }
    struct bpf_tc_hook place = clsact(hook);
    struct bpf_tc_opts filter = our_filter(hook);
    code = bpf_tc_detach(&place, &filter);
    if (code || !clsact_is_unused(hook.ifindex))
        return code;
    place.attach_point = BPF_TC_INGRESS | BPF_TC_EGRESS;
    return bpf_tc_hook_destroy(&place);
}
