"""mDNS and VRRP reach just the receivers that policy allows."""

import socket
from itertools import permutations

from lab import HOST, PATIENCE, Wire, expect, frames, raw
from lab.node import family_of
from lab.policies import allow, network_policy, pods
from lab.probes import member, multicast, token

MDNS = {"protocol": "UDP", "port": 5353}


def mdns(source, target, port=5353):
    return [multicast(source, target, group, port) for group in ("224.0.0.251", "ff02::fb")]


def test_mdns(shop, bastion, bridge_netfilter):
    to_db, to_guest = mdns(shop.api, shop.db), mdns(shop.api, shop.guest)
    other_port = mdns(shop.api, shop.db, 5354)
    expect(passing=to_db + to_guest + other_port)

    bastion.start()
    expect(passing=to_db + to_guest + other_port)

    bastion.apply(
        network_policy({}, ingress=[allow(ports=[MDNS])], egress=[allow(ports=[MDNS])]),
        network_policy({}, namespace="guests", ingress=[]),
    )
    expect(passing=to_db, dropped=to_guest + other_port)


def test_membership_reports_reach_the_bridge(shop, bastion):
    def reported(group):
        with Wire(shop.front.gateway) as bridge, member(shop.db, group, 5353):
            return bridge.sees(frames.packed(group), PATIENCE)

    assert reported("239.1.1.1")
    assert reported("ff05::1:1")

    rule = allow(ports=[MDNS])
    bastion.start().apply(network_policy("db", ingress=[rule], egress=[rule]))
    assert reported("239.1.1.2")
    assert reported("ff05::1:2")


def test_mdns_on_the_host_network(outside, temp, bastion):
    home, other = (temp.container(name, "host", serve=()) for name in ("home", "other"))
    # One after another, since each joins the same groups on the same port.
    allowed = [mdns(outside, home), mdns(home, outside), mdns(outside, HOST)]
    refused = [mdns(outside, other), mdns(other, outside)]
    for probes in allowed + refused:
        expect(passing=probes)

    rules = [allow(ports=[MDNS])]
    bastion.start().apply(
        network_policy("home", ingress=rules, egress=rules),
        network_policy("other", ingress=[], egress=[]),
    )
    for probes in allowed:
        expect(passing=probes)
    for probes in refused:
        expect(dropped=probes)


def adverts(source, target):
    return [
        raw.protocol(source, target, version, frames.VRRP, group)
        for version, group in frames.VRRP_GROUPS.items()
    ]


def test_vrrp_between_containers(shop, bastion):
    allowed = adverts(shop.api, shop.db) + adverts(shop.db, shop.api)
    refused = adverts(shop.api, shop.web) + adverts(shop.guest, shop.db)
    expect(passing=allowed + refused)

    back = {"matchLabels": {"tier": "back"}}
    bastion.start().apply(
        network_policy(back, ingress=[allow(pods(tier="back"))]),
        network_policy("web", ingress=[allow(ports=[MDNS])]),
    )
    expect(passing=allowed, dropped=refused)


def test_vrrp_between_hosts(outside, temp, bastion):
    keepalived = temp.container("keepalived", "host", serve=())

    def check():
        for group in frames.VRRP_GROUPS.values():
            for one, other in permutations([keepalived, outside]):
                with (
                    member(other, group, 5353),
                    one.socket(family_of(group), socket.SOCK_RAW, frames.VRRP) as sender,
                    other.socket(family_of(group), socket.SOCK_RAW, frames.VRRP) as receiver,
                ):
                    advert = token()
                    link = one.interface.encode()
                    sender.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, link)
                    sender.sendto(advert, (group, 0))
                    receiver.settimeout(PATIENCE)
                    assert advert in receiver.recv(2048)

    check()
    bastion.start()
    check()
    bastion.apply(network_policy("keepalived", ingress=[allow()], egress=[allow()]))
    check()
