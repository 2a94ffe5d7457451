"""Traffic that never pauses, to catch a gap in enforcement or in service of a few milliseconds."""

import contextlib
import socket
import struct
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Self

from . import servers
from .background import repeating
from .node import Node, family_of
from .probes import Outcome, exchange, ping, token
from .timing import PATIENCE, SLOWDOWN, wait_until

TCP, UDP = socket.SOCK_STREAM, socket.SOCK_DGRAM
PAUSE = 0.002 * SLOWDOWN
# So few that no socket buffer overflows while a server waits for a core.
MOST_IN_FLIGHT = 16
# Where struct tcp_info has tcpi_total_retrans.
RETRANSMISSIONS = struct.Struct("100xI")


class Sink:
    """A port that answers nothing, and keeps what reaches it over TCP and UDP."""

    def __init__(self, node: Node, port: int):
        self._datagrams, self._listener = (servers.bound(node, kind, port) for kind in (UDP, TCP))
        self._listener.setblocking(False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._datagrams.close()
        self._listener.close()

    def take(self) -> list[str]:
        """Describes what has arrived since the last call, as far as the buffers held it."""
        arrivals = []
        with contextlib.suppress(BlockingIOError):
            while True:
                data, peer = self._datagrams.recvfrom(64, socket.MSG_DONTWAIT)
                arrivals.append(f"{data!r} from {peer[0]}")
        with contextlib.suppress(BlockingIOError):
            while True:
                connection, peer = self._listener.accept()
                connection.close()
                arrivals.append(f"a connection from {peer[0]}")
        return arrivals


def _dial(source: Node, address: str, port: int, kind: int) -> socket.socket:
    sock = source.socket(family_of(address), kind)
    sock.settimeout(PATIENCE)
    try:
        sock.connect((address, port))
    except OSError:
        sock.close()
        raise
    return sock


def _retransmissions(sock: socket.socket) -> int:
    if sock.type != TCP:
        return 0
    info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, RETRANSMISSIONS.size)
    return int(RETRANSMISSIONS.unpack(info)[0])


def _lossless(sock: socket.socket, before: int | None = None) -> bool:
    """TCP would hide a loss, so its own count is asked."""
    before = _retransmissions(sock) if before is None else before
    return exchange(sock, token(), PATIENCE) is Outcome.PASSED and _retransmissions(sock) == before


class _Trickle:
    """A UDP flow that does not wait for its echoes, and so tries its path far more often."""

    def __init__(self, sock: socket.socket):
        sock.setblocking(False)
        self._socket = sock
        self._unanswered = 0

    def missing(self) -> int:
        with contextlib.suppress(BlockingIOError):
            while self._socket.recv(64):
                self._unanswered -= 1
        return self._unanswered

    def send(self) -> None:
        if self.missing() < MOST_IN_FLIGHT:
            self._unanswered += 1
            self._socket.send(b"allowed")


def _fire(attempts: list[Callable[[], object]]) -> None:
    for attempt in attempts:
        with contextlib.suppress(OSError):
            attempt()


class Vigil(ExitStack):
    """Collects paths, then tries them all in turn for as long as `kept` lasts."""

    def __init__(self) -> None:
        super().__init__()
        self._allowed: dict[str, Callable[[], bool]] = {}
        self._trickles: dict[str, _Trickle] = {}
        # Apart from the knocks, since a new socket can take milliseconds.
        self._datagrams: list[Callable[[], object]] = []
        self._knocks: list[Callable[[], object]] = []
        self._sinks: dict[str, Sink] = {}
        self._losses: list[str] = []
        self._rounds = 0

    def allow(self, source: Node, address: str, port: int, pings: bool = False) -> None:
        """Open and new flows, of TCP and UDP, to an Echo. Call it once the path is enforced."""

        def anew(kind: int) -> bool:
            with _dial(source, address, port, kind) as sock:
                return _lossless(sock, before=0)

        path = f"from {source} to {address}"
        for name, kind in (("TCP", TCP), ("UDP", UDP)):
            lasting = self.enter_context(_dial(source, address, port, kind))
            self._allowed[f"open {name} {path}"] = partial(_lossless, lasting)
            self._allowed[f"new {name} {path}"] = partial(anew, kind)
        self._trickles[path] = _Trickle(self.enter_context(_dial(source, address, port, UDP)))
        self._datagrams.append(self._trickles[path].send)
        if pings:
            self._allowed[f"ping {path}"] = partial(ping(source, address).passes, PATIENCE)

    def forbid(self, source: Node, target: Node, port: int) -> None:
        """TCP and UDP, over both IP versions. Call it before Bastion starts: it must work now."""
        sink = self._sinks[f"{target} port {port}"] = self.enter_context(Sink(target, port))
        for address in target.addresses.values():
            # Unconnected, since connections to the host that are older than Bastion are kept.
            lasting = self.enter_context(source.socket(family_of(address), UDP))

            def knock(address: str = address) -> None:
                with source.socket(family_of(address), TCP) as sock:
                    sock.setblocking(False)
                    sock.connect_ex((address, port))

            self._datagrams.append(partial(lasting.sendto, b"forbidden", (address, port)))
            self._knocks.append(knock)
            for attempt in (self._datagrams[-1], knock):
                attempt()
                wait_until(sink.take, f"{source} to reach {address} port {port} unhindered")

    def _try_allowed(self) -> None:
        for description, attempt in self._allowed.items():
            try:
                passed = attempt()
            except OSError:
                passed = False
            if not passed:
                self._losses.append(f"{description} at {time.strftime('%X')}")
        self._rounds += 1

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Raises AssertionError if an allowed packet was lost or a forbidden one arrived."""
        with (
            repeating(self._try_allowed, 5 * PAUSE),
            repeating(partial(_fire, self._knocks), 5 * PAUSE),
            repeating(partial(_fire, self._datagrams), PAUSE),
        ):
            wait_until(lambda: self._rounds, "a first round of probes")
            yield
            last = self._rounds
            wait_until(
                lambda: self._losses or self._rounds > last + 1, "a last round", 2 * PATIENCE
            )
        trickles = self._trickles.items()
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: not any(flow.missing() for _, flow in trickles), "the last echoes")
        faults = [f"lost: {what}" for what in self._losses]
        faults += [
            f"lost: {n} datagrams {path}" for path, flow in trickles if (n := flow.missing())
        ]
        for place, sink in self._sinks.items():
            faults += [f"{place} got {what}, {n} times" for what, n in Counter(sink.take()).items()]
        if faults:
            raise AssertionError("\n".join([f"in {self._rounds} rounds:", *faults]))
