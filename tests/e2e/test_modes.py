"""`audit` and `strict`. Every other test runs in `standard`."""

import pytest

from lab import HOST, VERSIONS, Wire, attacks, expect, raw, traffic
from lab.policies import allow, network_policy, pods, ports


@pytest.mark.quick
def test_audit_records_what_it_would_refuse(shop, bastion):
    by_policy, by_host = traffic(shop.web, shop.db, 80), traffic(shop.guest, HOST, 22)
    forged = [raw.datagram(shop.guest, shop.api, v, address=shop.web.ip(v)) for v in VERSIONS]
    expect(passing=by_policy + by_host + forged)

    bastion.start("--mode", "audit").apply(network_policy("db", ingress=[allow(pods(app="api"))]))
    expect(passing=by_policy + by_host + forged + traffic(shop.api, shop.db, 80))

    assert bastion.query("status")["mode"] == "audit"
    assert {flow["verdict"] for flow in bastion.denied()} == {"would-deny"}
    assert bastion.denied("shop/web", to="shop/db", port=80, reason="policy")
    assert bastion.denied("guests/guest", port=22, reason="host")
    assert bastion.denied("guests/guest", reason="spoof")
    assert not bastion.denied("shop/api", to="shop/db", port=80)


def test_audit_answers_and_closes_nothing(shop, temp, bastion):
    def check():
        for address in shop.db.addresses.values():
            with Wire(shop.db) as owner:
                assert attacks.scan(shop.guest, [address]) == {address}
                assert owner.sees(attacks.question(shop.guest, address))

    check()
    bastion.start("--mode", "audit").apply(network_policy({}, ingress=[], egress=[]))
    check()

    bastion.kill()
    newcomer = temp.container("newcomer", shop.front)
    expect(passing=traffic(newcomer, shop.db, 80) + traffic(shop.api, newcomer, 80))


@pytest.mark.quick
def test_strict_closes_what_no_policy_selects(shop, outside, bastion):
    to_db = traffic(shop.api, shop.db, 6379)
    rest = traffic(shop.web, shop.api, 80) + traffic(shop.web, outside, 80)
    rest += traffic(outside, HOST, 8080) + traffic(HOST, shop.web, 80)
    expect(passing=to_db + rest)

    bastion.start("--mode", "strict")
    assert bastion.query("status")["mode"] == "strict"
    expect(dropped=to_db + rest)

    bastion.apply(network_policy("db", ingress=[allow(pods(app="api"), ports=ports(6379))]))
    expect(dropped=to_db)

    bastion.apply(network_policy("api", egress=[allow(pods(app="db"))]))
    expect(passing=to_db, dropped=rest)


def test_mode_changes_with_a_restart(shop, bastion):
    visit = traffic(shop.web, shop.db, 80)
    expect(passing=visit)

    bastion.start("--mode", "strict")
    expect(dropped=visit)

    bastion.stop()
    bastion.start("--mode", "audit")
    expect(passing=visit)
