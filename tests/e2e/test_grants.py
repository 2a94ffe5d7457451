"""The Grant fields that lift the `spoof` guard, and `unmanaged`. See also test_host.py."""

import pytest

from lab import HOST, VERSIONS, Machine, Wire, expect, frames, raw, traffic
from lab.outside import address_commands
from lab.policies import allow, blocks, grant, network_policy, ports

VPN_RANGES = {4: "10.8.0.0/24", 6: "fd00:8::/64"}
VPN_ROUTER = {4: "10.8.0.1", 6: "fd00:8::1"}


@pytest.mark.quick
def test_vpn_gateway(shop, temp, bastion):
    forwarding = {"net.ipv4.ip_forward": "1", "net.ipv6.conf.all.forwarding": "1"}
    vpn = temp.container("vpn", shop.front, Sysctls=forwarding)
    for key in ("disable_ipv6", "accept_dad"):
        vpn.sysctl(f"net.ipv6.conf.default.{key}", 0)
    laptop = Machine("laptop", {4: "10.8.0.2", 6: "fd00:8::2"}, vpn, "tunnel", VPN_ROUTER)
    temp.callback(laptop.remove)
    vpn.configure(*address_commands("tunnel", VPN_ROUTER))
    wiki = temp.container("wiki", shop.front)
    wiki.configure(*(f"route add {VPN_RANGES[v]} via {vpn.ip(v)}" for v in VERSIONS))
    to_80, to_81 = traffic(laptop, wiki, 80), traffic(laptop, wiki, 81)
    beyond = [raw.datagram(vpn, wiki, v, address=shop.api.ip(v)) for v in VERSIONS]
    expect(passing=to_80 + to_81 + beyond)

    bastion.start()
    expect(dropped=to_80)
    assert "sourceRanges" in bastion.denied("shop/vpn", reason="spoof")[0]["hint"]

    bastion.apply(grant("vpn", sourceRanges=list(VPN_RANGES.values())))
    expect(passing=to_80 + to_81, dropped=beyond)

    bastion.apply(network_policy("wiki", ingress=[allow(*blocks(VPN_RANGES), ports=ports(80))]))
    expect(passing=to_80, dropped=to_81)


def announce(node, addresses):
    """What keepalived sends when it becomes the master."""
    advert = frames.neighbour_advert(addresses[6], raw.ALL_NODES, addresses[6], node.mac)
    with Wire(node) as wire:
        wire.send(
            frames.arp(frames.ARP_REQUEST, node.mac, addresses[4], addresses[4]),
            frames.ethernet(node.mac, frames.multicast_mac(raw.ALL_NODES), advert),
        )


def test_failover_of_a_shared_address(shop, temp, bastion):
    shared = {version: shop.front.address(200, version) for version in VERSIONS}
    labels = {"bastion.namespace": "shop", "app": "balancer"}
    # Each serves a port of its own, which shows who has the address.
    one = temp.container("one", shop.front, labels=labels, serve=(80,))
    two = temp.container("two", shop.front, labels=labels, serve=(81,))

    def take_turns():
        for master, backup, port in ((one, two, 80), (two, one, 81)):
            master.configure(f"address add {shared[4]} dev eth0")
            master.configure(f"address add {shared[6]} dev eth0 nodad")
            announce(master, shared)
            adverts = [
                raw.protocol(master, backup, version, frames.VRRP, group)
                for version, group in frames.VRRP_GROUPS.items()
            ]
            expect(passing=traffic(shop.web, shared, port) + adverts)
            master.configure(*(f"address del {address} dev eth0" for address in shared.values()))

    take_turns()
    bastion.start()
    expect(dropped=[raw.datagram(one, shop.web, v, address=shared[v]) for v in VERSIONS])

    bastion.apply(grant("balancer", sourceRanges=[f"{shared[4]}/32", f"{shared[6]}/128"]))
    shop.web.forget_neighbours()
    take_turns()


def test_source_macs(shop, bastion):
    def sent_as(mac):
        return [raw.datagram(shop.api, shop.db, version, mac=mac) for version in VERSIONS]

    virtual, other = "00:00:5e:00:01:07", "02:00:00:00:00:99"
    expect(passing=sent_as(virtual) + sent_as(other) + sent_as(shop.web.mac))

    bastion.start().apply(grant("api", sourceMACs=[virtual]))
    expect(passing=sent_as(virtual) + sent_as(shop.api.mac), dropped=sent_as(other))

    bastion.apply(grant("api", sourceMACs=["*"]))
    expect(passing=sent_as(virtual) + sent_as(other), dropped=sent_as(shop.web.mac))


def test_vlans(shop, bastion):
    def tagged(source, vlan):
        return [raw.datagram(source, shop.db, version, vlan=vlan) for version in VERSIONS]

    others = tagged(shop.api, 8) + tagged(shop.web, 7)
    expect(passing=tagged(shop.api, 7) + others)

    bastion.start().apply(grant("api", vlans=[7]))
    expect(passing=tagged(shop.api, 7), dropped=others)
    assert "vlans" in bastion.denied("shop/web", reason="spoof")[0]["hint"]


def test_dhcp(shop, bastion):
    request = [raw.dhcp_request(shop.api, shop.db)]
    offers = [raw.dhcp_offer(shop.db, shop.api), raw.dhcpv6_offer(shop.db, shop.api)]
    offer_by_client = [raw.dhcp_offer(shop.api, shop.web)]
    expect(passing=request + offers + offer_by_client)

    bastion.start()
    expect(dropped=request + offers)
    for sender in ("shop/api", "shop/db"):
        assert any("dhcp" in flow["hint"] for flow in bastion.denied(sender, reason="spoof"))

    bastion.apply(grant("api", dhcp="client"))
    expect(passing=request, dropped=offers + offer_by_client)

    bastion.apply(grant("db", dhcp="server"))
    expect(passing=request + offers)


def test_router_advertisements(shop, bastion):
    granted, other = raw.router_advert(shop.api, shop.db), raw.router_advert(shop.web, shop.db)
    expect(passing=[granted, other])

    bastion.start().apply(grant("api", routerAdvertisements=True))
    expect(passing=[granted], dropped=[other])
    assert "routerAdvertisements" in bastion.denied("shop/web", reason="spoof")[0]["hint"]


def test_unmanaged(shop, outside, bastion):
    own_business = traffic(shop.api, HOST, 22) + traffic(shop.api, outside, 80)
    own_business += traffic(shop.api, shop.web, 80)
    to_isolated = traffic(shop.api, shop.db, 80)
    expect(passing=own_business + to_isolated)

    bastion.start().apply(network_policy("api", egress=[]), network_policy("db", ingress=[]))
    expect(dropped=own_business + to_isolated)

    exemption = grant("api", unmanaged=True)
    bastion.apply(exemption)
    expect(passing=own_business, dropped=to_isolated)
    assert bastion.workloads()["shop/api"]["state"] == "unmanaged"

    bastion.delete(exemption)
    expect(dropped=own_business)
    assert bastion.workloads()["shop/api"]["state"] == "protected"
