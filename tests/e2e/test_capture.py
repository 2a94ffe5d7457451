"""The `capture` guard: a host-network container reads nothing of what others say to each other."""

import socket

import pytest

from lab import HOST, VERSIONS, Outcome, attacks, expect, raw, traffic, wait_until
from lab.policies import allow, grant, network_policy, pods
from lab.probes import token
from lab.tap import Tap
from lab.transfer import CHUNK, Transfer

SECRET = b"top secret "
TCP, UDP = socket.SOCK_STREAM, socket.SOCK_DGRAM
AUTO = ("--datapath", "auto")


def datapath(bastion):
    bastion.wait()
    return bastion.query("status")["datapath"]


def confide(flows, size=100):
    """The secret is in every fragment, both ways."""
    for flow in flows:
        assert flow.say(message=token() + SECRET * (size // len(SECRET))) is Outcome.PASSED


def open_flows(temp, client, server, kind):
    flows = [temp.connection(client, server.ip(version), 80, kind) for version in VERSIONS]
    # A UDP flow's first exchange crosses the bridge, as TCP's handshake does.
    if kind == UDP:
        expect(passing=[flow.probe for flow in flows])
    return flows


@pytest.fixture
def spy(shop, temp):
    return temp.container("spy", "host", serve=())


@pytest.fixture
def tap(temp, spy):
    return temp.enter_context(Tap(spy, SECRET))


@pytest.mark.parametrize(
    ("kind", "size"),
    [
        pytest.param(TCP, 100, id="tcp", marks=pytest.mark.quick),
        pytest.param(UDP, 100, id="udp"),
        pytest.param(UDP, 4000, id="fragments", marks=pytest.mark.vm),
    ],
)
def test_reads_no_payload(shop, temp, tap, bastion, kind, size):
    confide(open_flows(temp, shop.api, shop.db, kind), size)
    assert tap.take() >= {shop.api.veth, shop.db.veth}

    bastion.start(*AUTO)
    confide(open_flows(temp, shop.api, shop.db, kind), size)
    assert not tap.take()
    assert datapath(bastion) == "xdp"


def test_reads_nothing_of_a_bulk_transfer(shop, temp, spy, bastion):
    tap = temp.enter_context(Tap(spy, CHUNK[:32]))

    def links_with_payload(version):
        with Transfer(shop.api, shop.db, version, 5001) as transfer:
            transfer.advance()
        return tap.take()

    assert all(links_with_payload(version) for version in VERSIONS)
    bastion.start(*AUTO)
    assert not any(links_with_payload(version) for version in VERSIONS)


def test_reads_nothing_across_changes(shop, temp, tap, bastion):
    confide(open_flows(temp, shop.api, shop.db, TCP))
    assert tap.take()

    bastion.start(*AUTO)
    flows = [flow for kind in (TCP, UDP) for flow in open_flows(temp, shop.api, shop.db, kind)]
    confide(flows)
    assert not tap.take()

    bastion.apply(network_policy("db", ingress=[allow(pods())]))
    confide(flows)
    assert not tap.take(), "after an apply"

    newcomer = temp.container("newcomer", shop.front)
    confide(flows + open_flows(temp, newcomer, shop.db, TCP))
    assert not tap.take(), "after a container's start"

    bastion.kill()
    confide(flows + open_flows(temp, shop.api, shop.db, TCP))
    bastion.start(*AUTO)
    confide(flows)
    assert not tap.take(), "across a restart"


def test_spy_that_comes_later(shop, temp, bastion):
    bastion.start(*AUTO)
    flows = [flow for kind in (TCP, UDP) for flow in open_flows(temp, shop.api, shop.db, kind)]
    tap = temp.enter_context(Tap(HOST, SECRET))
    confide(flows)
    assert tap.take()

    # No wait for the daemon here: the spy's first instruction would not grant one.
    spy = temp.container("spy", "host", serve=())
    confide(flows)
    assert not tap.take()

    temp.remove(spy)
    wait_until(lambda: datapath(bastion) == "tc", "the faster datapath to return")
    confide(flows)


def test_grant(shop, temp, tap, bastion):
    bastion.start(*AUTO)
    flows = open_flows(temp, shop.api, shop.db, TCP)
    permit = grant("spy", capture=True)
    bastion.apply(permit)
    confide(flows)
    assert tap.take()
    assert datapath(bastion) == "tc"

    bastion.delete(permit)
    confide(flows)
    assert not tap.take()


def test_container_without_net_raw_costs_nothing(shop, temp, bastion):
    temp.container("harmless", "host", serve=(), CapDrop=["NET_RAW"])
    bastion.start(*AUTO)
    assert datapath(bastion) == "tc"

    temp.container("spy", "host", serve=())
    assert datapath(bastion) == "xdp"


def test_arp_and_dhcp_on_the_host_network(shop, outside, spy, bastion):
    """As MetalLB or Home Assistant use them."""

    def check():
        neighbours = set(outside.addresses.values())
        assert attacks.scan(spy, neighbours) == neighbours
        expect(passing=[raw.dhcp_request(spy, outside), raw.dhcp_offer(outside, spy)])

    check()
    bastion.start(*AUTO)
    check()


def test_switching_datapath_drops_no_connection(shop, outside, temp, spy, bastion):
    def begin():
        targets = (shop.db, outside)
        return [
            temp.enter_context(Transfer(shop.api, one, version, 5001))
            for one in targets
            for version in VERSIONS
        ]

    def check(expected):
        assert datapath(bastion) == expected
        for transfer in transfers:
            transfer.advance(4 << 20)
        expect(passing=traffic(shop.api, shop.db, 80), dropped=refused)

    refused = traffic(shop.web, shop.db, 80)
    expect(passing=refused)
    for version in VERSIONS:
        temp.firewall(version, "FORWARD", "-m", "conntrack", "--ctstate", "INVALID", "-j", "DROP")
    bastion.start(*AUTO).apply(network_policy("db", ingress=[allow(pods(app="api"))]))
    transfers = begin()
    check("xdp")

    permit = grant("spy", capture=True)
    bastion.apply(permit)
    check("tc")
    bastion.delete(permit)
    check("xdp")

    for chosen in ("tc", "xdp"):
        bastion.stop()
        bastion.start("--datapath", chosen)
        check(chosen)

    bastion.cleanup()
    for transfer in transfers:
        transfer.advance()
