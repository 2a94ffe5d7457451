#include "observe/describe.h"

#include <linux/if_ether.h>
#include <time.h>

#include "model/ports.h"

static const struct {
    const char *reason, *hint;
} meanings[REFUSAL_REASON_COUNT] = {
    [REFUSED_SOURCE_MAC] = {"spoof", "not its MAC; a Grant's sourceMACs allows it"},
    [REFUSED_SOURCE_ADDRESS] = {"spoof", "not its address; a Grant's sourceRanges allows it"},
    [REFUSED_VLAN] = {"spoof", "a VLAN tag; a Grant's vlans allows it"},
    [REFUSED_MALFORMED] = {"spoof", "not plain IP or ARP; only a Grant's unmanaged allows it"},
    [REFUSED_DHCP_CLIENT] = {"spoof", "a DHCP request; a Grant's dhcp: client allows it"},
    [REFUSED_DHCP_SERVER] = {"spoof", "a DHCP offer; a Grant's dhcp: server allows it"},
    [REFUSED_ROUTER] = {"spoof", "a router's message; a Grant's routerAdvertisements allows it"},
    [REFUSED_DISCOVERY] = {"discovery",
                           "policy lets them exchange nothing; add a rule, or a Grant's unmanaged"},
    [REFUSED_HOST] = {"host", "a service of the host; a Grant's hostPorts allows it"},
    [REFUSED_METADATA] = {"host", "the metadata address; a Grant's cloudMetadata allows it"},
    [REFUSED_INJECT] = {"inject", "it is in another's name, or went round its link's hook"},
    [REFUSED_EGRESS] = {"policy", "no egress rule of the client allows it"},
    [REFUSED_INGRESS] = {"policy", "no ingress rule of the server allows it"},
    [REFUSED_OUTSIDE_NAME] =
        {"policy", "an outside name; no egress rule allows its DNS servers on UDP port 53"},
};

static char *name_end(const struct inventory *inventory, unsigned ifindex,
                      const struct address *address, bool trust_address)
{
    struct ip ip = ip_from_bytes(AF_INET6, address);
    const struct link *link = ifindex ? inventory_find_link(inventory, ifindex) : NULL;
    const struct workload *workload = link ? link->workload : NULL;
    if (!ifindex && trust_address)
        workload = inventory_find_address(inventory, &ip);
    if (workload)
        return xasprintf("%s/%s", workload->namespace, workload->name);
    return ifindex ? xasprintf("link/%u", ifindex) : xstrdup(ip_text(&ip).text);
}

static char *name_protocol(const struct refusal_key *key)
{
    if (key->ethertype == ETH_P_ARP)
        return xstrdup("ARP");
    if (key->ethertype != ETH_P_IP && key->ethertype != ETH_P_IPV6)
        return xasprintf("ethertype-%04x", key->ethertype);
    const char *name = protocol_name(key->protocol);
    return name ? xstrdup(name) : xasprintf("IP-%u", key->protocol);
}

struct refusal refusal_describe(const struct inventory *inventory, const struct refusal_key *key,
                                const struct refusal_count *count, struct refusal_text *text)
{
    // A source address without a link is only a claim, so it must not blame that address's owner.
    text->from = key->folded && !key->from_ifindex
                     ? xstrdup(REFUSAL_ANY)
                     : name_end(inventory, key->from_ifindex, &key->from, false);
    text->to =
        key->folded ? xstrdup(REFUSAL_ANY) : name_end(inventory, key->to_ifindex, &key->to, true);
    text->protocol = key->folded ? xstrdup(REFUSAL_ANY) : name_protocol(key);
    unsigned reason = key->reason < REFUSAL_REASON_COUNT && meanings[key->reason].reason
                          ? key->reason
                          : REFUSED_MALFORMED;
    int64_t now = time(NULL);
    return (struct refusal){
        .from = text->from,
        .to = text->to,
        .protocol = text->protocol,
        .port = key->port,
        .enforced = key->enforced,
        .reason = meanings[reason].reason,
        .hint = meanings[reason].hint,
        .connections = count->connections,
        .packets = count->packets,
        .bytes = count->bytes,
        .first_seen = now,
        .last_seen = now,
        .folded = key->folded,
    };
}

void refusal_text_free(struct refusal_text *text)
{
    free(text->from);
    free(text->to);
    free(text->protocol);
}
