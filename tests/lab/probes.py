"""Probes ask whether traffic passes; `expect` runs many at once and judges the answers.

TCP and UDP probes need an Echo at the far end.
"""

import contextlib
import enum
import errno
import itertools
import secrets
import socket
import struct
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from . import frames, servers
from .node import Node, family_of
from .timing import PATIENCE, SILENCE
from .wire import Wire, ignoring_drops


class Outcome(enum.Enum):
    PASSED = "passed"
    PARTLY = "got through, but no answer came"
    STALLED = "connected, but its data went nowhere"
    REJECTED = "was rejected, so it reached something"
    SILENT = "met silence"


@dataclass(frozen=True)
class Probe:
    """`attempt` takes a timeout. Each attempt is a new flow."""

    description: str
    source: Node
    attempt: Callable[[float], Outcome]

    def __repr__(self) -> str:
        return self.description

    def passes(self, timeout: float = SILENCE) -> bool:
        return self.attempt(timeout) is Outcome.PASSED


def token() -> bytes:
    """Bytes that no other traffic holds."""
    return secrets.token_hex(servers.TOKEN_SIZE // 2).encode()


# Below the kernel's ephemeral range, and never twice in a row: a port that came round again
# would ride on the flow of an earlier probe.
_ports = itertools.cycle(range(12000, 32000))


def fresh_port() -> int:
    return next(_ports)


def exchange(sock: socket.socket, message: bytes, timeout: float) -> Outcome:
    sock.settimeout(timeout)
    sock.sendall(message)
    answer = b""
    while message not in answer:
        if not (piece := sock.recv(65535)):
            return Outcome.REJECTED
        answer += piece
    return Outcome.PASSED


def failure(error: OSError) -> Outcome:
    """A neighbour that never answers is silence too, though the kernel reports it."""
    if isinstance(error, TimeoutError) or error.errno in (errno.EHOSTUNREACH, errno.EPERM):
        return Outcome.SILENT
    if isinstance(error, ConnectionError):
        return Outcome.REJECTED
    raise error


def _socket_probe(
    kind: int, source: Node, address: str, port: int, size: int, from_address: str
) -> Probe:
    def attempt(timeout: float) -> Outcome:
        marker = token()
        outcome = Outcome.SILENT
        with source.socket(family_of(address), kind) as sock:
            sock.bind((from_address, fresh_port()))
            sock.settimeout(timeout)
            try:
                sock.connect((address, port))
                if kind == socket.SOCK_STREAM:
                    outcome = Outcome.STALLED
                return exchange(sock, marker.ljust(size, b"."), timeout)
            except OSError as error:
                if marker in servers.heard:
                    return Outcome.PARTLY
                return Outcome.REJECTED if failure(error) is Outcome.REJECTED else outcome

    protocol = "TCP" if kind == socket.SOCK_STREAM else "UDP"
    origin = f"{source} as {from_address}" if from_address else source
    return Probe(f"{protocol} from {origin} to {address} port {port}", source, attempt)


def tcp(source: Node, address: str, port: int, size: int = 0, from_address: str = "") -> Probe:
    return _socket_probe(socket.SOCK_STREAM, source, address, port, size, from_address)


def udp(source: Node, address: str, port: int, size: int = 0, from_address: str = "") -> Probe:
    return _socket_probe(socket.SOCK_DGRAM, source, address, port, size, from_address)


def connects(source: Node, address: str, port: int) -> Probe:
    """Only the handshake, for a server that is no Echo."""

    def attempt(timeout: float) -> Outcome:
        with source.socket(family_of(address), socket.SOCK_STREAM) as sock:
            sock.settimeout(timeout)
            try:
                sock.connect((address, port))
            except OSError as error:
                return failure(error)
        return Outcome.PASSED

    return Probe(f"a handshake from {source} to {address} port {port}", source, attempt)


def ping(source: Node, address: str) -> Probe:
    def attempt(timeout: float) -> Outcome:
        protocol, request = (frames.ICMPV6, 128) if ":" in address else (frames.ICMP, 8)
        marker = token()
        body = struct.pack("!HH", fresh_port(), 1) + marker
        head = bytes([request, 0])
        message = head + frames.checksum(head + body).to_bytes(2) + body
        deadline = time.monotonic() + timeout
        with source.socket(family_of(address), socket.SOCK_RAW, protocol) as sock:
            try:
                sock.connect((address, 0))
                with ignoring_drops():
                    sock.send(message)
                while True:
                    sock.settimeout(max(deadline - time.monotonic(), 0.001))
                    if marker in sock.recv(2048):
                        return Outcome.PASSED
            except OSError as error:
                return failure(error)

    return Probe(f"ping from {source} to {address}", source, attempt)


def frame(what: str, source: Node, target: Node, build: Callable[[bytes], bytes]) -> Probe:
    """Whether a raw frame arrives on the target's link. `build` must put its argument in it."""

    def attempt(timeout: float) -> Outcome:
        marker = token()
        with Wire(source) as sender, Wire(target) as receiver:
            sender.send(build(marker))
            return Outcome.PASSED if receiver.sees(marker, timeout) else Outcome.SILENT

    return Probe(f"{what} from {source} to {target}", source, attempt)


def multicast(source: Node, target: Node, group: str, port: int) -> Probe:
    """Whether a datagram to the group reaches a member on the target."""

    def attempt(timeout: float) -> Outcome:
        marker = token()
        with (
            member(target, group, port) as receiver,
            source.socket(family_of(group), socket.SOCK_DGRAM) as sender,
        ):
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, source.interface.encode())
            with contextlib.suppress(PermissionError):
                sender.sendto(marker, (group, port))
            receiver.settimeout(timeout)
            try:
                while receiver.recv(2048) != marker:
                    pass
            except TimeoutError:
                return Outcome.SILENT
        return Outcome.PASSED

    return Probe(f"multicast from {source} to {target} in {group} port {port}", source, attempt)


def member(node: Node, group: str, port: int) -> socket.socket:
    """A UDP socket that has joined the group."""
    with node.entered():
        link = struct.pack("I", socket.if_nametoindex(node.interface))
    sock = node.socket(family_of(group), socket.SOCK_DGRAM)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    sock.bind(("", port))
    if ":" in group:
        sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, frames.packed(group) + link)
    else:
        request = frames.packed(group) + bytes(4) + link
        sock.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, request)
    return sock


def _addresses(target: Node | dict[int, str]) -> Iterable[str]:
    return (target.addresses if isinstance(target, Node) else target).values()


def traffic(source: Node, target: Node | dict[int, str], *ports: int) -> list[Probe]:
    """TCP and UDP to each port, over each IP version that the target has."""
    return [
        kind(source, address, port)
        for address in _addresses(target)
        for port in ports
        for kind in (tcp, udp)
    ]


def pings(source: Node, target: Node | dict[int, str]) -> list[Probe]:
    return [ping(source, address) for address in _addresses(target)]


def expect(
    passing: Iterable[Probe] = (), dropped: Iterable[Probe] = (), failing: Iterable[Probe] = ()
) -> None:
    """Raises AssertionError naming each probe that went another way.

    A `dropped` probe must meet silence. A `failing` one may also be accepted by a proxy or
    rejected, as long as its data reaches no server.
    """
    __tracebackhide__ = True
    plan = [(probe, PATIENCE, {Outcome.PASSED}) for probe in passing]
    plan += [(probe, SILENCE, {Outcome.SILENT}) for probe in dropped]
    plan += [(probe, SILENCE, set(Outcome) - {Outcome.PASSED, Outcome.PARTLY}) for probe in failing]
    if not plan:
        raise ValueError("nothing to expect")
    with ThreadPoolExecutor(128) as pool:
        outcomes = list(pool.map(lambda step: step[0].attempt(step[1]), plan))
    # A lookup that is about to give up would take a later probe's packets with it.
    for source in {probe.source for probe, _, fine in plan if Outcome.SILENT in fine}:
        source.run("ip", "neighbour", "flush", "nud", "incomplete")
    surprises = [
        f"{probe} {outcome.value}, and should {'' if Outcome.PASSED in fine else 'not '}pass"
        for (probe, _, fine), outcome in zip(plan, outcomes, strict=True)
        if outcome not in fine
    ]
    if surprises:
        raise AssertionError("\n".join([f"{len(surprises)} of {len(plan)} probes:", *surprises]))
