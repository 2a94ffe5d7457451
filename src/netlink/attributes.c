#include <string.h>

#include "netlink/netlink.h"

static void fill_table(const void *start, size_t length, const struct nlattr **table, size_t count)
{
    for (size_t type = 0; type < count; type++)
        table[type] = NULL;
    const char *end = (const char *)start + length;
    for (const struct nlattr *attribute = start;
         mnl_attr_ok(attribute, (int)(end - (const char *)attribute));
         attribute = mnl_attr_next(attribute))
        if (mnl_attr_get_type(attribute) < count)
            table[mnl_attr_get_type(attribute)] = attribute;
}

const void *netlink_parse(const struct nlmsghdr *message, size_t header_size,
                          const struct nlattr **table, size_t count)
{
    size_t length = mnl_nlmsg_get_payload_len(message), skipped = MNL_ALIGN(header_size);
    fill_table(mnl_nlmsg_get_payload_offset(message, header_size),
               length > skipped ? length - skipped : 0, table, count);
    return length >= header_size ? mnl_nlmsg_get_payload(message) : NULL;
}

void netlink_parse_nested(const struct nlattr *nest, const struct nlattr **table, size_t count)
{
    static const struct nlattr empty = {.nla_len = MNL_ATTR_HDRLEN};
    nest = nest ? nest : &empty;
    fill_table(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), table, count);
}

uint32_t netlink_u32(const struct nlattr *attribute, uint32_t absent)
{
    uint32_t value = 0;
    return netlink_copy(attribute, &value, sizeof(value)) ? value : absent;
}

const char *netlink_string(const struct nlattr *attribute)
{
    if (!attribute || mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING))
        return "";
    return mnl_attr_get_str(attribute);
}

bool netlink_copy(const struct nlattr *attribute, void *value, size_t size)
{
    if (!attribute || mnl_attr_get_payload_len(attribute) != size)
        return false;
    memcpy(value, mnl_attr_get_payload(attribute), size);
    return true;
}
