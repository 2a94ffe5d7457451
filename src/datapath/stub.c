#include "datapath/stub.h"

#include <bpf/bpf.h>
#include <linux/pkt_cls.h>
#include <stddef.h>

#include "datapath/hook.h"

#define LOOPBACK_IFINDEX 1

static struct hook place_of(const struct link *link, enum tail_call call)
{
    if (call == CALL_PORT)
        return (struct hook){link->port.ifindex};
    return (struct hook){call == CALL_NAMES ? LOOPBACK_IFINDEX : link->far_ifindex,
                         call == CALL_NAMES || call == CALL_INNER_SEND};
}

static int load_stub(unsigned ifindex, int call_map, enum tail_call call)
{
    const struct bpf_insn stub[] = {
        // skb->cb[0] = ifindex;
        {BPF_ALU | BPF_MOV | BPF_K, BPF_REG_2, .imm = (int)ifindex},
        {BPF_STX | BPF_MEM | BPF_W, BPF_REG_1, BPF_REG_2, offsetof(struct __sk_buff, cb)},
        // bpf_tail_call(skb, &calls, call);
        {BPF_LD | BPF_IMM | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, .imm = call_map},
        {0},
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, .imm = (int)call},
        {BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call},
        // The call fails only once the pins are gone, and with them Bastion.
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = TC_ACT_UNSPEC},
        {BPF_JMP | BPF_EXIT},
    };
    return bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, "bastion_stub", "Dual BSD/GPL", stub,
                         ARRAY_SIZE(stub), NULL);
}

int stub_attach(const struct link *link, int call_map, enum tail_call call)
{
    AUTO_CLOSE int stub = load_stub(link->ifindex, call_map, call);
    return stub < 0 ? stub : hook_attach(place_of(link, call), stub);
}

int stub_detach(const struct link *link, enum tail_call call)
{
    return hook_detach(place_of(link, call));
}

bool stub_is_missing(const struct link *link, enum tail_call call)
{
    struct hook_state state;
    return !hook_query(place_of(link, call), 0, &state) && !state.program_id;
}
