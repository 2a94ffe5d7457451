"""An upstream DNS server, and probes that ask Docker's resolver."""

import socket
import struct

from . import frames, servers
from .node import Node, family_of
from .probes import Outcome, Probe, failure, token

DOCKER_RESOLVER = "127.0.0.11"
# Every outside name has this address.
ANSWER = "192.0.2.80"
HEADER_SIZE = 12


def _respond(query: bytes, peer: str) -> bytes:
    question = query[HEADER_SIZE : query.index(0, HEADER_SIZE) + 5]
    servers.heard[question[1 : 1 + question[0]]] = peer
    record = struct.pack("!HHHIH", 0xC000 | HEADER_SIZE, 1, 1, 0, 4) + frames.packed(ANSWER)
    return query[:2] + struct.pack("!HHH4x", 0x8180, 1, 1) + question + record


class Resolver(servers.Server):
    """Answers every question on port 53, over UDP and TCP."""

    def __init__(self, node: Node):
        super().__init__()
        self._handlers[servers.bound(node, socket.SOCK_DGRAM, 53)] = self._datagram
        self._handlers[servers.bound(node, socket.SOCK_STREAM, 53)] = self._accept
        self._thread.start()

    def _datagram(self, sock: socket.socket) -> None:
        servers.answer_datagram(sock, _respond)

    def _accept(self, listener: socket.socket) -> None:
        self._handlers[listener.accept()[0]] = self._stream

    def _stream(self, connection: socket.socket) -> None:
        del self._handlers[connection]
        with connection:
            size = int.from_bytes(connection.recv(2, socket.MSG_WAITALL))
            if query := size and connection.recv(size, socket.MSG_WAITALL):
                answer = _respond(query, connection.getpeername()[0])
                connection.sendall(len(answer).to_bytes(2) + answer)


def _lookup(source: Node, name: str, address: str, server: str, kind: int) -> Probe:
    def attempt(timeout: float) -> Outcome:
        marker = token()
        labels = [name.encode()] if name else [marker, b"example"]
        query = struct.pack("!HHH6x", 1, 0x0100, 1)
        query += b"".join(bytes([len(label)]) + label for label in labels) + b"\0\0\1\0\1"
        if kind == socket.SOCK_STREAM:
            query = len(query).to_bytes(2) + query
        with source.socket(family_of(server), kind) as sock:
            sock.settimeout(timeout)
            try:
                sock.connect((server, 53))
                sock.sendall(query)
                if frames.packed(address) in sock.recv(2048):
                    return Outcome.PASSED
                outcome = Outcome.REJECTED
            except OSError as error:
                outcome = failure(error)
        return Outcome.PARTLY if marker in servers.heard else outcome

    protocol = "TCP" if kind == socket.SOCK_STREAM else "UDP"
    what = name or "an outside name"
    return Probe(f"{source} asking {server} for {what} over {protocol}", source, attempt)


def outside_lookups(source: Node, server: str = DOCKER_RESOLVER) -> list[Probe]:
    """Each attempt asks for a new name, so that a query which leaks is seen upstream."""
    kinds = (socket.SOCK_DGRAM, socket.SOCK_STREAM)
    return [_lookup(source, "", ANSWER, server, kind) for kind in kinds]


def container_lookups(source: Node, target: Node) -> list[Probe]:
    kinds = (socket.SOCK_DGRAM, socket.SOCK_STREAM)
    return [_lookup(source, target.name, target.ip(4), DOCKER_RESOLVER, kind) for kind in kinds]
