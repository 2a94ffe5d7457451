#include "datapath/gate_rules.h"

#include <arpa/inet.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter_bridge.h>
#include <stdio.h>

#include "base/text.h"

#define TABLE "bastion"
#define SET "open"
// Only for `nft list`: its numbers for an ifindex and an interface name, concatenated.
#define SET_KEY_TYPE (20 << 6 | 41)
// Set in each key, or `nft list` would print a link's name, which fails to load once that is gone.
#define IFINDEX_TAG (1U << 30)
// Starts a rule's user data. nft does not know the type, so a saved copy of the rule lacks it.
// Every version must write it.
#define ORIGINAL_TAG 0xba
#define KEYS_PER_REQUEST 128
#define FIRST_PRIORITY (-400)

#define DOCKER_PREFIX "veth"
#define DOCKER_DIGITS 7

static const struct side {
    const char *chain;
    uint32_t hook;
    uint32_t ifindex, name, bridge; // meta keys
} sides[] = {
    {"from_container", NF_BR_PRE_ROUTING, NFT_META_IIF, NFT_META_IIFNAME, NFT_META_BRI_IIFNAME},
    {"to_container", NF_BR_POST_ROUTING, NFT_META_OIF, NFT_META_OIFNAME, NFT_META_BRI_OIFNAME},
};

// Podman's veths have names that anyone might choose, but its bridges do not.
static const char *const podman_bridges[] = {"podman", "cni-podman"};

static struct nlmsghdr *with_header(struct nlmsghdr *message, uint8_t family, uint16_t resource)
{
    struct nfgenmsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));
    *header = (struct nfgenmsg){family, NFNETLINK_V0, htons(resource)};
    return message;
}

static void begin_batch(struct netlink *netlink)
{
    with_header(netlink_begin(netlink, NFNL_MSG_BATCH_BEGIN, 0), 0, NFNL_SUBSYS_NFTABLES);
}

static int commit(struct netlink *netlink)
{
    with_header(netlink_append(netlink, NFNL_MSG_BATCH_END, 0), 0, NFNL_SUBSYS_NFTABLES);
    return netlink_exchange(netlink, NULL, NULL);
}

// Every kind of object names its table by the same attribute.
static struct nlmsghdr *in_table(struct nlmsghdr *message)
{
    mnl_attr_put_strz(with_header(message, NFPROTO_BRIDGE, 0), NFTA_TABLE_NAME, TABLE);
    return message;
}

static struct nlmsghdr *command(struct netlink *netlink, uint16_t type, uint16_t flags)
{
    return in_table(netlink_append(netlink, NFNL_SUBSYS_NFTABLES << 8 | type, flags));
}

static struct nlmsghdr *begin_dump(struct netlink *netlink, uint16_t type)
{
    return in_table(netlink_begin(netlink, NFNL_SUBSYS_NFTABLES << 8 | type, NLM_F_DUMP));
}

static void put_number(struct nlmsghdr *message, uint16_t type, uint32_t number)
{
    mnl_attr_put_u32(message, type, htonl(number));
}

static void put_data(struct nlmsghdr *message, uint16_t type, const void *data, size_t size)
{
    struct nlattr *nest = mnl_attr_nest_start(message, type);
    mnl_attr_put(message, NFTA_DATA_VALUE, size, data);
    mnl_attr_nest_end(message, nest);
}

// --- The set

static void add_set(struct netlink *netlink)
{
    // Its flags wake a table that someone has made dormant.
    put_number(command(netlink, NFT_MSG_NEWTABLE, NLM_F_CREATE), NFTA_TABLE_FLAGS, 0);
    struct nlmsghdr *set = command(netlink, NFT_MSG_NEWSET, NLM_F_CREATE);
    mnl_attr_put_strz(set, NFTA_SET_NAME, SET);
    put_number(set, NFTA_SET_KEY_TYPE, SET_KEY_TYPE);
    put_number(set, NFTA_SET_KEY_LEN, sizeof(struct gate_key));
    put_number(set, NFTA_SET_ID, 1);
}

int gate_make_set(struct netlink *netlink)
{
    begin_batch(netlink);
    add_set(netlink);
    return commit(netlink);
}

struct listing {
    void (*each)(void *context, const struct gate_key *key);
    void *context;
};

static int list_elements(const struct nlmsghdr *message, void *context)
{
    const struct listing *listing = context;
    const struct nlattr *list[NFTA_SET_ELEM_LIST_MAX + 1] = {0}, *item = NULL;
    netlink_parse(message, sizeof(struct nfgenmsg), list, ARRAY_SIZE(list));
    if (!list[NFTA_SET_ELEM_LIST_ELEMENTS])
        return MNL_CB_OK;
    mnl_attr_for_each_nested(item, list[NFTA_SET_ELEM_LIST_ELEMENTS]) {
        const struct nlattr *element[NFTA_SET_ELEM_KEY + 1], *data[NFTA_DATA_VALUE + 1];
        struct gate_key key;
        netlink_parse_nested(item, element, ARRAY_SIZE(element));
        netlink_parse_nested(element[NFTA_SET_ELEM_KEY], data, ARRAY_SIZE(data));
        if (!netlink_copy(data[NFTA_DATA_VALUE], &key, sizeof(key)))
            continue;
        key.ifindex ^= IFINDEX_TAG;
        listing->each(listing->context, &key);
    }
    return MNL_CB_OK;
}

int gate_list_set(struct netlink *netlink, void (*each)(void *context, const struct gate_key *key),
                  void *context)
{
    mnl_attr_put_strz(begin_dump(netlink, NFT_MSG_GETSETELEM), NFTA_SET_ELEM_LIST_SET, SET);
    return netlink_exchange(netlink, list_elements, &(struct listing){each, context});
}

int gate_change_set(struct netlink *netlink, bool add, const struct gate_key *keys, size_t count)
{
    int code = 0;
    for (size_t done = 0; done < count && !code;) {
        begin_batch(netlink);
        struct nlmsghdr *change = add ? command(netlink, NFT_MSG_NEWSETELEM, NLM_F_CREATE)
                                      : command(netlink, NFT_MSG_DELSETELEM, 0);
        mnl_attr_put_strz(change, NFTA_SET_ELEM_LIST_SET, SET);
        struct nlattr *list = mnl_attr_nest_start(change, NFTA_SET_ELEM_LIST_ELEMENTS);
        do {
            struct nlattr *item = mnl_attr_nest_start(change, NFTA_LIST_ELEM);
            struct gate_key key = keys[done];
            key.ifindex ^= IFINDEX_TAG;
            put_data(change, NFTA_SET_ELEM_KEY, &key, sizeof(key));
            mnl_attr_nest_end(change, item);
        } while (++done < count && done % KEYS_PER_REQUEST);
        mnl_attr_nest_end(change, list);
        code = commit(netlink);
    }
    return code;
}

// --- The rules

struct rule_draft {
    struct nlmsghdr *message;
    struct nlattr *list, *item, *data;
};

static void end_expression(struct rule_draft *rule)
{
    if (!rule->item)
        return;
    mnl_attr_nest_end(rule->message, rule->data);
    mnl_attr_nest_end(rule->message, rule->item);
}

static struct nlmsghdr *expression(struct rule_draft *rule, const char *name)
{
    end_expression(rule);
    rule->item = mnl_attr_nest_start(rule->message, NFTA_LIST_ELEM);
    mnl_attr_put_strz(rule->message, NFTA_EXPR_NAME, name);
    rule->data = mnl_attr_nest_start(rule->message, NFTA_EXPR_DATA);
    return rule->message;
}

static struct rule_draft begin_rule(struct netlink *netlink, const struct side *side)
{
    struct nlmsghdr *message = command(netlink, NFT_MSG_NEWRULE, NLM_F_CREATE | NLM_F_APPEND);
    mnl_attr_put_strz(message, NFTA_RULE_CHAIN, side->chain);
    return (struct rule_draft){message, mnl_attr_nest_start(message, NFTA_RULE_EXPRESSIONS)};
}

static void end_rule(struct rule_draft *rule, uint32_t verdict)
{
    struct nlmsghdr *message = expression(rule, "immediate");
    put_number(message, NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);
    struct nlattr *data = mnl_attr_nest_start(message, NFTA_IMMEDIATE_DATA);
    struct nlattr *inner = mnl_attr_nest_start(message, NFTA_DATA_VERDICT);
    put_number(message, NFTA_VERDICT_CODE, verdict);
    mnl_attr_nest_end(message, inner);
    mnl_attr_nest_end(message, data);
    end_expression(rule);
    mnl_attr_nest_end(message, rule->list);
}

static void load_meta(struct rule_draft *rule, uint32_t key, uint32_t target)
{
    struct nlmsghdr *message = expression(rule, "meta");
    put_number(message, NFTA_META_KEY, key);
    put_number(message, NFTA_META_DREG, target);
}

static void compare(struct rule_draft *rule, uint32_t operation, const void *value, size_t size)
{
    struct nlmsghdr *message = expression(rule, "cmp");
    put_number(message, NFTA_CMP_SREG, NFT_REG_1);
    put_number(message, NFTA_CMP_OP, operation);
    put_data(message, NFTA_CMP_DATA, value, size);
}

static void match_prefix(struct rule_draft *rule, uint32_t key, uint32_t operation,
                         const char *prefix)
{
    load_meta(rule, key, NFT_REG_1);
    compare(rule, operation, prefix, strlen(prefix));
}

static void mask_word(struct rule_draft *rule, uint32_t word, uint32_t mask, uint32_t flip)
{
    struct nlmsghdr *message = expression(rule, "bitwise");
    put_number(message, NFTA_BITWISE_SREG, word);
    put_number(message, NFTA_BITWISE_DREG, word);
    put_number(message, NFTA_BITWISE_LEN, sizeof(mask));
    put_data(message, NFTA_BITWISE_MASK, &mask, sizeof(mask));
    put_data(message, NFTA_BITWISE_XOR, &flip, sizeof(flip));
}

// The word of a name that holds only this character.
static uint32_t character_word(size_t at, uint8_t character)
{
    union {
        uint8_t bytes[sizeof(uint32_t)];
        uint32_t value;
    } word = {0};
    word.bytes[at % sizeof(word)] = character;
    return word.value;
}

// nft has no syntax for a part of a name, and a saved ruleset that it can't read loads no firewall
// at all. So the name overwrites a register that nft believes to hold the mark. The saved rule
// then loads, and matches nothing.
static uint32_t load_character(struct rule_draft *rule, const struct side *side, size_t at)
{
    uint32_t word = NFT_REG32_00 + at / sizeof(uint32_t);
    load_meta(rule, NFT_META_MARK, word);
    load_meta(rule, side->name, NFT_REG32_00);
    mask_word(rule, word, character_word(at, UINT8_MAX), 0);
    return word;
}

static void match_range(struct rule_draft *rule, uint32_t word, uint32_t operation, uint32_t from,
                        uint32_t to)
{
    struct nlmsghdr *message = expression(rule, "range");
    put_number(message, NFTA_RANGE_SREG, word);
    put_number(message, NFTA_RANGE_OP, operation);
    put_data(message, NFTA_RANGE_FROM_DATA, &from, sizeof(from));
    put_data(message, NFTA_RANGE_TO_DATA, &to, sizeof(to));
}

static void put_tag_and_comment(struct nlmsghdr *rule, const char *comment)
{
    struct {
        struct {
            uint8_t type, size; // as nft stores an item
        } tag, comment;
        char text[128];
    } data = {.tag.type = ORIGINAL_TAG};
    data.comment.size = snprintf(data.text, sizeof(data.text), "%s", comment) + 1;
    mnl_attr_put(rule, NFTA_RULE_USERDATA, sizeof(data) - sizeof(data.text) + data.comment.size,
                 &data);
}

// Exactly seven hex digits follow the prefix, where LXC has six characters and LXD eight.
static void drop_by_name(struct netlink *netlink, const struct side *side)
{
    struct rule_draft rule = begin_rule(netlink, side);
    size_t at = strlen(DOCKER_PREFIX);
    for (; at < strlen(DOCKER_PREFIX) + DOCKER_DIGITS; at++) {
        uint32_t word = load_character(&rule, side, at);
        match_range(&rule, word, NFT_RANGE_EQ, character_word(at, '0'), character_word(at, 'f'));
        match_range(&rule, word, NFT_RANGE_NEQ, character_word(at, '9' + 1),
                    character_word(at, 'a' - 1));
    }
    match_range(&rule, load_character(&rule, side, at), NFT_RANGE_NEQ, character_word(at, 1),
                character_word(at, UINT8_MAX));
    end_rule(&rule, NF_DROP);
    put_tag_and_comment(rule.message, "tests the name for veth and 7 hex digits, not the mark");
}

static void drop_by_bridge(struct netlink *netlink, const struct side *side)
{
    for (size_t i = 0; i < ARRAY_SIZE(podman_bridges); i++) {
        struct rule_draft rule = begin_rule(netlink, side);
        match_prefix(&rule, side->bridge, NFT_CMP_EQ, podman_bridges[i]);
        end_rule(&rule, NF_DROP);
    }
}

static void add_chain(struct netlink *netlink, const struct side *side)
{
    struct nlmsghdr *chain = command(netlink, NFT_MSG_NEWCHAIN, NLM_F_CREATE);
    mnl_attr_put_strz(chain, NFTA_CHAIN_NAME, side->chain);
    mnl_attr_put_strz(chain, NFTA_CHAIN_TYPE, "filter");
    put_number(chain, NFTA_CHAIN_POLICY, NF_ACCEPT);
    struct nlattr *hook = mnl_attr_nest_start(chain, NFTA_CHAIN_HOOK);
    put_number(chain, NFTA_HOOK_HOOKNUM, side->hook);
    put_number(chain, NFTA_HOOK_PRIORITY, FIRST_PRIORITY);
    mnl_attr_nest_end(chain, hook);
    mnl_attr_put_strz(command(netlink, NFT_MSG_DELRULE, 0), NFTA_RULE_CHAIN, side->chain);
}

static void add_rules(struct netlink *netlink, const struct side *side, bool by_bridge)
{
    add_chain(netlink, side);
    struct rule_draft rule = begin_rule(netlink, side);
    match_prefix(&rule, side->name, NFT_CMP_NEQ, DOCKER_PREFIX);
    end_rule(&rule, NF_ACCEPT);

    rule = begin_rule(netlink, side);
    load_meta(&rule, side->ifindex, NFT_REG32_00);
    mask_word(&rule, NFT_REG32_00, UINT32_MAX, IFINDEX_TAG);
    load_meta(&rule, side->name, NFT_REG32_01);
    struct nlmsghdr *lookup = expression(&rule, "lookup");
    mnl_attr_put_strz(lookup, NFTA_LOOKUP_SET, SET);
    put_number(lookup, NFTA_LOOKUP_SREG, NFT_REG32_00);
    end_rule(&rule, NF_ACCEPT);

    drop_by_name(netlink, side);
    if (by_bridge)
        drop_by_bridge(netlink, side);
}

int gate_write_rules(struct netlink *netlink, bool by_bridge)
{
    begin_batch(netlink);
    for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
        add_rules(netlink, &sides[i], by_bridge);
    return commit(netlink);
}

static int note_original(const struct nlmsghdr *message, void *found)
{
    const struct nlattr *rule[NFTA_RULE_USERDATA + 1];
    netlink_parse(message, sizeof(struct nfgenmsg), rule, ARRAY_SIZE(rule));
    const struct nlattr *data = rule[NFTA_RULE_USERDATA];
    if (data && mnl_attr_get_payload_len(data) && mnl_attr_get_u8(data) == ORIGINAL_TAG)
        *(bool *)found = true;
    return MNL_CB_OK;
}

bool gate_has_rules(struct netlink *netlink)
{
    bool found = false;
    begin_dump(netlink, NFT_MSG_GETRULE);
    netlink_exchange(netlink, note_original, &found);
    return found;
}

int gate_delete_table(struct netlink *netlink)
{
    begin_batch(netlink);
    command(netlink, NFT_MSG_DELTABLE, 0);
    return commit(netlink);
}

// The kernel checks a batch that has no end, and then undoes it.
bool gate_is_possible(struct netlink *netlink, bool by_bridge)
{
    begin_batch(netlink);
    add_set(netlink);
    add_rules(netlink, &sides[0], by_bridge);
    return !netlink_exchange(netlink, NULL, NULL);
}

bool gate_is_affected(const struct nlmsghdr *event)
{
    const struct nlattr *table[NFTA_TABLE_NAME + 1];
    const struct nfgenmsg *header = netlink_parse(event, sizeof(*header), table, ARRAY_SIZE(table));
    return header && header->nfgen_family == NFPROTO_BRIDGE &&
           text_equal(netlink_string(table[NFTA_TABLE_NAME]), TABLE);
}
