"""Docker's embedded resolver is no way round egress policy."""

import socket
import struct
import threading
import time

import pytest

from lab import HOST, PATIENCE, RESOLVER, SILENCE, cgroups, expect, servers
from lab.container import CgroupContainer
from lab.dns import DOCKER_RESOLVER, Resolver, container_lookups, outside_lookups
from lab.outside import set_host_resolver
from lab.policies import allow, blocks, network_policy, ports
from lab.probes import token


@pytest.fixture
def upstream(outside, temp):
    temp.enter_context(Resolver(outside))


def check_forwarding(shop, bastion, client, neighbour, rule):
    asks, local = outside_lookups(client), container_lookups(client, shop.db)
    unaffected = outside_lookups(neighbour)
    expect(passing=asks + local + unaffected)

    bastion.start()
    expect(passing=asks + local + unaffected)

    # The neighbour asks at the same moment, and may be served from the same namespace.
    bastion.apply(network_policy(client.name, egress=[allow(ports=ports(80))]))
    expect(passing=local + unaffected, failing=asks)

    bastion.apply(network_policy(client.name, ingress=[], egress=[rule]))
    expect(passing=asks + local)

    elsewhere = allow(*blocks({4: "192.0.2.53"}), ports=ports(53))
    bastion.apply(network_policy(client.name, egress=[elsewhere]))
    expect(passing=local, failing=asks)


@pytest.mark.quick
def test_upstream_inherited_from_the_host(shop, upstream, bastion):
    """Docker 20.10 asks it from the container's namespace, and 28 from the host's."""
    rule = allow(*blocks(RESOLVER), ports=ports(53))
    check_forwarding(shop, bastion, shop.api, shop.web, rule)


# Docker 20.10 passes over IPv6 upstreams.
@pytest.mark.parametrize("versions", [(4,), (6, 4)], ids=["IPv4", "IPv6-first"])
def test_upstream_asked_from_the_container(shop, temp, upstream, bastion, versions):
    client = temp.container("client", shop.front, Dns=[RESOLVER[v] for v in versions])
    check_forwarding(shop, bastion, client, shop.web, allow(*blocks(RESOLVER), ports=ports(53)))


def test_upstream_on_the_hosts_loopback(shop, temp, bastion):
    """Every Docker asks this one from the host's namespace."""
    temp.enter_context(Resolver(HOST))
    set_host_resolver("127.0.0.1")
    temp.callback(set_host_resolver, RESOLVER[4])
    client, neighbour = (temp.container(name, shop.front) for name in ("client", "neighbour"))
    check_forwarding(shop, bastion, client, neighbour, allow(ports=ports(53)))


@pytest.fixture
def local_upstream(temp):
    """Every Docker asks this one from the host's namespace."""
    temp.enter_context(Resolver(HOST))
    set_host_resolver("127.0.0.1")
    temp.callback(set_host_resolver, RESOLVER[4])


def test_container_that_starts_while_the_daemon_is_down(shop, temp, local_upstream, bastion):
    def lookups(name):
        temp.container(name, shop.front, serve=())
        return outside_lookups(CgroupContainer(temp.engine.api, name))

    bastion.start()
    early = lookups("early")
    expect(passing=early)
    bastion.wait()
    bastion.kill()
    late = lookups("late")
    expect(passing=early, failing=late)

    bastion.start()
    expect(passing=early + late)


def test_container_with_cgroups_of_its_own(shop, temp, local_upstream, bastion):
    """As one that runs systemd or Docker has."""

    def lookups(name):
        pid = temp.container(name, shop.front, serve=()).pid
        inner = cgroups.of_process(pid) / "init.scope"
        inner.mkdir()
        (inner / "cgroup.procs").write_text(str(pid))
        return outside_lookups(CgroupContainer(temp.engine.api, name))

    bastion.start()
    early = lookups("early")
    bastion.wait()
    bastion.kill()
    expect(passing=early, failing=lookups("late"))


def test_no_query_slips_out_while_the_daemon_starts(shop, temp, local_upstream, bastion):
    bastion.start("--mode", "strict").kill()
    temp.container("late", shop.front, serve=())
    marker, done = token(), threading.Event()
    query = struct.pack("!HHH6xB", 1, 0x0100, 1, len(marker)) + marker + b"\7example\0\0\1\0\1"

    def ask(sock):
        while not done.wait(0.0002):
            sock.sendto(query, (DOCKER_RESOLVER, 53))

    late = CgroupContainer(temp.engine.api, "late")
    with late.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        asker = threading.Thread(target=ask, args=(sock,))
        asker.start()
        try:
            bastion.start("--mode", "strict")
        finally:
            done.set()
            asker.join()
    expect(passing=container_lookups(late, shop.db))
    assert marker not in servers.heard


def test_strict_mode_answers_only_container_names(shop, upstream, bastion):
    local, asks = container_lookups(shop.api, shop.db), outside_lookups(shop.api)
    expect(passing=local + asks)

    bastion.start("--mode", "strict")
    expect(passing=local, failing=asks)


def test_query_hidden_in_the_padding_of_another(shop, upstream, daemon):
    """An urgent byte leaves the stream, which moves where the resolver sees a message begin."""

    def framed(message):
        return len(message).to_bytes(2) + message

    def smuggle(expected):
        marker, known = token(), b"\2db\0\0\1\0\1"
        hidden = struct.pack("!HHH6x", 7, 0x100, 1) + bytes([len(marker)]) + marker
        hidden += b"\7example\0\0\1\0\1"
        shifted = struct.pack("!BBHH6x", 19, 0, 0x180, 1) + known + framed(hidden)
        with shop.api.socket(socket.AF_INET, socket.SOCK_STREAM) as stream:
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            stream.connect(("127.0.0.11", 53))
            first = struct.pack("!HHH6x", 1, 0x100, 1) + known + b"\0"
            stream.send(framed(first), socket.MSG_OOB)
            time.sleep(SILENCE / 4)
            stream.send(framed(shifted.ljust(256, b"\0")))
            deadline = time.monotonic() + (PATIENCE if expected else SILENCE)
            while marker not in servers.heard and time.monotonic() < deadline:
                time.sleep(0.01)
        return marker in servers.heard

    assert smuggle(True)
    daemon.apply(network_policy("api", egress=[]))
    assert not smuggle(False)
