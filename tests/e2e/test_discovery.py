"""The `discovery` guard: ARP and neighbour discovery."""

import pytest

from lab import PATIENCE, VERSIONS, Wire, attacks, expect, frames, traffic
from lab.policies import allow, network_policy, pods, ports


def addresses(*nodes):
    return {address for node in nodes for address in node.addresses.values()}


@pytest.mark.quick
def test_scan_finds_only_allowed_peers(shop, bastion):
    gateway = shop.front.gateway
    subnet = [shop.front.address(number, v) for number in range(1, 32) for v in VERSIONS]
    assert attacks.scan(shop.guest, subnet) == addresses(gateway, shop.web, shop.api, shop.db)

    bastion.start().apply(
        network_policy({}, ingress=[], egress=[]),
        network_policy("web", ingress=[allow(ports=ports(80))]),
    )
    assert attacks.scan(shop.guest, subnet) == addresses(gateway, shop.web)
    assert bastion.denied("guests/guest", reason="discovery")


def test_questions_reach_no_other_container(shop, bastion):
    def overheard(address):
        question = attacks.question(shop.api, address)
        with Wire(shop.guest) as bystander, Wire(shop.db) as peer:
            assert attacks.scan(shop.api, [address]) == {address}
            return [wire.sees(question, timeout=0) for wire in (bystander, peer)]

    asked = addresses(shop.db, shop.front.gateway)
    assert all(all(overheard(address)) for address in asked)
    bastion.start()
    assert not any(any(overheard(address)) for address in asked)


@pytest.mark.quick
def test_default_deny_with_empty_caches(shop, outside, bastion, bridge_netfilter):
    allowed = traffic(shop.api, shop.db, 6379) + traffic(shop.api, outside, 80)
    refused = traffic(shop.api, shop.db, 80)
    expect(passing=allowed + refused)

    bastion.start().apply(
        network_policy({}, ingress=[], egress=[]),
        network_policy("api", egress=[allow(ports=ports(80, 6379))]),
        network_policy("db", ingress=[allow(pods(app="api"), ports=ports(6379))]),
    )
    for node in (shop.api, shop.db, shop.front.gateway):
        node.forget_neighbours()
    expect(passing=allowed, dropped=refused)


def test_link_local_and_unspecified_sources(shop, bastion):
    api, db = shop.api, shop.db

    def solicit(wire, source, wanted, mac):
        group = frames.solicited_node(wanted)
        packet = frames.neighbour_solicit(source, group, wanted, mac)
        wire.send(frames.ethernet(api.mac, frames.multicast_mac(group), packet))

    def check():
        with Wire(api) as wire:
            solicit(wire, api.link_local, db.ip(6), api.mac)
            assert db.ip(6) in map(attacks.answered_address, wire.arrivals(PATIENCE))
            # Duplicate address detection: an answer would make api give up its address.
            for own in (api.link_local, api.ip(6)):
                solicit(wire, "::", own, None)
            answers = set(map(attacks.answered_address, wire.arrivals()))
            assert not answers & {api.link_local, api.ip(6)}

    check()
    bastion.start().apply(
        network_policy({}, ingress=[allow(ports=ports(80))], egress=[allow(ports=ports(80))])
    )
    check()
    assert not bastion.denied("shop/api", reason="spoof")


def test_server_recreated_with_a_new_mac(shop, temp, daemon):
    """Docker 20.10 announces nothing, and 28's announcement reaches no container: Bastion must."""
    fixed = {version: shop.front.address(50, version) for version in VERSIONS}
    daemon.apply(network_policy("cache", ingress=[allow(pods(app="api"), ports=ports(80))]))

    for mac in ("02:00:00:00:00:01", "02:00:00:00:00:02"):
        cache = temp.container("cache", shop.front, addresses=fixed, mac=mac)
        assert cache.mac == mac
        daemon.wait()
        # UDP is not sent again, so a stale neighbour cache can't heal unnoticed.
        expect(passing=traffic(shop.api, cache, 80), dropped=traffic(shop.api, cache, 81))
        temp.remove(cache)
