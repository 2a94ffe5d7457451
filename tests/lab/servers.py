"""Servers that run as threads of this process, on sockets in some node's namespace."""

import contextlib
import select
import socket
import threading
from collections.abc import Callable
from typing import Self

from .node import Node

# The start of every message that any Echo received, and the address that it seemed to come from.
# It tells a request that was dropped from one whose answer was.
heard: dict[bytes, str] = {}
TOKEN_SIZE = 16


class Server:
    """Calls a handler whenever its socket is readable, until closed."""

    def __init__(self) -> None:
        self._handlers: dict[socket.socket, Callable[[socket.socket], None]] = {}
        self._stop, self._stopped = socket.socketpair()
        self._thread = threading.Thread(target=self._loop, daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stop.close()
        self._thread.join()
        for sock in [self._stopped, *self._handlers]:
            sock.close()

    def _loop(self) -> None:
        while True:
            poller = select.poll()
            for sock in [self._stopped, *self._handlers]:
                poller.register(sock, select.POLLIN)
            ready = {descriptor for descriptor, _ in poller.poll()}
            if self._stopped.fileno() in ready:
                return
            for sock in [sock for sock in self._handlers if sock.fileno() in ready]:
                # Clients get reset and cut off here on purpose.
                with contextlib.suppress(OSError):
                    self._handlers[sock](sock)


def bound(node: Node, kind: int, port: int) -> socket.socket:
    """A socket on all of the node's addresses, of both IP versions. A TCP one listens."""
    sock = node.socket(socket.AF_INET6, kind)
    sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    sock.bind(("::", port))
    if kind == socket.SOCK_STREAM:
        sock.listen(128)
    else:
        sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
    return sock


def answer_datagram(sock: socket.socket, respond: Callable[[bytes, str], bytes]) -> None:
    """Answers from the address that was asked, which matters on a node with several."""
    data, control, _, peer = sock.recvmsg(65535, 64, socket.MSG_DONTWAIT)
    source = [(level, kind, info[:16] + bytes(4)) for level, kind, info in control]
    sock.sendmsg([respond(data, peer[0].removeprefix("::ffff:"))], source, 0, peer)


def _note(data: bytes, peer: str) -> bytes:
    heard[data[:TOKEN_SIZE]] = peer
    return data


class Echo(Server):
    """Returns what it is sent, over TCP and UDP, on each of the ports."""

    def __init__(self, node: Node, *ports: int):
        super().__init__()
        for port in ports:
            self._handlers[bound(node, socket.SOCK_STREAM, port)] = self._accept
            self._handlers[bound(node, socket.SOCK_DGRAM, port)] = self._echo_datagram
        self._thread.start()

    def _echo_datagram(self, sock: socket.socket) -> None:
        answer_datagram(sock, _note)

    def _accept(self, listener: socket.socket) -> None:
        connection, _ = listener.accept()
        connection.setblocking(False)
        self._handlers[connection] = self._echo_stream

    def _echo_stream(self, connection: socket.socket) -> None:
        with contextlib.suppress(OSError):
            if data := connection.recv(65536):
                connection.sendall(_note(data, connection.getpeername()[0].removeprefix("::ffff:")))
                return
        del self._handlers[connection]
        connection.close()
