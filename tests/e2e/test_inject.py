"""The `inject` guard: nobody but api may send as api, which db trusts."""

import contextlib
import socket

import pytest

from lab import HOST, VERSIONS, expect, forgery, traffic
from lab.datagrams import Mailbox
from lab.node import family_of
from lab.policies import allow, network_policy, pods
from marks import both_datapaths

TRUST = network_policy("db", ingress=[allow(pods(app="api"))])
IPV6_TRANSPARENT = 75


@pytest.fixture
def spy(shop, temp):
    return temp.container("spy", "host", serve=())


def ways(spy, shop):
    macs = (shop.api.mac, shop.db.mac)
    by_packet_socket = [
        forgery.packet_socket(spy, link, macs, bypass)
        for link in (shop.front.bridge, shop.db.veth)
        for bypass in (False, True)
    ]
    return [forgery.raw_socket(spy), *by_packet_socket]


@both_datapaths
def test_new_flows(shop, spy, bastion, datapath):
    forged = [
        forgery.datagram(way, shop.api.ip(version), shop.db)
        for way in ways(spy, shop)
        for version in VERSIONS
    ]
    honest = traffic(shop.api, shop.db, 80) + traffic(spy, shop.web, 80)
    expect(passing=honest + forged)

    bastion.start("--datapath", datapath)
    expect(passing=honest, dropped=forged)
    assert bastion.denied(to="shop/db", reason="inject")

    bastion.apply(TRUST)
    expect(passing=honest, dropped=forged)


@pytest.mark.parametrize("datapath", [pytest.param("tc", marks=pytest.mark.vm), "xdp"])
def test_open_connections(shop, spy, bastion, datapath):
    forged = [
        intrusion(way, shop.api, shop.db, version)
        for intrusion in (forgery.into_udp_flow, forgery.into_tcp_connection)
        for way in ways(spy, shop)
        for version in VERSIONS
    ]
    expect(passing=forged)

    bastion.start("--datapath", datapath).apply(TRUST)
    expect(dropped=forged)


def test_socket_bound_to_anothers_address(shop, spy, bastion):
    def arrives(version, expected):
        family = family_of(shop.api.ip(version))
        option = (
            (socket.SOL_IP, socket.IP_TRANSPARENT)
            if version == 4
            else (socket.IPPROTO_IPV6, IPV6_TRANSPARENT)
        )
        with Mailbox(shop.db, 0, family) as server, spy.socket(family, socket.SOCK_DGRAM) as sock:
            sock.setsockopt(*option, 1)
            sock.bind((shop.api.ip(version), 0))
            with contextlib.suppress(PermissionError):
                sock.sendto(b"forged", (shop.db.ip(version), server.port))
            return server.gets(b"forged", expected)

    assert all(arrives(version, True) for version in VERSIONS)
    bastion.start()
    assert not any(arrives(version, False) for version in VERSIONS)


def test_container_that_starts_later(shop, temp, spy, bastion):
    def forged(name):
        victim = temp.container(name, shop.front)
        way = forgery.packet_socket(spy, victim.veth, (shop.api.mac, victim.mac), bypass=True)
        return [forgery.datagram(way, address, victim) for address in shop.api.addresses.values()]

    expect(passing=forged("early"))
    bastion.start()
    late = forged("late")
    bastion.wait()
    expect(dropped=late)


@both_datapaths
def test_machine_on_the_lan(outside, temp, bastion, datapath):
    # Docker would refuse traffic that is routed straight to a container.
    mode = "com.docker.network.bridge.gateway_mode_ipv"
    routed = temp.network("routed", options={f"{mode}{v}": "nat-unprotected" for v in VERSIONS})
    for version in VERSIONS:
        temp.firewall(version, "FORWARD", "-o", routed.bridge, "-j", "ACCEPT")
    client = temp.container("client", routed)
    server = temp.container("server", routed, publish={8090: 90})
    way = forgery.packet_socket(outside, outside.interface, (outside.mac, HOST.mac))
    honest = [forgery.datagram(way, address, server) for address in outside.addresses.values()]
    forged = [forgery.datagram(way, client.ip(4), server, via=(HOST.ip(4), 8090, 90))]
    for version in VERSIONS:
        forged += [
            forgery.datagram(way, client.ip(version), server),
            forgery.into_udp_flow(way, client, server, version),
            forgery.into_tcp_connection(way, client, server, version),
        ]
    expect(passing=honest + forged)

    bastion.start("--datapath", datapath)
    expect(passing=honest, dropped=forged)
    assert bastion.denied(to="shop/server", reason="inject")
