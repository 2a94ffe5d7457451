// Requests to the kernel and events from it, over libmnl. Use one socket for each: neither blocks.
#pragma once

#include <libmnl/libmnl.h>
#include <stdint.h>

#include "base/error.h"

// The room for one request, with all its messages.
#define NETLINK_REQUEST_SIZE 32768
#define NETLINK_OWN_NETNS (-1)

struct netlink;

// `groups` is a mask of the events to hear, or 0 for a socket that makes requests.
int netlink_open(struct netlink **netlink, int bus, unsigned groups, struct error *error);
void netlink_close(struct netlink *netlink);
int netlink_fd(const struct netlink *netlink);
// What `nlmsg_pid` is in the events that this socket's requests cause.
uint32_t netlink_port(const struct netlink *netlink);

// Starts a request. NLM_F_REQUEST is implied, and NLM_F_ACK is not needed.
struct nlmsghdr *netlink_begin(struct netlink *netlink, uint16_t type, uint16_t flags);
// Adds a message after the last, which must be complete: for a batch, as nftables wants.
struct nlmsghdr *netlink_append(struct netlink *netlink, uint16_t type, uint16_t flags);
// Sends the request and passes each answer to `each`, which may be NULL and must not use this
// socket. Returns 0 or the first error as a negative errno; -EINTR for an inconsistent dump.
int netlink_exchange(struct netlink *netlink, mnl_cb_t each, void *context);

// Also hears the namespaces that have an id in ours.
int netlink_listen_everywhere(struct netlink *netlink, struct error *error);
// Passes on the events that wait, or a share of them in a flood. Returns 0 or a negative errno:
// -ENOBUFS if some were lost, in which case the older ones are dropped too, so list afresh.
int netlink_receive(struct netlink *netlink, mnl_cb_t each, void *context);
// During a callback: the id of the namespace that the event came from, or NETLINK_OWN_NETNS.
int netlink_event_netns(const struct netlink *netlink);

// Fills `table`, of `count` entries, by attribute type; NULL for those that are absent.
// Returns the header of `header_size` bytes before them, or NULL if the message is too short.
const void *netlink_parse(const struct nlmsghdr *message, size_t header_size,
                          const struct nlattr **table, size_t count);
// `nest` may be NULL.
void netlink_parse_nested(const struct nlattr *nest, const struct nlattr **table, size_t count);

// These take NULL, and treat an attribute of the wrong size as absent.
uint32_t netlink_u32(const struct nlattr *attribute, uint32_t absent);
const char *netlink_string(const struct nlattr *attribute); // "" if absent
bool netlink_copy(const struct nlattr *attribute, void *value, size_t size);
