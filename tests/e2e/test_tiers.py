"""ClusterNetworkPolicy: the tiers above and below NetworkPolicy."""

import socket

import pytest

from lab import HOST, RESOLVER, expect, pings, tcp, traffic, udp, wait_until
from lab.bastion import manifest
from lab.dns import Resolver, container_lookups, outside_lookups
from lab.policies import (
    allow,
    blocks,
    cluster_policy,
    cluster_rule,
    grant,
    namespace,
    network_policy,
    pods,
    ports,
)
from lab.probes import multicast
from marks import both_ways_of_publishing

SHOP, GUESTS, EVERYONE = namespace("shop"), namespace("guests"), {"namespaceSelector": {}}
ANYWHERE = ("0.0.0.0/0", "::/0")
NO_GUESTS = cluster_policy("no-guests", SHOP, ingress=[cluster_rule("Deny", GUESTS)])


@pytest.mark.quick
def test_admin_tier_overrules_the_namespace(shop, outside, daemon):
    guest = traffic(shop.guest, shop.db, 80) + pings(shop.guest, shop.db)
    monitor = [tcp(shop.web, address, 6379) for address in shop.db.addresses.values()]
    closed = [udp(shop.web, shop.db.ip(4), 6379), *traffic(shop.web, shop.db, 81)]
    others = traffic(shop.api, shop.db, 80) + traffic(outside, HOST, 8080)
    expect(passing=guest + monitor + closed + others)

    daemon.apply(NO_GUESTS)
    expect(passing=monitor + closed + others, dropped=guest)

    redis = cluster_rule("Accept", pods(app="web"), ports=["redis"])
    daemon.apply(
        cluster_policy("monitoring", SHOP, ingress=[redis]),
        network_policy("db", ingress=[allow(ports=ports(80))]),
    )
    expect(passing=monitor + others, dropped=guest + closed)

    daemon.ctl("delete", "cnp", "no-guests")
    expect(passing=traffic(shop.guest, shop.db, 80))


def test_priority_pass_and_baseline(shop, daemon):
    api, web = traffic(shop.api, shop.db, 80), traffic(shop.web, shop.db, 80)
    guest, to_web = traffic(shop.guest, shop.db, 80), traffic(shop.api, shop.web, 80)
    expect(passing=api + web + guest + to_web)

    nobody = [cluster_rule("Deny", EVERYONE)]
    daemon.apply(
        cluster_policy("a-wall", SHOP, priority=20, ingress=nobody),
        cluster_policy("own-business", SHOP, priority=10, ingress=[cluster_rule("Pass", SHOP)]),
    )
    expect(passing=api + web + to_web, dropped=guest)

    daemon.apply(cluster_policy("closed", EVERYONE, tier="Baseline", ingress=nobody))
    expect(dropped=api + web + guest + to_web)

    daemon.apply(network_policy("db", ingress=[allow(pods(app="api"), GUESTS)]))
    expect(passing=api, dropped=web + guest + to_web)


def test_networks_take_their_turn_among_selectors(shop, outside, daemon):
    allowed = traffic(shop.api, shop.db, 80) + traffic(shop.api, outside, 81)
    refused = traffic(shop.api, shop.web, 80) + traffic(shop.api, shop.db, 81)
    refused += traffic(shop.api, outside, 80)
    expect(passing=allowed + refused)

    rules = [
        cluster_rule("Deny", *shop.db.addresses.values(), ports=[81]),
        cluster_rule("Accept", pods(app="db")),
        cluster_rule("Accept", *outside.addresses.values(), ports=[81]),
        cluster_rule("Deny", *ANYWHERE),
        cluster_rule("Accept", EVERYONE),
    ]
    daemon.apply(cluster_policy("api", SHOP | pods(app="api"), egress=rules))
    expect(passing=allowed, dropped=refused)


def test_only_accept_by_address_and_port_opens_the_host(shop, bastion):
    named, unnamed = traffic(shop.api, HOST, 5432), traffic(shop.api, HOST, 22, 5433)
    expect(passing=named + unnamed)

    rules = [
        cluster_rule("Accept", *HOST.addresses.values(), ports=[5432]),
        cluster_rule("Pass", *HOST.addresses.values(), ports=[5433]),
        cluster_rule("Accept", *ANYWHERE),
    ]
    bastion.start().apply(cluster_policy("host", SHOP, egress=rules))
    expect(passing=named, dropped=unnamed)


@both_ways_of_publishing
def test_published_port_is_no_way_round(shop, outside, bastion, proxy):
    guest, others = traffic(shop.guest, shop.front.gateway, 8080), traffic(outside, HOST, 8080)
    others += traffic(shop.api, shop.front.gateway, 8080)
    expect(passing=guest + others)

    bastion.start().apply(NO_GUESTS)
    expect(passing=others, dropped=guest)

    bastion.delete(NO_GUESTS)
    bastion.apply(cluster_policy("stay", GUESTS, egress=[cluster_rule("Deny", SHOP)]))
    expect(passing=others, dropped=guest)


def test_granted_address_is_no_way_round(shop, temp, daemon):
    virtual = shop.front.address(200)
    shop.db.configure(f"address add {virtual}/24 dev eth0")
    temp.callback(shop.db.configure, f"address del {virtual}/24 dev eth0")
    guest, api = tcp(shop.guest, virtual, 80), tcp(shop.api, virtual, 80)
    daemon.apply(grant("db", sourceRanges=[f"{virtual}/32"]))
    expect(passing=[guest, api])

    daemon.apply(cluster_policy("stay", GUESTS, egress=[cluster_rule("Deny", SHOP)]))
    expect(passing=[api], dropped=[guest])


@pytest.mark.parametrize("driver", ["macvlan", "overlay"])
def test_inner_links(outside, temp, bastion, driver):
    if driver == "overlay":
        temp.swarm()
        network = temp.network("lan", driver=driver, ipv6=False)
    else:
        network = temp.lan("lan", outside, driver)
    one, two, three = (temp.container(name, network) for name in ("one", "two", "three"))
    allowed, refused = traffic(one, two, 80), traffic(three, two, 80)
    expect(passing=allowed + refused)

    deny = cluster_rule("Deny", pods(app="three"))
    bastion.start().apply(cluster_policy("two", pods(app="two"), ingress=[deny]))
    expect(passing=allowed, dropped=refused)
    problems = str(bastion.query("status")["problems"])
    assert ("isolate shop/two by a NetworkPolicy" in problems) == (driver == "overlay")

    bastion.apply(network_policy("two", ingress=[allow(SHOP)]))
    expect(passing=allowed, dropped=refused)
    assert not bastion.query("status")["problems"]


def test_multicast_is_no_way_round(shop, daemon):
    group = "224.0.0.251"
    to_db, to_guest = ([multicast(shop.api, to, group, 5353)] for to in (shop.db, shop.guest))
    daemon.apply(network_policy("api", egress=[allow(*blocks({4: group}))]))
    expect(passing=to_db + to_guest)

    daemon.apply(cluster_policy("fence", SHOP, egress=[cluster_rule("Deny", GUESTS)]))
    expect(passing=to_db, dropped=to_guest)

    rules = [cluster_rule("Deny", "224.0.0.0/4"), cluster_rule("Accept", EVERYONE)]
    daemon.apply(cluster_policy("fence", SHOP, egress=rules))
    expect(passing=traffic(shop.api, shop.db, 80), dropped=to_db + to_guest)


def test_resolver_is_no_way_round(shop, outside, temp, daemon):
    temp.enter_context(Resolver(outside))
    asks, local = outside_lookups(shop.api), container_lookups(shop.api, shop.db)
    daemon.apply(cluster_policy("dns", SHOP, egress=[cluster_rule("Deny", *ANYWHERE, ports=[80])]))
    expect(passing=asks + local)

    daemon.apply(cluster_policy("dns", SHOP, egress=[cluster_rule("Deny", *RESOLVER.values())]))
    expect(passing=local, failing=asks)


def test_host_network_is_neither_subject_nor_peer(shop, outside, temp, daemon):
    labels = {"bastion.namespace": "guests", "app": "twin"}
    on_host = temp.container("on-host", "host", serve=(7080,), labels=labels)
    on_bridge = temp.container("on-bridge", shop.front, labels=labels)
    daemon.wait()
    passing = traffic(on_host, shop.db, 80) + traffic(on_host, outside, 80)
    refused = traffic(on_bridge, shop.db, 80) + traffic(on_bridge, outside, 80)
    expect(passing=passing + refused)

    inside = cluster_rule("Deny", *outside.addresses.values())
    daemon.apply(NO_GUESTS, cluster_policy("inside", GUESTS, egress=[inside]))
    expect(passing=passing, dropped=refused)
    assert daemon.workloads()["guests/on-host"]["clusterPolicies"] == []
    assert daemon.workloads()["guests/on-bridge"]["clusterPolicies"] == ["inside"]


def test_deny_cuts_connections_and_is_named_everywhere(shop, temp, bastion, tmp_path):
    bastion.start()
    guest = temp.connection(shop.guest, shop.db.ip(4), 80, socket.SOCK_STREAM)
    api = temp.connection(shop.api, shop.db.ip(4), 80, socket.SOCK_STREAM)
    expect(passing=[guest.probe, api.probe])

    file = tmp_path / "fence.yaml"
    file.write_text(manifest(NO_GUESTS))
    rehearsal = bastion.query("apply", "--dry-run", "-f", file)
    assert [cut["deniedBy"]["policy"] for cut in rehearsal["cuts"]] == ["no-guests"]

    bastion.apply(NO_GUESTS)
    expect(passing=[api.probe], dropped=[guest.probe])
    denial = "ClusterNetworkPolicy no-guests"
    wait_until(lambda: f"denied by {denial}" in bastion.log.read_text(), "the refusal in the log")
    assert f"{denial} denies it" in str(bastion.query("explain", "guests/guest", "shop/db", 80))
    assert f"denied by {denial}" in bastion.ctl("advise", check=False).stdout
    assert denial in bastion.ctl("advise", "--generate").stdout

    bastion.kill()
    bastion.start()
    expect(passing=[api.probe], dropped=traffic(shop.guest, shop.db, 80))
