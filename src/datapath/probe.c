#include "datapath/probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/inet_diag.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>
#include <linux/pkt_cls.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <mntent.h>
#include <netinet/in.h>
#include <sched.h>

#include "base/log.h"
#include "base/text.h"
#include "datapath/abilities.h"
#include "datapath/gate_rules.h"
#include "datapath/hook.h"

static bool has_bpf(void)
{
    return libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_SCHED_CLS, NULL) == 1;
}

static bool has_timers(void)
{
    return has_bpf() &&
           libbpf_probe_bpf_helper(BPF_PROG_TYPE_SCHED_CLS, BPF_FUNC_timer_start, NULL) == 1;
}

static int load_empty_program(void)
{
    const struct bpf_insn pass[] = {{BPF_ALU64 | BPF_MOV | BPF_K, .imm = TC_ACT_UNSPEC},
                                    {BPF_JMP | BPF_EXIT}};
    return bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, "bastion_probe", "GPL", pass, ARRAY_SIZE(pass),
                         NULL);
}

// The kernel refuses a program that has a timer's callback unless it can compile it.
static bool has_jit(void)
{
    AUTO_CLOSE int program = load_empty_program();
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof(info);
    return program >= 0 && !bpf_obj_get_info_by_fd(program, &info, &size) && info.jited_prog_len;
}

static bool has_tc(void)
{
    AUTO_CLOSE int program = load_empty_program();
    return program >= 0 && !hook_attach((struct hook){.ifindex = 1}, program);
}

static bool has_xdp(void)
{
    return libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_XDP, NULL) == 1;
}

static bool with_netlink(int bus, bool (*ask)(struct netlink *netlink))
{
    struct netlink *netlink = NULL;
    struct error error;
    bool answer = !netlink_open(&netlink, bus, 0, &error) && ask(netlink);
    netlink_close(netlink);
    return answer;
}

static bool ask_gate(struct netlink *netlink)
{
    return gate_is_possible(netlink, false);
}

static bool ask_bridge_names(struct netlink *netlink)
{
    return gate_is_possible(netlink, true);
}

static bool ask_conntrack(struct netlink *netlink)
{
    mnl_nlmsg_put_extra_header(
        netlink_begin(netlink, NFNL_SUBSYS_CTNETLINK << 8 | IPCTNL_MSG_CT_GET, NLM_F_DUMP),
        sizeof(struct nfgenmsg));
    return !netlink_exchange(netlink, NULL, NULL);
}

static bool ask_sockets(struct netlink *netlink)
{
    struct inet_diag_req_v2 *wanted = mnl_nlmsg_put_extra_header(
        netlink_begin(netlink, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP), sizeof(*wanted));
    *wanted = (struct inet_diag_req_v2){AF_INET, IPPROTO_TCP};
    return !netlink_exchange(netlink, NULL, NULL);
}

static bool has_packet_sockets(void)
{
    AUTO_CLOSE int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return fd >= 0;
}

static bool has_cgroup_hooks(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    bool is_mounted = false;
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        is_mounted |= text_equal(mount->mnt_type, "cgroup2");
    if (mounts)
        endmntent(mounts);
    return is_mounted && can_hook_cgroups();
}

static bool has_cgroup_names(void)
{
    uint32_t offsets[KERNEL_FIELD_COUNT];
    return find_kernel_offsets(offsets);
}

static const struct feature {
    const char *name, *needs;
    bool (*test)(void);
    bool is_essential;
    int bus;
    bool (*ask)(struct netlink *netlink);
} features[] = {
    {"BPF programs", "CONFIG_BPF_SYSCALL", has_bpf, true},
    {"BPF compiler", "CONFIG_BPF_JIT, and the sysctl net.core.bpf_jit_enable", has_jit, true},
    {"BPF timers", "Linux 5.15", has_timers, true},
    {"TC hooks", "CONFIG_NET_SCH_INGRESS, CONFIG_NET_CLS_ACT, CONFIG_NET_CLS_BPF", has_tc, true},
    {"TC hooks that need no qdisc (tcx)", "Linux 6.6, CONFIG_NET_XGRESS", hook_uses_tcx, false},
    {"XDP, for the capture guard", "CONFIG_BPF_SYSCALL", has_xdp, false},
    {"closing links before they are hooked", "CONFIG_NF_TABLES, CONFIG_NF_TABLES_BRIDGE",
     .bus = NETLINK_NETFILTER, .ask = ask_gate},
    {"the same for Podman", "CONFIG_NFT_BRIDGE_META", .bus = NETLINK_NETFILTER,
     .ask = ask_bridge_names},
    {"policy for host-network containers", "CONFIG_CGROUP_BPF, and cgroup v2 mounted",
     has_cgroup_hooks, false},
    {"closing new ones under systemd", "CONFIG_DEBUG_INFO_BTF, and no lockdown", has_cgroup_names,
     false},
    {"keeping connections older than Bastion", "CONFIG_INET_DIAG, CONFIG_INET_UDP_DIAG",
     .bus = NETLINK_SOCK_DIAG, .ask = ask_sockets},
    {"keeping connections through --cleanup", "CONFIG_NF_CT_NETLINK", .bus = NETLINK_NETFILTER,
     .ask = ask_conntrack},
    {"announcing a new container", "CONFIG_PACKET", has_packet_sockets, false},
};

bool probe_kernel(FILE *out)
{
    // Whatever the probes attach is in a namespace that ends with this process.
    if (unshare(CLONE_NEWNET)) {
        log_error("can't make a network namespace, which needs root and CONFIG_NET_NS: %s",
                  strerror(errno));
        return false;
    }
    libbpf_set_print(NULL);
    bool is_enough = true;
    for (const struct feature *feature = features; feature < features + ARRAY_SIZE(features);
         feature++) {
        bool has = feature->test ? feature->test() : with_netlink(feature->bus, feature->ask);
        is_enough &= has || !feature->is_essential;
        if (has)
            (void)fprintf(out, "yes  %s\n", feature->name);
        else
            (void)fprintf(out, "%-4s %s: needs %s\n", feature->is_essential ? "NO" : "no",
                          feature->name, feature->needs);
    }
    (void)fprintf(out, "This kernel %s enforce policy.\n", is_enough ? "can" : "can't");
    return !fflush(out) && is_enough;
}
