#include <linux/rtnetlink.h>

#include "netlink/netlink.h"
#include "unit/base/unit.h"

#define LOOPBACK_IFINDEX 1

static int open_socket(void **state)
{
    struct error error;
    return netlink_open((struct netlink **)state, NETLINK_ROUTE, 0, &error);
}

static int close_socket(void **state)
{
    netlink_close(*state);
    return 0;
}

static void name_link(struct nlmsghdr *request, int ifindex)
{
    struct ifinfomsg *link = mnl_nlmsg_put_extra_header(request, sizeof(*link));
    link->ifi_index = ifindex;
}

static int count_loopbacks(const struct nlmsghdr *message, void *context)
{
    const struct nlattr *attributes[IFLA_IFNAME + 1];
    const struct ifinfomsg *link =
        netlink_parse(message, sizeof(*link), attributes, ARRAY_SIZE(attributes));
    if (link->ifi_index == LOOPBACK_IFINDEX) {
        assert_string_equal(netlink_string(attributes[IFLA_IFNAME]), "lo");
        ++*(int *)context;
    }
    return MNL_CB_OK;
}

static int refuse(UNUSED const struct nlmsghdr *message, UNUSED void *context)
{
    errno = ENOSPC;
    return MNL_CB_ERROR;
}

static void runs_a_dump(void **state)
{
    int seen = 0;
    name_link(netlink_begin(*state, RTM_GETLINK, NLM_F_DUMP), 0);
    assert_int_equal(netlink_exchange(*state, count_loopbacks, &seen), 0);
    assert_int_equal(seen, 1);
}

static void returns_the_kernels_error(void **state)
{
    name_link(netlink_begin(*state, RTM_GETLINK, 0), INT32_MAX);
    assert_int_equal(netlink_exchange(*state, NULL, NULL), -ENODEV);
}

static void answers_each_message_of_a_batch(void **state)
{
    int seen = 0;
    name_link(netlink_begin(*state, RTM_GETLINK, NLM_F_ACK), LOOPBACK_IFINDEX);
    name_link(netlink_append(*state, RTM_GETLINK, 0), LOOPBACK_IFINDEX);
    assert_int_equal(netlink_exchange(*state, count_loopbacks, &seen), 0);
    assert_int_equal(seen, 2);
}

static void an_abandoned_dump_leaves_nothing_behind(void **state)
{
    name_link(netlink_begin(*state, RTM_GETLINK, NLM_F_DUMP), 0);
    assert_int_equal(netlink_exchange(*state, refuse, NULL), -ENOSPC);
    runs_a_dump(state);
}

static void treats_malformed_attributes_as_absent(void **state)
{
    enum {
        NUMBER = 1,
        SHORT_NUMBER,
        UNTERMINATED,
        NEST,
        COUNT
    };
    struct nlmsghdr *message = netlink_begin(*state, RTM_NEWLINK, 0);
    mnl_attr_put_u32(message, NUMBER, 7);
    mnl_attr_put_u16(message, SHORT_NUMBER, 7);
    mnl_attr_put_str(message, UNTERMINATED, "eth0");
    mnl_attr_put_u32(message, COUNT, 7);
    struct nlattr *nest = mnl_attr_nest_start(message, NEST);
    mnl_attr_put_u32(message, NUMBER, 8);
    mnl_attr_nest_end(message, nest);

    const struct nlattr *outer[COUNT], *inner[COUNT];
    assert_non_null(netlink_parse(message, 0, outer, COUNT));
    assert_int_equal(netlink_u32(outer[NUMBER], 0), 7);
    assert_int_equal(netlink_u32(outer[SHORT_NUMBER], 99), 99);
    assert_string_equal(netlink_string(outer[UNTERMINATED]), "");
    netlink_parse_nested(outer[NEST], inner, COUNT);
    assert_int_equal(netlink_u32(inner[NUMBER], 0), 8);
    netlink_parse_nested(NULL, inner, COUNT);
    assert_null(inner[NUMBER]);
    assert_null(netlink_parse(message, 1000, outer, COUNT));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_a_dump),
        cmocka_unit_test(returns_the_kernels_error),
        cmocka_unit_test(answers_each_message_of_a_batch),
        cmocka_unit_test(an_abandoned_dump_leaves_nothing_behind),
        cmocka_unit_test(treats_malformed_attributes_as_absent),
    };
    return cmocka_run_group_tests(tests, open_socket, close_socket);
}
