"""Broadcast is no way round a guard or a rule."""

import pytest

from lab import HOST, Wire, frames
from lab.datagrams import Mailbox
from lab.policies import allow, blocks, network_policy

EVERYONE = "255.255.255.255"


# A bridge does not forward the second, and leaves it to the port's own stack.
@pytest.mark.parametrize("mac", ["ff:ff:ff:ff:ff:ff", "01:80:c2:00:00:0e"])
def test_host_service(shop, bastion, mac):
    guest = shop.guest

    def heard(expected):
        with Mailbox(HOST) as service, Wire(guest) as wire:
            ends = (guest.ip(4), EVERYONE)
            datagram = frames.udp(*ends, 999, service.port, b"hello")
            wire.send(frames.ethernet(guest.mac, mac, frames.ip(*ends, frames.UDP, datagram)))
            return service.gets(b"hello", expected)

    assert heard(True)
    bastion.start()
    assert not heard(False)


def test_egress_to_all_but_the_neighbours(shop, daemon):
    with Mailbox(shop.web) as sender, Mailbox(shop.api) as neighbour:
        everyone = (EVERYONE, neighbour.port)
        sender.expect(True, neighbour, via=everyone)

        wide = blocks({4: "0.0.0.0/0"}, but={4: shop.front.subnets[4]})
        daemon.apply(network_policy("web", egress=[allow(*wide)]))
        sender.expect(False, neighbour, via=everyone)

        daemon.apply(network_policy("web", egress=[allow(*blocks({4: EVERYONE}))]))
        sender.expect(True, neighbour, via=everyone)


def test_published_port_behind_the_proxy(shop, outside, temp, daemon):
    server = temp.container("server", shop.front, serve=(), publish={8090: 90})
    daemon.wait()
    with Mailbox(outside) as client, Mailbox(server, 90) as service:
        client.expect(True, service, via=(EVERYONE, 8090))
        daemon.apply(network_policy("server", ingress=[allow(*blocks(shop.front.gateways))]))
        client.expect(False, service, via=(EVERYONE, 8090))
