"""A client can't hold on to a connection that policy no longer allows."""

import socket
import threading

import pytest

from lab import HOST, PATIENCE, SILENCE, Wire, frames, servers
from lab.datagrams import Mailbox
from lab.policies import allow, network_policy, pods

OPEN = network_policy("db", ingress=[allow(pods(app="api"))])
CLOSED = network_policy("db", ingress=[])


def test_false_reset_does_not_swap_the_roles(shop, temp, daemon):
    api, db = shop.api, shop.db
    daemon.apply(OPEN)
    with servers.bound(db, socket.SOCK_STREAM, 5004) as listener:
        client = temp.connection(api, db.ip(4), 5004, socket.SOCK_STREAM).socket
        server = temp.enter_context(listener.accept()[0])
    server.settimeout(PATIENCE)
    ends = (api.ip(4), db.ip(4))
    reset = frames.tcp(*ends, client.getsockname()[1], 5004, frames.RST, 1)
    with Wire(api) as wire:
        wire.send(frames.ethernet(api.mac, db.mac, frames.ip(*ends, frames.TCP, reset)))
    server.sendall(b"ready")
    assert client.recv(5) == b"ready"
    client.sendall(b"before")
    assert server.recv(6) == b"before"

    daemon.apply(CLOSED)
    client.sendall(b"after")
    server.settimeout(SILENCE)
    with pytest.raises(TimeoutError):
        server.recv(5)


def test_talkative_udp_server_does_not_reopen_the_flow(shop, daemon):
    daemon.apply(OPEN)
    with Mailbox(shop.api) as client, Mailbox(shop.db) as server:
        client.expect(True, server, via=(shop.db.ip(4), server.port))
        server.expect(True, client)
        daemon.apply(CLOSED)
        for _ in range(2):
            client.expect(False, server)
            server.expect(False, client)


def test_udp_stream_through_the_proxy(outside, temp, daemon):
    legacy = temp.network("legacy", ipv6=False)
    old = temp.container("old", legacy, serve=(), publish={8090: 90})
    daemon.wait()
    with Mailbox(outside, family=socket.AF_INET6) as client, Mailbox(old, 90) as server:
        client.expect(True, server, via=(HOST.ip(6), 8090))
        server.expect(True, client)
        daemon.apply(network_policy("old", ingress=[]))
        server.expect(False, client)


def test_nothing_passes_between_two_policies_that_both_refuse(shop, daemon):
    api, db = shop.api, shop.db
    by_egress = [network_policy("api", egress=[]), OPEN]
    by_ingress = [network_policy("api", egress=[allow()]), CLOSED]
    done = threading.Event()
    with Mailbox(db) as server, Wire(api) as wire:
        ends = (api.ip(4), db.ip(4))
        datagram = frames.udp(*ends, 999, server.port, b"leak")
        frame = frames.ethernet(api.mac, db.mac, frames.ip(*ends, frames.UDP, datagram))
        wire.send(frame)
        assert server.gets(b"leak", True)

        def flood():
            while not done.is_set():
                wire.send(*[frame] * 100)

        daemon.apply(*by_egress)
        sender = threading.Thread(target=flood)
        sender.start()
        try:
            for _ in range(60):
                daemon.apply(*by_ingress)
                daemon.apply(*by_egress)
        finally:
            done.set()
            sender.join()
        assert not server.gets(b"leak", False)
