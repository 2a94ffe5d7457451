"""The `host` guard: the host's own services and the metadata address."""

import socket

import pytest

from lab import HOST, METADATA, expect, traffic
from lab.dns import Resolver, outside_lookups
from lab.policies import allow, blocks, grant, network_policy, ports


@pytest.mark.quick
def test_host_services_are_closed_at_every_address(shop, outside, bastion):
    refused = []
    for face in (shop.front.gateway, shop.office.gateway, HOST):
        refused += traffic(shop.guest, face, 22)
    untouched = traffic(shop.guest, outside, 80) + traffic(HOST, shop.guest, 80)
    untouched += traffic(outside, HOST, 22)
    expect(passing=refused + untouched)

    bastion.start()
    expect(passing=untouched, dropped=refused)
    flows = bastion.denied("guests/guest", protocol="TCP", port=22, reason="host", verdict="deny")
    assert flows
    assert all("hostPorts" in flow["hint"] for flow in flows)


def test_address_that_the_host_gains_later(shop, temp, bastion):
    def gain(number):
        gained = {4: f"198.51.100.{number}", 6: f"2001:db8:1::{number}"}
        HOST.configure(*(f"address add {address} dev lo" for address in gained.values()))
        temp.callback(HOST.configure, *(f"address del {one} dev lo" for one in gained.values()))
        return traffic(shop.guest, gained, 22)

    expect(passing=gain(70))
    bastion.start()
    late = gain(71)
    bastion.wait()
    expect(dropped=late)


@pytest.mark.quick
def test_metadata_address(shop, bastion):
    from_api, from_web = traffic(shop.api, METADATA, 80), traffic(shop.web, METADATA, 80)
    expect(passing=from_api + from_web)

    bastion.start()
    expect(dropped=from_api + from_web)
    assert "cloudMetadata" in bastion.denied("shop/api", reason="host")[0]["hint"]

    bastion.apply(grant("api", cloudMetadata=True))
    expect(passing=from_api, dropped=from_web + traffic(shop.api, HOST, 22))


def test_granted_host_ports(shop, bastion):
    granted = traffic(shop.api, HOST, 5432, 5433) + traffic(shop.api, shop.front.gateway, 5432)
    others = traffic(shop.api, HOST, 22, 5434) + traffic(shop.web, HOST, 5432)
    others += traffic(shop.guest, HOST, 5432)
    expect(passing=granted + others)

    permit = grant("api", hostPorts=[entry | {"endPort": 5433} for entry in ports(5432)])
    bastion.start().apply(permit)
    expect(passing=granted, dropped=others)

    # A Grant lifts the guard, and leaves policy its say.
    closed = network_policy("api", egress=[])
    bastion.apply(closed)
    expect(dropped=granted)

    bastion.delete(closed, permit)
    expect(dropped=granted)


def test_egress_rule_must_name_address_and_port(shop, bastion):
    named = traffic(shop.api, HOST, 5432)
    others = traffic(shop.api, HOST, 22) + traffic(shop.api, shop.front.gateway, 5432)
    expect(passing=named + others)

    host = blocks(HOST.addresses)
    bastion.start().apply(network_policy("api", egress=[allow(*host), allow(ports=ports(5432))]))
    expect(dropped=named + others)

    bastion.apply(network_policy("api", egress=[allow(*host, ports=ports(5432))]))
    expect(passing=named, dropped=others)


def test_configured_dns_server_on_the_host(shop, temp, bastion):
    server = shop.front.gateways[4]
    temp.enter_context(Resolver(HOST))
    client = temp.container("client", shop.front, Dns=[server])
    allowed = outside_lookups(client) + outside_lookups(client, server)
    refused = outside_lookups(shop.api, server) + traffic(client, shop.front.gateway, 22)
    expect(passing=allowed + refused)

    bastion.start()
    expect(passing=allowed, dropped=refused)


def test_container_started_with_host_gateway(shop, temp, bastion):
    client = temp.container("client", "bridge", ExtraHosts=["host.docker.internal:host-gateway"])
    allowed, refused = traffic(client, HOST, 5432), traffic(client, METADATA, 80)
    expect(passing=allowed + refused)

    bastion.start()
    expect(passing=allowed, dropped=refused)
    assert "client" in bastion.ctl("status").stdout


def test_connections_older_than_bastion_are_kept(shop, temp, bastion):
    gateways = shop.front.gateways.values()
    older = [temp.connection(shop.api, one, 5432, socket.SOCK_STREAM).probe for one in gateways]
    expect(passing=older)

    bastion.start()
    expect(passing=older, dropped=traffic(shop.api, shop.front.gateway, 5432))
    advice = bastion.log.read_text()
    assert "Grant" in advice
    assert "5432" in advice
