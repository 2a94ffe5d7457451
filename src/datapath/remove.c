#include <net/if.h>

#include "base/log.h"
#include "datapath/datapath.h"
#include "datapath/hand_back.h"
#include "datapath/hook.h"
#include "datapath/inside.h"
#include "datapath/pins.h"
#include "datapath/xdp.h"

// From here on every program only watches, so they can go in any order.
static void release_flows(const char *pin_dir)
{
    struct kernel kernel;
    struct error error;
    int code = kernel_open_flows(&kernel, pin_dir, &error);
    if (!code)
        code = hand_back_flows(&kernel, &error);
    if (code && kernel.flows.fd != -ENOENT)
        log_warn("open connections may be cut: %s", error.text);
    kernel_close(&kernel);
}

static int detach_link(struct netlink *netlink, unsigned ifindex, bool is_egress)
{
    int code = is_egress ? xdp_detach(netlink, -1, ifindex) : 0;
    code = code ?: hook_detach((struct hook){ifindex, is_egress});
    return code == -ENODEV ? 0 : code;
}

// Programs whose pins were lost still enforce, and receivers refuse what no sender has stamped.
static int detach_from_host(struct error *error)
{
    struct netlink *netlink = NULL;
    int failure = netlink_open(&netlink, NETLINK_ROUTE, 0, error);
    if (failure)
        return failure;
    struct if_nameindex *links = if_nameindex();
    if (!links)
        failure = fail_errno(error, "can't list the links");
    for (int is_egress = true; links && is_egress >= false; is_egress--)
        for (const struct if_nameindex *link = links; link->if_index; link++) {
            int code = detach_link(netlink, link->if_index, is_egress);
            if (code)
                failure = fail_system(error, code, "can't detach from %s", link->if_name);
        }
    if (links)
        if_freenameindex(links);
    netlink_close(netlink);
    return failure;
}

int datapath_remove(const char *pin_dir, const struct inventory *inventory,
                    struct netns_opener opener, struct error *error)
{
    AUTO_CLOSE int lock = pins_lock(pin_dir, error);
    if (lock < 0 && lock != -ENOENT)
        return lock;
    int code = gate_remove();
    if (code)
        return fail_system(error, code, "can't remove the nftables table");
    release_flows(pin_dir);
    // A stub that is out of reach does nothing once the pins are gone.
    VEC_EACH(link, inventory->links)
        inside_remove(&opener, *link);
    code = detach_from_host(error);
    return code ? code : pins_remove_all(pin_dir, error);
}
