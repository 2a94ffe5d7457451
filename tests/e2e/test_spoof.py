"""The `spoof` guard, with no policy written."""

import pytest

from lab import VERSIONS, attacks, expect, raw


@pytest.mark.quick
def test_forged_sources(shop, outside, bastion, bridge_netfilter):
    guest, api, db = shop.guest, shop.api, shop.db
    honest = [raw.datagram(guest, db, version) for version in VERSIONS]
    forged = []
    for version in VERSIONS:
        unused = shop.front.address(99, version)
        forged += [
            raw.datagram(guest, db, version, address=api.ip(version)),
            raw.datagram(guest, db, version, address=unused),
            raw.datagram(guest, db, version, address=outside.ip(version)),
            raw.datagram(guest, db, version, mac="02:00:00:00:00:99"),
            raw.datagram(guest, db, version, mac=api.mac, address=api.ip(version)),
            raw.datagram(guest, outside, version, address=unused, router=shop.front.gateway),
        ]
    expect(passing=honest + forged)
    # The bridge now takes api's MAC to be on the guest's port, until api speaks.
    restore = [raw.datagram(api, db, 4)]
    expect(passing=restore)

    bastion.start()
    expect(passing=honest + restore, dropped=forged)
    hints = {flow["hint"] for flow in bastion.denied("guests/guest", reason="spoof")}
    assert any("sourceRanges" in hint for hint in hints)
    assert any("sourceMACs" in hint for hint in hints)
    assert not bastion.denied("shop/api"), "the victim is not to blame"


def test_frames_that_would_slip_past_the_parser(shop, bastion):
    tagged = [raw.datagram(shop.guest, shop.db, v, vlan=vlan) for v in VERSIONS for vlan in (0, 7)]
    expect(passing=tagged)

    bastion.start()
    expect(dropped=tagged)
    assert bastion.denied("guests/guest", reason="spoof")


def test_posing_as_router_or_dhcp_server(shop, bastion):
    lies = [
        raw.router_advert(shop.guest, shop.db),
        raw.dhcp_offer(shop.guest, shop.db),
        raw.dhcpv6_offer(shop.guest, shop.db),
        *(raw.redirect(shop.guest, shop.db, version) for version in VERSIONS),
    ]
    expect(passing=lies)

    bastion.start()
    expect(dropped=lies)
    assert bastion.denied("guests/guest", reason="spoof")


@pytest.mark.quick
def test_poisoning_neighbour_caches(shop, bastion):
    gateway = shop.front.gateway

    def poisoned():
        pairs = [(shop.api, shop.db), (shop.api, gateway), (gateway, shop.api)]
        results = []
        for victim, owner in pairs:
            results += [attacks.poison(shop.guest, victim, owner.ip(v)) for v in VERSIONS]
            victim.forget_neighbours()
        return results

    assert all(poisoned())
    bastion.start()
    assert not any(poisoned())
    assert bastion.denied("guests/guest", reason="spoof")


@pytest.mark.quick
@pytest.mark.parametrize("attack", [attacks.sniff, attacks.reset])
def test_getting_between_two_neighbours(shop, bastion, attack):
    def succeeded():
        return [attack(shop.guest, shop.api, shop.db, 6379, version) for version in VERSIONS]

    assert succeeded() == [True, True]
    bastion.start()
    assert succeeded() == [False, False]
