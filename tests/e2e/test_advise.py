"""What `advise --generate` makes of real traffic allows that traffic, and no other."""

import socket

import pytest

from lab import HOST, METADATA, expect, ping, raw, tcp, traffic
from lab.dns import Resolver, outside_lookups

pytestmark = pytest.mark.usefixtures("unused_shop")


def enforce_advice(bastion):
    """Returns the policy, once it is in force in strict mode."""
    policy = bastion.ctl("advise", "--generate").stdout
    bastion.apply(policy)
    bastion.stop()
    bastion.start("--mode", "strict")
    advice = bastion.query("advise")
    assert (advice["missing"], advice["excess"], advice["warnings"]) == ([], [], [])
    return policy


def names(flows):
    return {(flow["from"], flow["to"], f"{flow['protocol']}/{flow['port']}") for flow in flows}


def test_every_kind_of_peer(shop, outside, temp, bastion):
    temp.enter_context(Resolver(outside))
    bare = temp.container("No_labels.1", shop.front, labels={})
    agent = temp.container("agent", "host", serve=(7000,))
    gateway = shop.front.gateways[4]
    used = [
        *traffic(shop.web, shop.api, 80),
        *outside_lookups(shop.web),
        tcp(shop.web, METADATA[4], 80),
        tcp(shop.api, gateway, 5432),
        tcp(shop.api, HOST.ip(4), 7000),
        tcp(shop.guest, outside.ip(6), 81),
        tcp(bare, shop.db.ip(4), 82),
        tcp(agent, shop.db.ip(4), 6379),
        tcp(outside, HOST.ip(4), 8080),
        tcp(shop.clerk, shop.office.gateways[4], 8081),
    ]
    unused = [
        *traffic(shop.web, shop.api, 81),
        *traffic(shop.guest, shop.db, 82),
        *outside_lookups(shop.db),
        tcp(shop.api, METADATA[4], 80),
        tcp(shop.api, gateway, 22),
        tcp(shop.web, gateway, 5432),
        tcp(shop.web, HOST.ip(4), 7000),
        tcp(shop.guest, outside.ip(6), 80),
        tcp(agent, shop.db.ip(4), 80),
        tcp(outside, HOST.ip(4), 8081),
    ]
    expect(passing=unused)

    bastion.start("--mode", "audit")
    expect(passing=used)
    policy = enforce_advice(bastion)
    assert policy.count("kind: Grant") == 2
    assert not any(container.ip(4) + "/" in policy for container in shop.containers)
    expect(passing=used, failing=unused)


def test_the_next_run_of_a_job_is_allowed(shop, temp, bastion):
    def run(name):
        labels = {"bastion.namespace": "shop", "app": "backup"}
        job = temp.container(name, shop.front, labels=labels, serve=())
        bastion.wait()
        expect(passing=[tcp(job, shop.db.ip(4), 6379)])
        temp.remove(job)

    bastion.start("--mode", "audit")
    run("quirky_bell")
    run("sad_turing")
    assert "bastion.name" not in enforce_advice(bastion)
    run("eager_noether")


def test_what_is_only_reviewed(shop, bastion):
    bastion.start("--mode", "audit")
    db = shop.db.ip(4)
    forged = raw.datagram(shop.guest, shop.db, 4, address=shop.api.ip(4), port=80)
    pinging = ping(shop.web, db)
    expect(passing=[forged, pinging, tcp(shop.api, db, 6379)], failing=[tcp(shop.guest, db, 23)])
    with shop.web.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        sock.sendto(b"hits:1|c", (db, 8125))

    assert names(bastion.query("advise")["review"]) >= {
        ("guests/guest", "shop/db", "UDP/80"),
        ("guests/guest", "shop/db", "TCP/23"),
        ("shop/web", "shop/db", "UDP/8125"),
    }
    draft = bastion.folder / "draft.yaml"
    draft.write_text(bastion.ctl("advise", "--generate").stdout)
    rehearsal = bastion.query("apply", "--dry-run", "-f", draft)
    assert names(rehearsal["cuts"]) == {("shop/web", "shop/db", "ICMP/0")}
    assert ("shop/web", "shop/db", "UDP/8125") in names(rehearsal["cutsOneWay"])
    assert bastion.query("get") == []

    policy = enforce_advice(bastion)
    assert "spoof: not its address" in policy
    assert [line.strip() for line in policy.splitlines() if " port: " in line] == ["port: 6379"] * 2
    expect(passing=[tcp(shop.api, db, 6379)], dropped=[forged, pinging, tcp(shop.guest, db, 23)])
