"""Just enough of redis's protocol and of HTTP, spoken from a node's network namespace."""

import socket
from typing import Self

from lab import PATIENCE, LabError, Node

REDIS_PORT = 6379


def _connect(source: Node, address: str, port: int) -> socket.socket:
    with source.entered():
        return socket.create_connection((address, port), PATIENCE)


def http_status(source: Node, address: str, port: int) -> str:
    """The status of the front page, such as `200 OK`."""
    with _connect(source, address, port) as sock, sock.makefile() as answer:
        sock.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return answer.readline().partition(" ")[2].strip()


class Redis:
    def __init__(self, source: Node, server: Node):
        self._socket = _connect(source, server.ip(), REDIS_PORT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def ask(self, command: str) -> str:
        """For commands that are answered with a status, such as PING and SET."""
        self._socket.sendall(f"{command}\r\n".encode())
        answer = self._socket.recv(256)
        if not answer.startswith(b"+"):
            raise LabError(f"redis answered {command} with {answer!r}")
        return answer[1:].decode().strip()
