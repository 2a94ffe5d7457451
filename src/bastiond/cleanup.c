#include "base/log.h"
#include "bastiond/daemon.h"
#include "control/listener.h"
#include "datapath/datapath.h"
#include "platform/platform.h"

static void ignore_change(UNUSED void *context)
{
}

static void ignore_removal(UNUSED void *context, UNUSED unsigned ifindex)
{
}

static int open_netns(void *platform, const struct link *link, int netns_id)
{
    return platform_open_netns(platform, link, netns_id);
}

static int remove_all(const struct options *options, struct loop *loop, struct error *error)
{
    struct platform *platform = NULL;
    struct platform_listener listener = {NULL, ignore_change, ignore_removal};
    int code = platform_new(&platform, loop,
                            (struct platform_paths){options->docker_socket, options->state_dir},
                            listener, error);
    if (code)
        return code;
    for (uint64_t ticket = platform_catch_up(platform); !platform_caught_up(platform, ticket);)
        loop_turn(loop);
    struct inventory *inventory = platform_inventory(platform);
    code = datapath_remove(options->pin_dir, inventory, (struct netns_opener){platform, open_netns},
                           error);
    inventory_free(inventory);
    if (!code)
        platform_remove_traces(platform);
    platform_free(platform);
    return code;
}

int cleanup_run(const struct options *options, struct error *error)
{
    // A running daemon would only attach again.
    struct listener lock;
    int code = listener_open(&lock, options->run_dir, error);
    if (code)
        return code;
    struct loop *loop = NULL;
    code = loop_new(&loop, error);
    if (!code)
        code = remove_all(options, loop, error);
    loop_free(loop);
    listener_close(&lock);
    if (!code)
        log_info("enforcement is lifted");
    return code;
}
