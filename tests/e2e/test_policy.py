"""NetworkPolicy's meaning, on real traffic of both IP versions."""

import pytest

from lab import HOST, VERSIONS, expect, pings, raw, tcp, traffic, udp
from lab.policies import allow, blocks, namespace, network_policy, pods, ports
from lab.probes import fresh_port


@pytest.mark.quick
def test_only_api_reaches_db(shop, bastion, bridge_netfilter):
    allowed = traffic(shop.api, shop.db, 6379)
    untouched = traffic(shop.db, shop.web, 80) + traffic(shop.guest, shop.api, 80)
    refused = traffic(shop.api, shop.db, 80) + traffic(shop.web, shop.db, 6379)
    refused += traffic(shop.guest, shop.db, 6379)
    expect(passing=allowed + untouched + refused)

    bastion.start().apply(network_policy("db", ingress=[allow(pods(app="api"), ports=ports(6379))]))
    expect(passing=allowed + untouched, dropped=refused)


def expression(key, operator, *values):
    term = {"key": key, "operator": operator} | ({"values": values} if values else {})
    return {"podSelector": {"matchExpressions": [term]}}


ANY_NAMESPACE = {"namespaceSelector": {}}
PEERS = {
    "nobody-matches": ([pods(app="absent")], set()),
    "own-namespace": ([pods()], {"web", "api"}),
    "every-label-counts": ([pods(app="web", tier="back")], set()),
    "container-name": ([pods(**{"bastion.name": "web"})], {"web"}),
    "In": ([expression("app", "In", "web", "absent")], {"web"}),
    "NotIn": ([ANY_NAMESPACE | expression("tier", "NotIn", "front")], {"api", "guest"}),
    "Exists": ([ANY_NAMESPACE | expression("tier", "Exists")], {"web", "api"}),
    "DoesNotExist": ([ANY_NAMESPACE | expression("tier", "DoesNotExist")], {"guest"}),
    "namespace-and-pod": ([namespace("guests") | pods(app="api")], {"guest"}),
    "namespace-or-pod": ([namespace("guests"), pods(app="api")], {"guest", "api"}),
    "anyone": ([], {"web", "api", "guest"}),
}


@pytest.mark.parametrize(("peers", "chosen"), PEERS.values(), ids=PEERS)
def test_peers(shop, daemon, peers, chosen):
    allowed, refused = [], []
    for other in (shop.web, shop.api, shop.guest):
        both_ways = traffic(other, shop.db, 80) + traffic(shop.db, other, 80)
        (allowed if other.name in chosen else refused).extend(both_ways)
    expect(passing=allowed + refused)

    daemon.apply(network_policy("db", ingress=[allow(*peers)], egress=[allow(*peers)]))
    expect(passing=allowed, dropped=refused)


PORT_RULES = {
    "TCP-by-default": ([{"port": 80}], {(tcp, 80)}),
    "UDP": ([{"protocol": "UDP", "port": 80}], {(udp, 80)}),
    "whole-protocol": ([{"protocol": "UDP"}], {(udp, 80), (udp, 81), (udp, 82), (udp, 6379)}),
    "endPort": ([{"port": 80, "endPort": 81}], {(tcp, 80), (tcp, 81)}),
    "named": ([{"port": "redis"}, {"port": "stats", "protocol": "UDP"}], {(tcp, 6379), (udp, 81)}),
    "name-of-another-protocol": ([{"port": "stats"}, {"port": "absent"}], set()),
}


@pytest.mark.parametrize("direction", ["ingress", "egress"])
@pytest.mark.parametrize(("rule", "open_ports"), PORT_RULES.values(), ids=PORT_RULES)
def test_ports(shop, daemon, direction, rule, open_ports):
    allowed, refused = [], []
    for kind in (tcp, udp):
        for port in (80, 81, 82, 6379):
            probes = [kind(shop.api, shop.db.ip(version), port) for version in VERSIONS]
            (allowed if (kind, port) in open_ports else refused).extend(probes)
    expect(passing=allowed + refused)

    subject = "db" if direction == "ingress" else "api"
    daemon.apply(network_policy(subject, **{direction: [allow(pods(), ports=rule)]}))
    expect(passing=allowed, dropped=refused)


def test_namespace_object_gives_labels(shop, daemon):
    visit = traffic(shop.guest, shop.db, 80)
    expect(passing=visit)
    trusted = {"namespaceSelector": {"matchLabels": {"trusted": "yes"}}}
    daemon.apply(network_policy("db", ingress=[allow(trusted)]))
    expect(dropped=visit)

    metadata = {"name": "guests", "labels": {"trusted": "yes"}}
    daemon.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    expect(passing=visit)


@pytest.mark.quick
def test_ip_block_matches_workloads_too(shop, daemon):
    allowed = traffic(shop.api, shop.db, 80) + traffic(shop.guest, shop.db, 80)
    refused = traffic(shop.web, shop.db, 80)
    expect(passing=allowed + refused)

    peers = blocks(shop.front.subnets, but=shop.web.addresses)
    daemon.apply(network_policy("db", ingress=[allow(*peers)]))
    expect(passing=allowed, dropped=refused)


def test_exception_in_one_rule_does_not_veto_another(shop, daemon):
    allowed, refused = traffic(shop.web, shop.db, 81), traffic(shop.web, shop.db, 80)
    expect(passing=allowed + refused)

    all_but_web = allow(*blocks(shop.front.subnets, but=shop.web.addresses))
    wider = allow(*blocks({4: "10.0.0.0/8", 6: "fd00::/8"}), ports=ports(81))
    daemon.apply(network_policy("db", ingress=[all_but_web, wider]))
    expect(passing=allowed, dropped=refused)


@pytest.mark.quick
def test_egress_to_the_outside(shop, outside, daemon):
    allowed = traffic(shop.api, outside, 80) + traffic(shop.web, shop.api, 80)
    refused = traffic(shop.api, outside, 81) + traffic(shop.api, shop.db, 80)
    expect(passing=allowed + refused)

    daemon.apply(network_policy("api", egress=[allow(*blocks(outside.addresses), ports=ports(80))]))
    expect(passing=allowed, dropped=refused)


def test_both_ends_must_agree(shop, daemon):
    allowed, refused = traffic(shop.api, shop.db, 81), traffic(shop.api, shop.db, 80, 82)
    expect(passing=allowed + refused)

    daemon.apply(
        network_policy("api", egress=[allow(ports=ports(80, 81))]),
        network_policy("db", ingress=[allow(ports=ports(81, 82))]),
    )
    expect(passing=allowed, dropped=refused)


def test_policies_add_up(shop, daemon):
    allowed = traffic(shop.api, shop.db, 80) + traffic(shop.web, shop.db, 81)
    refused = traffic(shop.api, shop.db, 81) + traffic(shop.web, shop.db, 80)
    elsewhere = traffic(shop.web, shop.guest, 80)
    expect(passing=allowed + refused + elsewhere)

    daemon.apply(
        network_policy({}, ingress=[]),
        network_policy("db", name="one", ingress=[allow(pods(app="api"), ports=ports(80))]),
        network_policy("db", name="two", ingress=[allow(pods(app="web"), ports=ports(81))]),
    )
    expect(passing=allowed + elsewhere, dropped=refused)


def test_policy_types_default(shop, daemon):
    inbound = traffic(shop.api, shop.db, 80)
    to_80, to_81 = traffic(shop.db, shop.api, 80), traffic(shop.db, shop.api, 81)
    expect(passing=inbound + to_80 + to_81)

    policy = network_policy("db")
    del policy["spec"]["policyTypes"]
    daemon.apply(policy)
    expect(passing=to_80 + to_81, dropped=inbound)

    policy["spec"]["egress"] = [{"ports": ports(80)}]
    daemon.apply(policy)
    expect(passing=to_80, dropped=inbound + to_81)


def test_host_has_no_free_pass(shop, daemon):
    from_host = traffic(HOST, shop.db, 80)
    expect(passing=from_host)

    daemon.apply(network_policy("db", ingress=[allow(ANY_NAMESPACE)]))
    expect(dropped=from_host)

    daemon.apply(network_policy("db", ingress=[allow(*blocks(shop.front.gateways))]))
    expect(passing=from_host)


def test_protocols_without_ports_need_a_rule_without_ports(shop, daemon):
    experimental = 253
    portless = pings(shop.api, shop.db)
    portless += [raw.protocol(shop.api, shop.db, version, experimental) for version in VERSIONS]
    expect(passing=portless)

    every_port = [{"protocol": name} for name in ("TCP", "UDP", "SCTP")]
    daemon.apply(network_policy("db", ingress=[allow(ports=every_port)]))
    expect(dropped=portless)

    daemon.apply(network_policy("db", ingress=[allow(pods(app="api"))], egress=[]))
    expect(passing=portless, dropped=pings(shop.web, shop.db))


def test_sctp(shop, daemon, bridge_netfilter):
    allowed = [raw.sctp(shop.api, shop.db, version, 80) for version in VERSIONS]
    refused = [raw.sctp(shop.api, shop.db, version, 81) for version in VERSIONS]
    refused += [raw.sctp(shop.db, shop.api, version, 80) for version in VERSIONS]
    refused += traffic(shop.api, shop.db, 80)
    expect(passing=allowed + refused)

    rule = allow(ports=[{"protocol": "SCTP", "port": 80}, *ports(81)])
    daemon.apply(network_policy("db", ingress=[rule], egress=[]))
    expect(passing=allowed, dropped=refused)

    port = fresh_port()
    expect(passing=[raw.sctp(shop.api, shop.db, version, 80, port) for version in VERSIONS])
    expect(passing=[raw.sctp(shop.db, shop.api, v, port, 80, answer=True) for v in VERSIONS])


def test_ip_options_do_not_hide_the_port(shop, daemon):
    allowed, refused = (
        [raw.datagram(shop.api, shop.db, version, port=port, options=True) for version in VERSIONS]
        for port in (80, 81)
    )
    expect(passing=allowed + refused)

    daemon.apply(network_policy("db", ingress=[allow(ports=ports(80))]))
    expect(passing=allowed, dropped=refused)
