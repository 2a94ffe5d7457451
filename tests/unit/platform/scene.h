// A made-up host and engine, from which the tests take inventories.
#pragma once

#include "platform/docker_inventory.h"
#include "platform/docker_matching.h"
#include "unit/base/unit.h"

#define MAX_IFINDEX 32
#define DOCKER0 2
#define SHOP_BRIDGE 3
#define DOCKER_API_20_10 41
#define HEX16 "0123456789abcdef"
// A container's id that ends in two given hex digits.
#define ID(tail) HEX16 HEX16 HEX16 "0123456789abcd" tail

struct scene {
    struct host_state host;
    struct docker_state docker;
    struct owners owners;
    struct docker_cgroups cgroups;
    struct engine_memory memory;
    struct far_end far_ends[MAX_IFINDEX];
    uint64_t now_ns;
    struct inventory *inventory; // of the last look
};

// What /etc/resolv.conf holds.
extern const char *scene_resolv_conf;

// It has docker0 for the network `bridge`, and br-shop for `shop`. A network's id is its name.
int scene_set_up(void **state);
int scene_tear_down(void **state);
#define scene_test(test) cmocka_unit_test_setup_teardown(test, scene_set_up, scene_tear_down)

// Here, JSON is written with single quotes.
char *with_double_quotes(const char *text);
PRINTF(1) cJSON *parse_json(const char *format, ...);

struct host_link *add_host_link(struct scene *scene, unsigned ifindex, const char *name,
                                enum host_link_kind kind, unsigned master);
void remove_host_link(struct scene *scene, unsigned ifindex);
// Puts the far end in the namespace whose id, and key, is the ifindex.
// The MAC follows from the address, as on Docker 20.10.
void configure_far_end(struct scene *scene, unsigned ifindex, const char *address);

struct docker_network *add_network(struct scene *scene, const char *name, const char *members);
// `ipv6` may be NULL.
void add_endpoint(struct docker_network *network, const char *id, const char *owner,
                  const char *name, const char *ipv4, const char *ipv6);
// `members` are those of an answer to `inspect`. They come before the defaults, and so win.
struct docker_container *add_container(struct scene *scene, const char *id, const char *name,
                                       const char *members);
void add_image(struct scene *scene, const char *id, const char *labels);
// A configured link and its endpoint, whose id is the IPv4 address, in a fresh answer.
void plug_in(struct scene *scene, unsigned ifindex, const char *network, const char *owner,
             const char *ipv4, const char *ipv6);
// An interface in the namespace `netns_id`, whose MAC follows from its address.
struct far_link *add_far_link(struct scene *scene, int netns_id, unsigned ifindex,
                              enum host_link_kind kind, const char *address);
void remove_far_links(struct scene *scene);
struct ip address_of(const char *text);

const struct inventory *look(struct scene *scene);
// These two take a new look, and the second fails the test if there is no such workload.
const char *owner_name(struct scene *scene, unsigned ifindex); // "" for none
const struct workload *workload_named(struct scene *scene, const char *name);

// Adds a word to a list with spaces between.
PRINTF(2) void append(struct error *list, const char *format, ...);
