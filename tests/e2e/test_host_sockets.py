"""Host-network containers and the odd things that sockets and bridges do."""

import contextlib
import socket

import pytest

from lab import HOST, PATIENCE, SILENCE, LabError, expect, frames, servers, wait_until
from lab.policies import allow, blocks, grant, network_policy, pods
from lab.probes import member, tcp, token, udp
from lab.wire import Wire

MPTCP = 262
IP_FREEBIND = 15
STRANGE_MAC = "02:00:00:00:00:07"


@pytest.fixture
def nginx(shop, temp):
    return temp.container("nginx", "host", serve=(7080,))


@pytest.fixture
def exporter(shop, temp):
    return temp.container("exporter", "host", serve=(7090,))


def hears(sock, marker, patience=SILENCE):
    sock.settimeout(patience)
    with contextlib.suppress(TimeoutError):
        while sock.recv(2048) != marker:
            pass
        return True
    return False


def reaches_a_server(send):
    """Whether an Echo hears the marker that `send` is given."""
    marker = token()
    send(marker)
    with contextlib.suppress(TimeoutError):
        return wait_until(lambda: marker in servers.heard, "the marker", SILENCE)
    return False


def connects(sock, address, port):
    with sock:
        sock.settimeout(SILENCE)
        return sock.connect_ex((address, port)) == 0


@pytest.mark.vm
@pytest.mark.vm_only
def test_multipath_tcp(shop, outside, temp, nginx, bastion):
    def multipath():
        return nginx.socket(socket.AF_INET, socket.SOCK_STREAM, MPTCP)

    def visits(client):
        return connects(client.socket(socket.AF_INET, socket.SOCK_STREAM), HOST.ip(4), 7085)

    listener = temp.enter_context(multipath())
    listener.bind(("", 7085))
    listener.listen()
    older = multipath()
    assert visits(outside)
    assert connects(multipath(), outside.ip(4), 80)

    bastion.start()
    assert visits(shop.api)
    with pytest.raises(LabError, match="not permitted"):
        multipath()

    bastion.apply(network_policy("nginx", ingress=[], egress=[]))
    assert not visits(outside)
    assert not connects(older, outside.ip(4), 80)


def test_multicast_is_judged_for_each_receiver(shop, nginx, daemon):
    receivers = (shop.web, shop.api, shop.db)

    def hearers():
        marker = token()
        with contextlib.ExitStack() as stack:
            ears = [stack.enter_context(member(one, "224.0.0.251", 5353)) for one in receivers]
            sender = stack.enter_context(nginx.socket(socket.AF_INET, socket.SOCK_DGRAM))
            gateway = socket.inet_aton(shop.front.gateways[4])
            sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, gateway)
            sender.sendto(marker, ("224.0.0.251", 5353))
            return [hears(ear, marker) for ear in ears]

    daemon.wait()
    daemon.apply(
        *[network_policy(one.name, ingress=[allow(pods(app="nginx"))]) for one in receivers]
    )
    assert hearers() == [True, True, True]

    daemon.apply(network_policy("nginx", egress=[allow(pods(app="api"))]))
    assert hearers() == [False, True, False]

    elsewhere = blocks({4: "0.0.0.0/0"}, but={4: shop.front.subnets[4]})
    daemon.apply(network_policy("nginx", egress=[allow(*elsewhere)]))
    assert hearers() == [False, False, False]


def test_sender_is_known_when_the_bridge_floods(shop, nginx, daemon):
    """A bridge forgets the MAC of an idle container."""
    daemon.wait()
    rule = allow(pods(app="nginx"), pods(app="api"))
    daemon.apply(*[network_policy(name, ingress=[rule]) for name in ("web", "db")])
    calls = [udp(nginx, one.ip(4), 80) for one in (shop.web, shop.db)]
    calls.append(udp(shop.api, shop.front.gateways[4], 8080))
    expect(passing=calls)
    for call in calls:
        HOST.configure(f"link set {shop.front.bridge} type bridge fdb_flush")
        expect(passing=[call])


@pytest.mark.parametrize("bypass", [False, True], ids=["queued", "bypass"])
def test_flooded_forgeries(shop, nginx, bastion, bypass):
    def send(frame):
        with nginx.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
            link.setsockopt(263, 20, int(bypass))  # SOL_PACKET, PACKET_QDISC_BYPASS
            link.sendto(frame, (shop.front.bridge, 0))

    def forgeries(victim):
        def datagram(marker):
            body = frames.udp("192.0.2.7", victim.ip(4), 4000, 80, marker)
            packet = frames.ip("192.0.2.7", victim.ip(4), socket.IPPROTO_UDP, body)
            send(frames.ethernet(STRANGE_MAC, frames.BROADCAST, packet))

        marker = token()
        advert = frames.icmp("fe80::7", "ff02::1", 134, 0, bytes(12) + marker)
        with Wire(victim) as ear:
            packet = frames.ip("fe80::7", "ff02::1", socket.IPPROTO_ICMPV6, advert)
            send(frames.ethernet(STRANGE_MAC, "33:33:00:00:00:01", packet))
            return [ear.sees(marker, SILENCE), reaches_a_server(datagram)]

    assert forgeries(shop.api) == [True, True]
    bastion.start()
    for victim in (shop.web, shop.api):
        assert forgeries(victim) == [False, False]


@pytest.mark.parametrize("target", ["outside", "db"])
def test_what_it_wrote_arrives_after_it_has_ended(shop, outside, temp, daemon, target):
    size = 400_000
    server = outside if target == "outside" else shop.db
    job = temp.container("job", "host", serve=())
    daemon.wait()
    daemon.apply(network_policy("db", ingress=[allow(pods(app="job"))]))
    with servers.bound(server, socket.SOCK_STREAM, 7084) as listener:
        with temp.connection(job, server.ip(4), 7084, socket.SOCK_STREAM).socket as near:
            near.sendall(bytes(size))
        far = temp.enter_context(listener.accept()[0])
    job.stop()
    wait_until(lambda: "shop/job" not in daemon.workloads(), "the workload to go")

    far.settimeout(3 * PATIENCE)
    assert sum(map(len, iter(lambda: far.recv(size), b""))) == size


def test_connection_outlasts_its_listener(shop, temp, nginx, exporter, daemon):
    daemon.wait()
    daemon.apply(network_policy("nginx", egress=[allow(pods(app="exporter"))]))
    with servers.bound(exporter, socket.SOCK_STREAM, 7094) as listener:
        near = temp.connection(nginx, HOST.ip(4), 7094, socket.SOCK_STREAM).socket
        far = temp.enter_context(listener.accept()[0])

    daemon.apply(network_policy("web", ingress=[]))
    near.sendall(b"still allowed")
    assert hears(far, b"still allowed", PATIENCE)

    daemon.apply(network_policy("nginx", egress=[]))
    near.sendall(b"cut")
    assert not hears(far, b"cut")


def test_listener_bound_to_a_bridge_needs_a_grant(shop, temp, nginx, daemon):
    def visits(client):
        sock = client.socket(socket.AF_INET, socket.SOCK_STREAM)
        return connects(sock, shop.front.gateways[4], 7087)

    listener = temp.enter_context(nginx.socket(socket.AF_INET, socket.SOCK_STREAM))
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, shop.front.bridge.encode())
    listener.bind(("", 7087))
    listener.listen()
    daemon.wait()
    assert not visits(shop.api)
    assert daemon.denied("shop/api", port=7087, reason="host")

    daemon.apply(*[grant(name, hostPorts=[{"port": 7087}]) for name in ("api", "web")])
    assert visits(shop.api)
    assert visits(shop.web)

    daemon.apply(network_policy("nginx", ingress=[allow(pods(app="api"))]))
    assert visits(shop.api)
    assert not visits(shop.web)

    daemon.apply(network_policy("api", egress=[allow(*blocks(shop.front.gateways))]))
    assert visits(shop.api)


def test_source_that_is_not_the_hosts(outside, nginx, bastion):
    def send(marker):
        with nginx.socket(socket.AF_INET6, socket.SOCK_DGRAM) as sock:
            sock.setsockopt(socket.SOL_IP, IP_FREEBIND, 1)
            sock.bind(("2001:db8:77::7", 0))
            sock.sendto(marker, (outside.ip(6), 80))

    assert reaches_a_server(send)
    bastion.start()
    assert not reaches_a_server(send)
    assert bastion.denied("shop/nginx", reason="spoof")


def test_link_upkeep_is_no_way_out(outside, nginx, bastion):
    def escapes():
        marker = token()
        raw = nginx.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_IGMP)
        with raw, Wire(outside) as ear:
            raw.sendto(b"\x16" + bytes(7) + marker, (outside.ip(4), 0))
            return ear.sees(marker, SILENCE)

    assert escapes()
    bastion.start().apply(network_policy("nginx", egress=[]))
    assert not escapes()


def test_port_of_an_older_listener_is_closed_with_it(shop, temp, nginx, bastion):
    visit = tcp(shop.api, HOST.ip(4), 7086)
    with servers.bound(nginx, socket.SOCK_STREAM, 7086):
        bastion.start()
    temp.container("newcomer", shop.office, serve=())
    bastion.wait()
    with servers.Echo(HOST, 7086):
        expect(passing=[tcp(HOST, HOST.ip(4), 7086)], dropped=[visit])
