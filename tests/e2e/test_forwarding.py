"""Direct forwarding is on, and never carries what the platform would refuse."""

import socket

import pytest

from lab import HOST, VERSIONS, expect, traffic
from lab.policies import allow, network_policy, pods, ports
from lab.transfer import MEBIBYTE, Transfer

ALLOW_ALL = network_policy({}, ingress=[allow()], egress=[allow()])


def forwarded(version):
    """Packets and bytes that met the first rule of the FORWARD chain."""
    tool = "iptables" if version == 4 else "ip6tables"
    packets, size, *_ = HOST.run(tool, "--list", "FORWARD", 1, "-nvx").split()
    return int(packets), int(size)


@pytest.fixture
def counters(shop, temp):
    temp.bridge_netfilter(True)
    for version in VERSIONS:
        temp.firewall(version, "FORWARD", "-i", shop.front.bridge, "-o", shop.front.bridge)


def bytes_through_netfilter(shop, version):
    with Transfer(shop.api, shop.db, version, 5001) as transfer:
        transfer.advance(MEBIBYTE)
        _, before = forwarded(version)
        transfer.advance(8 * MEBIBYTE)
        return forwarded(version)[1] - before


@pytest.mark.quick
def test_bulk_transfer_bypasses_the_bridge(shop, counters, bastion):
    assert all(bytes_through_netfilter(shop, version) > MEBIBYTE for version in VERSIONS)

    bastion.start().apply(network_policy("db", ingress=[allow(pods(app="api"))]))
    # Not zero: the link also carries stragglers of earlier flows.
    assert all(bytes_through_netfilter(shop, version) < 2000 for version in VERSIONS)


def test_udp_flow_bypasses_the_bridge(shop, temp, counters, bastion):
    def packets_through_netfilter(version):
        flow = temp.connection(shop.api, shop.db.ip(version), 80, socket.SOCK_DGRAM)
        before, _ = forwarded(version)
        for _ in range(50):
            expect(passing=[flow.probe])
        return forwarded(version)[0] - before

    assert all(packets_through_netfilter(version) >= 100 for version in VERSIONS)
    bastion.start()
    assert all(packets_through_netfilter(version) < 10 for version in VERSIONS)


def test_audit_forwards_nothing(shop, counters, bastion):
    bastion.start("--mode", "audit")
    assert all(bytes_through_netfilter(shop, version) > MEBIBYTE for version in VERSIONS)


def expect_never(temp, source, target, port):
    """Tries one flow repeatedly, as a dropped first packet must not earn the rest a shortcut."""
    addresses = target.addresses.values()
    flows = [temp.connection(source, one, port, socket.SOCK_DGRAM).probe for one in addresses]
    expect(dropped=traffic(source, target, port) + flows)
    expect(dropped=flows)


@pytest.mark.quick
def test_host_firewall_still_holds(shop, temp, bastion):
    temp.bridge_netfilter(True)
    expect(passing=traffic(shop.api, shop.db, 80, 81))
    # Docker 20.10 has no DOCKER-USER for IPv6.
    for version, chain in ((4, "DOCKER-USER"), (6, "FORWARD")):
        for protocol in ("tcp", "udp"):
            match = ("-d", shop.db.ip(version), "-p", protocol, "--dport", 81)
            temp.firewall(version, chain, *match, "-j", "DROP")
    expect(dropped=traffic(shop.api, shop.db, 81))

    bastion.start().apply(ALLOW_ALL)
    expect(passing=traffic(shop.api, shop.db, 80))
    expect_never(temp, shop.api, shop.db, 81)


def test_networks_stay_apart(shop, temp, bastion):
    expect(passing=traffic(HOST, shop.db, 80), dropped=traffic(shop.clerk, shop.db, 82))

    bastion.start().apply(ALLOW_ALL)
    expect_never(temp, shop.clerk, shop.db, 82)


def check_no_icc(temp, outside, bastion, network):
    one, two = temp.container("one", network), temp.container("two", network)
    outbound = traffic(one, outside, 80) + traffic(two, outside, 80)
    expect(passing=outbound, dropped=traffic(one, two, 80))

    bastion.start().apply(ALLOW_ALL)
    expect(passing=outbound)
    expect_never(temp, one, two, 80)


def test_network_without_icc(temp, outside, bastion):
    options = {"com.docker.network.bridge.enable_icc": "false"}
    check_no_icc(temp, outside, bastion, temp.network("cells", options=options))


@pytest.mark.dockerd("--icc=false")
def test_engine_without_icc(temp, outside, bastion):
    check_no_icc(temp, outside, bastion, "bridge")


def test_internal_network(temp, outside, bastion):
    # With it on, Docker 20.10's own rules drop neighbour discovery on such a network.
    temp.bridge_netfilter(False)
    vault = temp.network("vault", internal=True)
    one, two = temp.container("one", vault), temp.container("two", vault)
    # Docker leaves out the default route, but a container can make up for that.
    one.configure(*(f"route replace default via {hop}" for hop in vault.gateways.values()))
    escape = traffic(one, outside, 80)
    expect(passing=traffic(one, two, 80, 81), dropped=escape)

    bastion.start().apply(
        network_policy("one", egress=[allow()]),
        network_policy("two", ingress=[allow(ports=ports(80))]),
    )
    expect(passing=traffic(one, two, 80), dropped=escape + traffic(one, two, 81))
