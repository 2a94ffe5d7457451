"""A published port is no way round policy. db publishes 80 as 8080, and 81 as 8081."""

import socket
from itertools import permutations

import pytest

from lab import HOST, VERSIONS, Outcome, Wire, expect, frames, servers, tcp, traffic
from lab.datagrams import Mailbox
from lab.policies import allow, blocks, network_policy, pods, ports
from lab.probes import token
from marks import NO_PROXY, both_ways_of_publishing


def calls(container, network, port):
    """UDP only at the gateway, since Docker 20.10's proxy always answers from there."""
    at_uplink = [tcp(container, address, port) for address in HOST.addresses.values()]
    return at_uplink + traffic(container, network.gateway, port)


@both_ways_of_publishing
def test_outside_client(shop, outside, bastion, proxy):
    to_80, to_81 = traffic(outside, HOST, 8080), traffic(outside, HOST, 8081)
    expect(passing=to_80 + to_81)

    bastion.start()
    expect(passing=to_80 + to_81)

    # Rules name the container's port, not the published one.
    rule = allow(*blocks(outside.addresses), ports=ports(80, 8081))
    bastion.apply(network_policy("db", ingress=[rule], egress=[]))
    expect(passing=to_80, dropped=to_81)

    bastion.apply(network_policy("db", ingress=[allow(pods(), *blocks(shop.front.subnets))]))
    expect(dropped=to_80 + to_81)


@pytest.mark.quick
def test_remote_client_through_the_proxy(outside, temp, bastion):
    legacy = temp.network("legacy", ipv6=False)
    temp.container("old", legacy, publish={8090: 80})
    by_proxy = traffic(outside, {6: HOST.ip(6)}, 8090)
    expect(passing=by_proxy)

    bastion.start().apply(network_policy("old", ingress=[]))
    expect(failing=by_proxy)

    # The proxy dials from the gateway's address, which must lend the client nothing.
    bastion.apply(network_policy("old", ingress=[allow(*blocks(legacy.gateways))]))
    expect(failing=by_proxy)

    bastion.apply(network_policy("old", ingress=[allow(ports=ports(80))]))
    expect(passing=by_proxy)


@both_ways_of_publishing
def test_client_on_the_host(shop, bastion, proxy):
    local = traffic(HOST, {4: "127.0.0.1"}, 8080) + traffic(HOST, HOST, 8080)
    expect(passing=local)

    bastion.start()
    expect(passing=local)

    bastion.apply(network_policy("db", ingress=[allow(pods())]))
    expect(failing=local)

    bastion.apply(network_policy("db", ingress=[allow(ports=ports(80))]))
    expect(passing=local)


def judged_as_a_direct_call(bastion, network, client, stranger):
    """`client` calls db's published ports, and gets the verdict for db's own."""
    to_80, to_81 = calls(client, network, 8080), calls(client, network, 8081)
    by_stranger = calls(stranger, network, 8080)
    expect(passing=to_80 + to_81 + by_stranger)

    bastion.start()
    expect(passing=to_80 + to_81 + by_stranger)

    ingress = network_policy("db", ingress=[allow(pods(app=client.name), ports=ports(80))])
    bastion.apply(ingress)
    expect(passing=to_80, failing=to_81 + by_stranger)

    bastion.delete(ingress)
    bastion.apply(network_policy(client.name, egress=[allow(pods(app="db"), ports=ports(80))]))
    expect(passing=to_80 + by_stranger, failing=to_81)

    # Leave to reach the host's address is not leave to reach db.
    rule = allow(*blocks(HOST.addresses), ports=ports(8080))
    bastion.apply(network_policy(client.name, egress=[rule]))
    expect(failing=to_80)


@both_ways_of_publishing
def test_client_on_the_same_bridge(shop, bastion, proxy):
    judged_as_a_direct_call(bastion, shop.front, shop.api, shop.guest)


@both_ways_of_publishing
def test_client_next_door(shop, temp, bastion, proxy):
    intern = temp.container("intern", shop.office)
    if not proxy:
        # Docker's isolation refuses this path, until an administrator opens it.
        for version in VERSIONS:
            for one, other in permutations([shop.office.bridge, shop.front.bridge]):
                temp.firewall(version, "FORWARD", "-i", one, "-o", other, "-j", "ACCEPT")
    judged_as_a_direct_call(bastion, shop.office, shop.clerk, intern)


@NO_PROXY
def test_policy_does_not_open_the_way_from_next_door(shop, outside, bastion):
    from_outside, next_door = traffic(outside, HOST, 8080), calls(shop.clerk, shop.office, 8080)
    expect(passing=from_outside, dropped=next_door)

    bastion.start().apply(network_policy({}, ingress=[allow()], egress=[allow()]))
    expect(passing=from_outside, dropped=next_door)


@both_ways_of_publishing
def test_hairpin(shop, outside, bastion, proxy):
    itself = calls(shop.db, shop.front, 8080)
    others = (
        calls(shop.guest, shop.front, 8080)
        + traffic(outside, HOST, 8080)
        + traffic(HOST, HOST, 8080)
    )
    expect(passing=itself + others)

    bastion.start().apply(network_policy("db", ingress=[allow(pods())]))
    expect(passing=itself, failing=others)


@pytest.mark.quick
def test_outbound_nat(shop, outside, daemon, temp):
    daemon.apply(network_policy("api", ingress=[], egress=[allow(ports=ports(80))]))
    for version, address in outside.addresses.items():
        message = token()
        connection = temp.connection(shop.api, address, 80, socket.SOCK_STREAM)
        assert connection.say(message=message) is Outcome.PASSED
        assert servers.heard[message] == HOST.ip(version)


@pytest.mark.parametrize("address", ["", "198.51.100.2"], ids=["wildcard", "one-address"])
def test_reply_to_a_source_port_that_is_also_published(shop, outside, temp, daemon, address):
    binding = {"80/udp": [{"HostIp": address, "HostPort": "40123"}]}
    temp.container("closed", shop.front, publish={40123: 80}, PortBindings=binding)
    daemon.wait()
    daemon.apply(network_policy("closed", ingress=[]))
    with Mailbox(shop.api, 40123) as client, Mailbox(outside) as server:
        client.expect(True, server, via=(outside.ip(4), server.port))
        server.expect(True, client)


def test_forged_syns_do_not_close_a_server(shop, outside, bastion):
    bastion.start().apply(network_policy("db", ingress=[allow(ports=ports(80))], egress=[]))
    macs = (outside.mac, HOST.mac)
    with Wire(outside) as wire:
        for number in range(70_000):
            ends = (f"192.0.2.{10 + number // 50_000}", HOST.ip(4))
            syn = frames.tcp(*ends, 1024 + number % 50_000, 8080, frames.SYN, 1)
            wire.send(frames.ethernet(*macs, frames.ip(*ends, frames.TCP, syn)))
    expect(passing=traffic(outside, HOST, 8080), dropped=traffic(shop.db, outside, 80))
