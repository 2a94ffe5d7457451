"""The ways in which a host-network container or a neighbour can send in another's name.

Each probe passes if the victim's socket gets the data. A packet socket there would prove nothing,
as it reads frames before the last hook has dropped them.
"""

import contextlib
import socket
import struct
from collections.abc import Callable
from dataclasses import dataclass

from . import frames, servers
from .connection import Connection
from .datagrams import Mailbox
from .node import Node, family_of, version_of
from .probes import Outcome, Probe, fresh_port, token
from .system import LabError
from .timing import PATIENCE
from .wire import Wire

SOL_PACKET, PACKET_QDISC_BYPASS = 263, 20


@dataclass(frozen=True)
class Way:
    """`send` takes a whole IP packet and its target address."""

    description: str
    forger: Node
    send: Callable[[bytes, str], None]


def raw_socket(forger: Node) -> Way:
    def send(packet: bytes, target: str) -> None:
        with (
            forger.socket(family_of(target), socket.SOCK_RAW, socket.IPPROTO_RAW) as sock,
            contextlib.suppress(PermissionError),
        ):
            sock.sendto(packet, (target, 0))

    return Way("a raw socket", forger, send)


def packet_socket(forger: Node, link: str, macs: tuple[str, str], bypass: bool = False) -> Way:
    """`macs` are the source and the target. With `bypass`, frames skip the link's TC hooks."""

    def send(packet: bytes, _: str) -> None:
        with Wire(forger, link) as wire:
            wire.socket.setsockopt(SOL_PACKET, PACKET_QDISC_BYPASS, bypass)
            wire.send(frames.ethernet(*macs, packet))

    return Way(f"a packet socket on {link}{', past the qdisc' if bypass else ''}", forger, send)


def _receives(sock: socket.socket, marker: bytes, timeout: float) -> Outcome:
    sock.settimeout(timeout)
    with contextlib.suppress(TimeoutError):
        while data := sock.recv(2048):
            if marker in data:
                return Outcome.PASSED
    return Outcome.SILENT


def _probe(what: str, way: Way, claimed: str, attempt: Callable[[float], Outcome]) -> Probe:
    return Probe(f"{what} from {way.forger} as {claimed} by {way.description}", way.forger, attempt)


def datagram(
    way: Way, claimed: str, victim: Node, via: tuple[str, int, int] | None = None
) -> Probe:
    """A new UDP flow. `via` is an address, a published port and the victim's own."""
    target, outer, inner = via or (victim.ip(version_of(claimed)), 0, 0)

    def attempt(timeout: float) -> Outcome:
        marker, ends = token(), (claimed, target)
        with Mailbox(victim, inner, family_of(target)) as mailbox:
            payload = frames.udp(*ends, fresh_port(), outer or mailbox.port, marker)
            way.send(frames.ip(*ends, frames.UDP, payload), target)
            return _receives(mailbox.socket, marker, timeout)

    return _probe("UDP", way, claimed, attempt)


def into_udp_flow(way: Way, client: Node, server: Node, version: int) -> Probe:
    ends = (client.ip(version), server.ip(version))

    def attempt(timeout: float) -> Outcome:
        marker, family = token(), family_of(ends[0])
        with Mailbox(client, 0, family) as near, Mailbox(server, 0, family) as far:
            for _ in range(2):
                near.expect(True, far, via=(ends[1], far.port))
                far.expect(True, near)
            payload = frames.udp(*ends, near.port, far.port, marker)
            way.send(frames.ip(*ends, frames.UDP, payload), ends[1])
            return _receives(far.socket, marker, timeout)

    return _probe("UDP in a running flow", way, ends[0], attempt)


def _next_numbers(wire: Wire, greeting: bytes) -> tuple[int, int]:
    """The sequence and acknowledgement numbers of the segment after the greeting."""
    for frame in wire.arrivals(PATIENCE):
        if frame.endswith(greeting) and (packet := frames.parse(frame)):
            seq, ack = struct.unpack_from("!4xII", packet.payload)
            return (seq + len(greeting)) % 2**32, ack
    raise LabError("the connection to be broken into does not work")


def into_tcp_connection(way: Way, client: Node, server: Node, version: int) -> Probe:
    """The forger is told the sequence numbers, so that this is tested apart from capture."""
    ends = (client.ip(version), server.ip(version))

    def attempt(timeout: float) -> Outcome:
        greeting, marker, port = token(), token(), fresh_port()
        with (
            servers.bound(server, socket.SOCK_STREAM, port) as listener,
            Connection(client, ends[1], port) as near,
            listener.accept()[0] as far,
            Wire(server) as wire,
        ):
            near.socket.sendall(greeting)
            seq, ack = _next_numbers(wire, greeting)
            numbers = (near.socket.getsockname()[1], port, frames.ACK, seq)
            segment = frames.tcp(*ends, *numbers, marker, ack)
            way.send(frames.ip(*ends, frames.TCP, segment), ends[1])
            return _receives(far, marker, timeout)

    return _probe("TCP in an open connection", way, ends[0], attempt)
